set(generated ${CMAKE_CURRENT_BINARY_DIR}/supervisor.capnp.c++ ${CMAKE_CURRENT_BINARY_DIR}/supervisor.capnp.h)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${CAPNP} compile -I${PREFIX_INCLUDE} --src-prefix=${PROJECT_SOURCE_DIR} -o${CAPNPC_CXX}:${PROJECT_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/supervisor.capnp
  DEPENDS supervisor.capnp)

add_library(ipc STATIC ${generated} descriptors.cc link.cc mapping.cc port.cc ports.cc ring.cc shared_memory.cc
                       socket_stream.cc)
target_include_directories(ipc PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(ipc SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ipc PUBLIC deps::capnp)
