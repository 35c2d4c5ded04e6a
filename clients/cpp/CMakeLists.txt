# include/ is what C++ programs see. The bindings of other languages use core/core.h and ipc/clone/.
file(GLOB sources CONFIGURE_DEPENDS api/*.cc clone/*.cc core/*.cc)
add_library(bulkhead_client STATIC ${sources})
add_library(Bulkhead::client ALIAS bulkhead_client)
target_include_directories(bulkhead_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(bulkhead_client PRIVATE ipc ${CMAKE_DL_LIBS})
if(NOT BULKHEAD_SANITIZE)
  add_dependencies(programs bulkhead_client)
  add_executable(bench-cpp-client ${PROJECT_SOURCE_DIR}/bench/cpp_client.cc)
  target_link_libraries(bench-cpp-client PRIVATE Bulkhead::client)
  set_target_properties(bench-cpp-client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
endif()
add_subdirectory(${PROJECT_SOURCE_DIR}/examples/rules-engine rules-engine)
