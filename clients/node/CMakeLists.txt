# Node.js cannot load a library that was built with a sanitizer. Those tests use the ordinary one.
if(BULKHEAD_SANITIZE)
  return()
endif()

# What is built goes into this folder, so that it loads as the installed package does.
set(dist ${CMAKE_CURRENT_SOURCE_DIR}/dist)
set(node_modules ${PROJECT_SOURCE_DIR}/node_modules)

file(GLOB sources CONFIGURE_DEPENDS addon/*.cc)
add_library(bulkhead_node MODULE ${sources})
set_target_properties(bulkhead_node PROPERTIES OUTPUT_NAME bulkhead PREFIX "" SUFFIX .node LIBRARY_OUTPUT_DIRECTORY ${dist}
                                               SKIP_BUILD_RPATH ON LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/addon/exports.map)
target_include_directories(bulkhead_node SYSTEM PRIVATE ${node_modules}/node-addon-api ${PREFIX_INCLUDE}/node ${PREFIX_INCLUDE})
target_compile_definitions(bulkhead_node PRIVATE NAPI_VERSION=8 NODE_ADDON_API_CPP_EXCEPTIONS NODE_ADDON_API_DISABLE_DEPRECATED
                                                 NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_include_directories(bulkhead_node SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(bulkhead_node PRIVATE bulkhead_client)
# Node.js may have an older libstdc++ than this was built with.
target_link_options(bulkhead_node PRIVATE -static-libstdc++ -static-libgcc
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/addon/exports.map)

# As `share_schema` does, but into src/, where tsc wants all of its input. The tape's codes become a `const enum`,
# since only a switch on constants is a jump table.
set(tool ${PROJECT_SOURCE_DIR}/tools/share_schema.ts)
set(vocabulary ${PROJECT_SOURCE_DIR}/ipc/vocabulary.capnp)
set(src ${CMAKE_CURRENT_SOURCE_DIR}/src)
set(generated ${src}/tape.capnp.ts ${src}/vocabulary.capnp.ts)
add_custom_command(
  OUTPUT tape.enums.h ${generated}
  COMMAND ${NODE} ${tool} ${PREFIX_INCLUDE} ${src}/tape.capnp ${src}/tape.capnp.ts tape.enums.h bulkhead::addon
  COMMAND sed -i "s/^export enum/export const enum/" ${src}/tape.capnp.ts
  COMMAND ${NODE} ${tool} ${PREFIX_INCLUDE} ${vocabulary} ${src}/vocabulary.capnp.ts
  DEPENDS ${tool} ${src}/tape.capnp ${vocabulary}
  VERBATIM)
target_sources(bulkhead_node PRIVATE tape.enums.h)

# What both ends of a call channel need.
set(embedding ${PROJECT_SOURCE_DIR}/ipc/embedding)
set(shared ${src}/shared/replace.ts ${src}/shared/lent_stream.ts ${src}/shared/frame.capnp.ts)
add_custom_command(
  OUTPUT ${shared}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${src}/shared
  COMMAND ${CMAKE_COMMAND} -E copy ${embedding}/replace.ts ${embedding}/lent_stream.ts ${src}/shared
  COMMAND ${NODE} ${tool} ${PREFIX_INCLUDE} ${embedding}/frame.capnp ${src}/shared/frame.capnp.ts
  DEPENDS ${tool} ${embedding}/replace.ts ${embedding}/lent_stream.ts ${embedding}/frame.capnp
  VERBATIM)

file(GLOB typescript CONFIGURE_DEPENDS src/*.ts)
add_custom_command(
  OUTPUT ${dist}/index.js
  COMMAND ${NODE} ${node_modules}/typescript/bin/tsc -p ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND ln -sfnr ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/runtime
  DEPENDS ${typescript} ${generated} ${shared} tsconfig.json)
add_custom_target(node_package ALL DEPENDS ${dist}/index.js bulkhead_node)
add_dependencies(programs node_package)
