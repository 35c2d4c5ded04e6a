# share_schema(TARGET SCHEMA NAMESPACE) gives C++ and TypeScript the enums of a schema, before TARGET is built:
# as NAME.enums.h in the build folder, and as NAME.capnp.ts beside the schema, which git ignores.
function(share_schema target schema namespace)
  cmake_path(ABSOLUTE_PATH schema)
  cmake_path(RELATIVE_PATH schema BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE header)
  cmake_path(REPLACE_EXTENSION header enums.h)
  set(tool ${PROJECT_SOURCE_DIR}/tools/share_schema.ts)
  set(outputs ${PROJECT_BINARY_DIR}/${header} ${schema}.ts)
  add_custom_command(OUTPUT ${outputs} COMMAND ${NODE} ${tool} ${PREFIX_INCLUDE} ${schema} ${namespace} ${outputs}
                     DEPENDS ${schema} ${tool})
  target_sources(${target} PRIVATE ${outputs})
endfunction()
