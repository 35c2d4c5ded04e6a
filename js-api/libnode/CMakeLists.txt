# Nothing that uses libnode is compiled until the library has passed the checks.
add_executable(check_libnode check/check.cc check/heap.cc check/inspector.cc check/libraries.cc heap_maker.cc
                             microtask_shelf.cc v8_internals.cc)
target_include_directories(check_libnode PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(check_libnode PRIVATE deps::v8 ${CMAKE_DL_LIBS})
set_target_properties(check_libnode PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_custom_command(OUTPUT symbols.txt COMMAND ${CMAKE_NM} --demangle --defined-only ${LIBNODE} > symbols.txt
                   DEPENDS ${LIBNODE})
add_custom_command(OUTPUT checked COMMAND check_libnode symbols.txt COMMAND ${CMAKE_COMMAND} -E touch checked
                   DEPENDS check_libnode symbols.txt COMMENT "Checking libnode")
add_custom_target(libnode_checked DEPENDS checked)
add_dependencies(js_api_objects libnode_checked)
