# share_schema(TARGET SCHEMA [NAMESPACE]) gives TypeScript the enums of a schema, before TARGET is built, as
# NAME.capnp.ts beside the schema, which git ignores. With a namespace, C++ gets them as NAME.enums.h in the build folder.
# The global property SHARED_SCHEMAS lists the TypeScript files.
function(share_schema target schema)
  cmake_path(ABSOLUTE_PATH schema NORMALIZE)
  set(outputs ${schema}.ts)
  if(ARGN)
    cmake_path(RELATIVE_PATH schema BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE header)
    cmake_path(REPLACE_EXTENSION header enums.h)
    list(APPEND outputs ${PROJECT_BINARY_DIR}/${header})
  endif()
  set(tool ${PROJECT_SOURCE_DIR}/tools/share_schema.ts)
  add_custom_command(OUTPUT ${outputs} COMMAND ${NODE} ${tool} ${PREFIX_INCLUDE} ${schema} ${outputs} ${ARGN}
                     DEPENDS ${schema} ${tool} VERBATIM)
  target_sources(${target} PRIVATE ${outputs})
  set_property(GLOBAL APPEND PROPERTY SHARED_SCHEMAS ${schema}.ts)
endfunction()
