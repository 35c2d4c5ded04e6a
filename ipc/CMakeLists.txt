file(GLOB_RECURSE schemas CONFIGURE_DEPENDS *.capnp)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
foreach(schema IN LISTS schemas)
  cmake_path(RELATIVE_PATH schema OUTPUT_VARIABLE name)
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name}.c++ ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
  add_custom_command(
    OUTPUT ${generated}
    COMMAND ${CAPNP} compile -I${PREFIX_INCLUDE} --src-prefix=${PROJECT_SOURCE_DIR}
            -o${CAPNPC_CXX}:${PROJECT_BINARY_DIR} ${schema}
    DEPENDS ${schema} vocabulary.capnp context/supervisor.capnp)
  list(APPEND sources ${generated})
endforeach()

add_library(ipc STATIC ${sources})
target_include_directories(ipc PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ipc SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ipc PUBLIC deps::capnp)
add_dependencies(ipc layers)
share_schema(ipc vocabulary.capnp bulkhead::ipc)
share_schema(ipc context/vitals.capnp bulkhead::ipc)
share_schema(ipc debugging/trace.capnp bulkhead::ipc)
share_schema(ipc embedding/frame.capnp bulkhead::ipc)
