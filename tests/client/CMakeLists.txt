# A program of its own, so that cases/client.cases can run it under the caps that every case has.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(client-tests ${sources})
target_link_libraries(client-tests PRIVATE bulkhead_client ipc GTest::gtest_main)

# The program that the manual shows, as the C++20 that its readers may have.
add_custom_command(
  OUTPUT main.cc main.out
  COMMAND ${CMAKE_COMMAND} -E env ROOT=${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/tests/tools/samples docs/embedding-cpp.md
  DEPENDS ${PROJECT_SOURCE_DIR}/docs/embedding-cpp.md)
add_executable(client-sample ${CMAKE_CURRENT_BINARY_DIR}/main.cc)
target_link_libraries(client-sample PRIVATE Bulkhead::client)
set_target_properties(client-sample PROPERTIES CXX_STANDARD 20)

foreach(target client-tests client-sample)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
