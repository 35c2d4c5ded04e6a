file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/libnode/check/|/real_node/")
add_library(js_api_objects OBJECT ${sources})
target_link_libraries(js_api_objects PUBLIC ipc deps::v8 deps::uv deps::codecs deps::fmt)
share_schema(js_api_objects natives.capnp bulkhead::js)
share_schema(js_api_objects ../ipc/context/supervisor.capnp)
share_schema(js_api_objects ../ipc/files/files.capnp)
share_schema(js_api_objects ../ipc/sharing/sharing.capnp)
# As objects, not an archive: natives register themselves, so nothing else refers to their files.
add_library(js_api INTERFACE)
target_link_libraries(js_api INTERFACE js_api_objects $<FILTER:$<TARGET_OBJECTS:js_api_objects>,INCLUDE,[.]o$>)
add_subdirectory(libnode)

file(GLOB_RECURSE typescript CONFIGURE_DEPENDS *.ts)
get_property(schemas GLOBAL PROPERTY SHARED_SCHEMAS)
set(scripts ${CMAKE_CURRENT_BINARY_DIR}/inspect.js ${CMAKE_CURRENT_BINARY_DIR}/runtime.js
            ${CMAKE_CURRENT_BINARY_DIR}/real_node/snapshot.js)
add_custom_command(
  OUTPUT ${scripts}
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/bundler/bundle.ts ${CMAKE_CURRENT_BINARY_DIR}
  DEPENDS ${typescript} ${schemas} ${PROJECT_SOURCE_DIR}/package-lock.json)
add_custom_target(runtime_scripts DEPENDS ${scripts})
add_dependencies(runtime_scripts js_api_objects)
set(RUNTIME_SCRIPTS ${scripts} PARENT_SCOPE)

# These define subclasses of V8's classes, and V8 is built without type information.
set_source_files_properties(clone/reader.cc clone/writer.cc hosted/values.cc lazy/archive.cc PROPERTIES COMPILE_OPTIONS -fno-rtti)
