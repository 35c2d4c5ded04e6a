cmake_minimum_required(VERSION 3.28)
project(Bulkhead VERSION 0.1.0 LANGUAGES CXX)

option(BULKHEAD_SANITIZE "Build for the tests and the fuzzers, with Clang's ASan and UBSan. Nothing of it can be installed" OFF)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/dependencies.cmake)
include(cmake/embed.cmake)
include(cmake/schemas.cmake)
include(cmake/tricks.cmake)

if(BULKHEAD_SANITIZE)
  # With libFuzzer's counters too, so that the tests and the fuzzers share one build.
  add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -fno-omit-frame-pointer
                      -gline-tables-only)
  add_link_options(-fsanitize=address,undefined)
else()
  # GCC sees uninitialised memory in each kj::Maybe that is empty.
  add_compile_options(-Wall -Wextra -Werror -Wno-maybe-uninitialized -fstack-protector-strong -ffunction-sections)
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:-pie> LINKER:--as-needed,--gc-sections,-z,relro,-z,now)

add_library(compiled_fmt STATIC cmake/fmt.cc)
target_include_directories(compiled_fmt SYSTEM PUBLIC ${PREFIX_INCLUDE})
add_library(deps::fmt ALIAS compiled_fmt)

# Nothing is compiled while a file includes one from a layer above its own.
file(GLOB_RECURSE layered CONFIGURE_DEPENDS ipc/*.cc ipc/*.h supervisor/*.cc supervisor/*.h top/*.cc top/*.h js-api/*.cc
     js-api/*.h worker/*.cc worker/*.h clients/cpp/*.cc clients/cpp/*.h clients/node/addon/* clients/python/native/*)
add_custom_command(OUTPUT layers.checked COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/layers.cmake
                   COMMAND ${CMAKE_COMMAND} -E touch layers.checked DEPENDS cmake/layers.cmake ${layered}
                   COMMENT "Checking the layers")
add_custom_target(layers DEPENDS layers.checked)

add_subdirectory(ipc)
add_subdirectory(supervisor)
add_subdirectory(js-api)
add_subdirectory(worker)
if(NOT BULKHEAD_SANITIZE)
  add_custom_target(programs DEPENDS bulkhead bulkhead-worker bulkhead-worker-node)
  add_subdirectory(top)
endif()
add_subdirectory(clients)
add_subdirectory(tests)
if(NOT BULKHEAD_SANITIZE)
  add_subdirectory(packaging)
endif()
include(cmake/precompile.cmake)
