file(GLOB sources CONFIGURE_DEPENDS *.cc support/*.cc unit/*.cc)
add_executable(bulkhead-tests ${sources})
target_link_libraries(bulkhead-tests PRIVATE supervisor GTest::gtest GTest::gmock)
# Tests spend their time in other processes, and take twice as long to compile when optimised.
target_compile_options(bulkhead-tests PRIVATE -O0)
set_target_properties(bulkhead-tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(RELATIVE_PATH source_from_here ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR})
set_source_files_properties(support/shell.cc PROPERTIES COMPILE_DEFINITIONS SOURCE_FROM_TESTS="${source_from_here}")
