if(BULKHEAD_SANITIZE)
  return()
endif()

cmake_path(GET PREFIX_INCLUDE PARENT_PATH environment)
set(nanobind ${environment}/lib/python3.11/site-packages/nanobind)
set_source_files_properties(${nanobind}/src/nb_combined.cpp PROPERTIES COMPILE_OPTIONS "-w;-fno-strict-aliasing")
file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
set(platform ${CMAKE_SYSTEM_PROCESSOR}-linux-gnu)

# Builds the native module with one Python's HEADERS. Each Python imports the one whose TAG fits it best.
function(add_python_module target headers tag)
  add_library(${target} MODULE EXCLUDE_FROM_ALL ${sources} ${nanobind}/src/nb_combined.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${headers} ${nanobind}/include ${nanobind}/ext/robin_map/include)
  # Without NDEBUG nanobind checks for the GIL at each change of a reference count.
  target_compile_definitions(${target} PRIVATE NB_DOMAIN=bulkhead NDEBUG)
  target_link_libraries(${target} PRIVATE bulkhead_client ipc)
  # The interpreter may have an older libstdc++, or another copy of one of our libraries. libgcc stays shared: glibc
  # unwinds an exiting thread with that copy, and a second one would abort.
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL,--strip-debug)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native.${tag} PREFIX "" SKIP_BUILD_RPATH ON)
endfunction()

# The folder is a package as it stands, for the environment's Python. In a wheel, `runtime` is a real folder.
set(package ${CMAKE_CURRENT_SOURCE_DIR}/bulkhead)
add_python_module(python-client ${PREFIX_INCLUDE}/python3.11 cpython-311-${platform})
set_target_properties(python-client PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} EXCLUDE_FROM_ALL OFF)
file(RELATIVE_PATH build_from_package ${package} ${PROJECT_BINARY_DIR})
add_custom_command(TARGET python-client POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink ${build_from_package} ${package}/runtime)
add_dependencies(programs python-client)

# The wheel has two more, for which packaging/package fetches the headers. nanobind can keep to the stable ABI from 3.12 on.
add_python_module(python-client-3.10 ${PROJECT_BINARY_DIR}/pythons/3.10/include/python3.10 cpython-310-${platform})
add_python_module(python-client-abi3 ${PROJECT_BINARY_DIR}/pythons/3.12/include/python3.12 abi3)
target_compile_definitions(python-client-abi3 PRIVATE Py_LIMITED_API=0x030C0000)
set_target_properties(python-client-3.10 python-client-abi3 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
