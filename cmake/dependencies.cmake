# Everything comes from the environment that ./dev makes, which is CMAKE_PREFIX_PATH.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(GTest REQUIRED)
find_program(CAPNP capnp REQUIRED)
find_program(CAPNPC_CXX capnpc-c++ REQUIRED)
find_program(NODE node REQUIRED)
find_path(PREFIX_INCLUDE capnp/rpc.h REQUIRED)

# Makes the target `deps::NAME` from library files.
function(import_libraries name)
  add_library(deps::${name} INTERFACE IMPORTED)
  target_include_directories(deps::${name} INTERFACE ${PREFIX_INCLUDE})
  foreach(file IN LISTS ARGN)
    find_library(LIBRARY_${file} ${file} REQUIRED)
    target_link_libraries(deps::${name} INTERFACE ${LIBRARY_${file}})
  endforeach()
endfunction()

# Static, because each shared library adds to the start of a run and to every fork.
import_libraries(capnp libcapnp-rpc.a libcapnp.a libkj-async.a libkj.a)
import_libraries(uv uv)
# libnode loads these anyway.
import_libraries(codecs ssl crypto z brotlidec brotlienc)
import_libraries(seccomp seccomp)

include(${PROJECT_SOURCE_DIR}/js-api/libnode/libnode.cmake)
import_libraries(v8 ${LIBNODE_SONAME} icui18n icuuc)
set(LIBNODE ${LIBRARY_${LIBNODE_SONAME}})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${LIBNODE})
target_include_directories(deps::v8 INTERFACE ${PREFIX_INCLUDE}/node)
