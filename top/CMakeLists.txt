find_package(ftxui REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(bulkhead-top ${sources})
target_link_libraries(bulkhead-top PRIVATE supervisor ftxui::component)
add_dependencies(programs bulkhead-top)
