cmake_minimum_required(VERSION 3.20)
project(RulesEngine LANGUAGES CXX)

# Inside Bulkhead's own build the target is there already.
if(NOT TARGET Bulkhead::client)
  find_package(Bulkhead REQUIRED)
endif()

add_executable(rules-engine main.cc)
target_compile_features(rules-engine PRIVATE cxx_std_20)
target_link_libraries(rules-engine PRIVATE Bulkhead::client)
set_target_properties(rules-engine PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples)
