if(BULKHEAD_SANITIZE)
  return()
endif()

find_program(BULKHEAD_PYTHON python3 REQUIRED DOC "The Python to build for. From 3.12 on, the module serves later ones too")
set(Python_EXECUTABLE ${BULKHEAD_PYTHON})
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind CONFIG REQUIRED PATH_SUFFIXES lib/python3.11/site-packages/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(python-client STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN bulkhead ${sources})
# Otherwise nanobind checks for the GIL at each change of a reference count.
target_compile_definitions(python-client PRIVATE NDEBUG)
target_link_libraries(python-client PRIVATE bulkhead_client ipc)
# The interpreter may have an older libstdc++, or another copy of one of our libraries. libgcc stays shared: glibc
# unwinds an exiting thread with that copy, and a second one would abort.
target_link_options(python-client PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,--strip-debug)

# The folder is a package as it stands. In a wheel, `runtime` is a real folder.
set(package ${CMAKE_CURRENT_SOURCE_DIR}/bulkhead)
set_target_properties(python-client PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} SKIP_BUILD_RPATH ON)
file(RELATIVE_PATH build_from_package ${package} ${PROJECT_BINARY_DIR})
add_custom_command(TARGET python-client POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink ${build_from_package} ${package}/runtime)
add_dependencies(programs python-client)
