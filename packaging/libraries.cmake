# A script that fills FOLDER with ROOTS and the libraries that they need from ENVIRONMENT, each edited by PRELINK.
cmake_minimum_required(VERSION 4.3)

# libnode has these for Node.js, which never starts here. Not nghttp2, which it calls as it is loaded.
set(unused libcares.so.2 libsqlite3.so.0 libzstd.so.1)

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${ROOTS} RESOLVED_DEPENDENCIES_VAR needed PRE_EXCLUDE_REGEXES ${unused}
     POST_INCLUDE_REGEXES "^${ENVIRONMENT}/" POST_EXCLUDE_REGEXES ".")
list(TRANSFORM unused PREPEND ${ENVIRONMENT}/lib/)

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
foreach(library IN LISTS ROOTS needed)
  cmake_path(GET library FILENAME name)
  # The names of functions stay, for profiles and crash reports.
  execute_process(COMMAND ${STRIP} --strip-debug ${library} -o ${FOLDER}/${name} COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${PRELINK} ${FOLDER}/${name} ${unused} COMMAND_ERROR_IS_FATAL ANY)
endforeach()
