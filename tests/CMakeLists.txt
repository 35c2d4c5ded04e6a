file(GLOB sources CONFIGURE_DEPENDS *.cc support/*.cc unit/*.cc)
add_executable(bulkhead-tests ${sources})
target_link_libraries(bulkhead-tests PRIVATE supervisor $<TARGET_NAME_IF_EXISTS:bulkhead_client> GTest::gtest
                                             GTest::gmock)
# Tests spend their time in other processes, and take twice as long to compile when optimised.
target_compile_options(bulkhead-tests PRIVATE -O0)
set_target_properties(bulkhead-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(RELATIVE_PATH source_from_here ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
set_source_files_properties(support/shell.cc PROPERTIES COMPILE_DEFINITIONS SOURCE_FROM_TESTS="${source_from_here}")

# Adds a program that cases find on their PATH.
function(add_test_tool name)
  cmake_parse_arguments(PARSE_ARGV 1 tool "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${tool_SOURCES})
  target_link_libraries(${name} PRIVATE ${tool_LIBRARIES} ipc deps::fmt)
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

if(BULKHEAD_SANITIZE)
  add_subdirectory(fuzz)
  add_subdirectory(sanitized)
else()
  # These test the seal and the limits as they are released, so tools/sanitize lends them to the other build.
  add_test_tool(without SOURCES tools/without.cc LIBRARIES deps::seccomp)
  add_test_tool(sealed SOURCES tools/sealed.cc LIBRARIES seal)
  import_libraries(capnp_json libcapnp-json.a)
  add_library(hostile_raw STATIC hostile/raw.cc)
  target_link_libraries(hostile_raw PUBLIC deps::capnp_json worker)
  target_compile_options(hostile_raw PRIVATE -O0)
  add_test_tool(hostile-worker SOURCES hostile/worker.cc LIBRARIES hostile_raw)
  add_test_tool(hostile-worker-node SOURCES hostile/worker_node.cc LIBRARIES hostile_raw worker_node)
  # Never built: it tells clang-tidy where the fuzzers' headers are.
  file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*.cc)
  add_library(fuzzers_for_tidy OBJECT EXCLUDE_FROM_ALL ${fuzzers})
  target_link_libraries(fuzzers_for_tidy PRIVATE supervisor bulkhead_client worker)
endif()

add_subdirectory(client)
