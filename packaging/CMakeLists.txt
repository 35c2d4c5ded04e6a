# Makes the build folder as relocatable as an installation, and says what an installation holds.

add_executable(prelink prelink.cc)
target_include_directories(prelink PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(prelink PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The programs' own copies of the shared libraries. These two need all the others.
find_package(ftxui REQUIRED)
set(roots ${LIBNODE} $<TARGET_SONAME_FILE:ftxui::component>)
set(libraries ${PROJECT_BINARY_DIR}/lib/bulkhead)
cmake_path(GET PREFIX_INCLUDE PARENT_PATH environment)
if(BULKHEAD_TRICKS)
  set(prelink $<TARGET_FILE:prelink>)
  set(unused ${LIBNODE_FOR_NODE})
endif()
add_custom_command(
  OUTPUT ${libraries}/${LIBNODE_SONAME}
  COMMAND ${CMAKE_COMMAND} "-DROOTS=${roots}" -DENVIRONMENT=${environment} -DFOLDER=${libraries}
          -DSTRIP=${CMAKE_STRIP} -DCMAKE_OBJDUMP=${CMAKE_OBJDUMP} -DPRELINK=${prelink} "-DUNUSED=${unused}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/libraries.cmake
  DEPENDS prelink libraries.cmake ${environment}/conda-meta/history
  COMMENT "Copying the libraries"
  VERBATIM)
add_custom_target(libraries DEPENDS ${libraries}/${LIBNODE_SONAME})
add_dependencies(bulkhead-worker libraries)
add_dependencies(bulkhead-worker-node libraries)
add_dependencies(bulkhead-top libraries)

# Keeps the environment's path out of targets that ship. Its compiler adds one, unless it is given GCC's own specs,
# which in turn do not tell the linker of the sysroot.
function(make_relocatable)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-sysroot OUTPUT_VARIABLE sysroot OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(target IN LISTS ARGN)
    target_link_options(${target} PRIVATE -specs=builtin.specs LINKER:--sysroot=${sysroot})
    set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
  endforeach()
endfunction()

make_relocatable(bulkhead bulkhead-top bulkhead-worker bulkhead-worker-node bulkhead_node python-client
                 python-client-3.10 python-client-abi3)
set_target_properties(bulkhead-top bulkhead-worker bulkhead-worker-node PROPERTIES INSTALL_RPATH $ORIGIN/../lib/bulkhead)

# The component `runtime` is in every package.
install(TARGETS bulkhead bulkhead-top bulkhead-worker bulkhead-worker-node COMPONENT runtime)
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

# The component `development` is the C++ client. It is shared, so that its users need none of the libraries inside it.
add_library(shared_client SHARED older_runtime.cc $<FILTER:$<TARGET_OBJECTS:bulkhead_client>,INCLUDE,[.]o$>)
target_link_libraries(shared_client PRIVATE ipc)
target_link_options(shared_client PRIVATE LINKER:--exclude-libs,ALL,--no-undefined)
target_compile_features(shared_client INTERFACE cxx_std_20)
set_target_properties(shared_client PROPERTIES OUTPUT_NAME bulkhead EXPORT_NAME client
                                               SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
make_relocatable(shared_client)
add_dependencies(programs shared_client)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(BulkheadConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(TARGETS shared_client EXPORT Bulkhead LIBRARY DESTINATION lib COMPONENT development INCLUDES DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/clients/cpp/include DESTINATION . COMPONENT development)
install(EXPORT Bulkhead NAMESPACE Bulkhead:: FILE BulkheadConfig.cmake DESTINATION lib/cmake/Bulkhead
        COMPONENT development)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/BulkheadConfigVersion.cmake DESTINATION lib/cmake/Bulkhead
        COMPONENT development)
