# Makes the build folder as relocatable as an installation, and says what an installation holds.

add_executable(prelink prelink.cc)
target_include_directories(prelink PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(prelink PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The programs' own copies of the shared libraries. V8's library needs all the others that the worker program does.
set(libraries ${PROJECT_BINARY_DIR}/lib/bulkhead)
cmake_path(GET PREFIX_INCLUDE PARENT_PATH environment)
add_custom_command(
  OUTPUT libraries.stamp
  COMMAND ${CMAKE_COMMAND} -DROOTS=${LIBRARY_libnode.so.147} -DENVIRONMENT=${environment} -DFOLDER=${libraries}
          -DSTRIP=${CMAKE_STRIP} -DCMAKE_OBJDUMP=${CMAKE_OBJDUMP} -DPRELINK=$<TARGET_FILE:prelink>
          -P ${CMAKE_CURRENT_SOURCE_DIR}/libraries.cmake
  COMMAND ${CMAKE_COMMAND} -E touch libraries.stamp
  DEPENDS prelink libraries.cmake ${environment}/conda-meta/history
  VERBATIM)
add_custom_target(libraries DEPENDS libraries.stamp)
add_dependencies(bulkhead-worker libraries)

# Keeps the environment's path out of targets that ship. Its compiler adds one, unless it is given GCC's own specs,
# which in turn do not tell the linker of the sysroot.
function(make_relocatable)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-sysroot OUTPUT_VARIABLE sysroot OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(target IN LISTS ARGN)
    target_link_options(${target} PRIVATE -specs=builtin.specs LINKER:--sysroot=${sysroot})
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endforeach()
endfunction()

make_relocatable(bulkhead bulkhead-worker)
set_target_properties(bulkhead-worker PROPERTIES INSTALL_RPATH $ORIGIN/../lib/bulkhead)

# The component `runtime` is in every package.
install(TARGETS bulkhead bulkhead-worker COMPONENT runtime)
install(DIRECTORY ${libraries} DESTINATION lib COMPONENT runtime)
set(share ${CMAKE_CURRENT_BINARY_DIR}/share)
install(CODE "
  execute_process(COMMAND \"${NODE}\" completions.ts \"$<TARGET_FILE:bulkhead>\" \"${share}\"
                  WORKING_DIRECTORY \"${CMAKE_CURRENT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND \"${NODE}\" licenses.ts \"${environment}\" \"${libraries}\"
                          \"${share}/doc/bulkhead/THIRD-PARTY-LICENSES\"
                  WORKING_DIRECTORY \"${CMAKE_CURRENT_SOURCE_DIR}\" COMMAND_ERROR_IS_FATAL ANY)"
  COMPONENT runtime)
install(DIRECTORY ${share} DESTINATION . COMPONENT runtime)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/bulkhead COMPONENT runtime)
