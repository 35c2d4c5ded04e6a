file(GLOB fuzzers CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS fuzzers)
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE supervisor bulkhead_client -fsanitize=fuzzer)
  # It compiles in half the time, and what is fuzzed is in the libraries.
  target_compile_options(fuzz-${name} PRIVATE -O0)
  set_target_properties(fuzz-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

target_link_libraries(fuzz-context_clone PRIVATE worker)
target_sources(fuzz-sandbox_frames PRIVATE ../client/fake_peer.cc)
