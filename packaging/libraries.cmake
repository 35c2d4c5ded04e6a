# A script that fills FOLDER with ROOTS and the libraries that they need from ENVIRONMENT. If there is a PRELINK, it
# edits each of them, and takes out their need of those that are UNUSED by most of our programs.
cmake_minimum_required(VERSION 4.3)

file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${ROOTS} RESOLVED_DEPENDENCIES_VAR needed
     POST_INCLUDE_REGEXES "^${ENVIRONMENT}/" POST_EXCLUDE_REGEXES ".")
list(TRANSFORM UNUSED PREPEND ${ENVIRONMENT}/lib/ OUTPUT_VARIABLE unused)

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
foreach(library IN LISTS ROOTS needed)
  cmake_path(GET library FILENAME name)
  # The names of functions stay, for profiles and crash reports.
  execute_process(COMMAND ${STRIP} --strip-debug ${library} -o ${FOLDER}/${name} COMMAND_ERROR_IS_FATAL ANY)
  if(PRELINK)
    execute_process(COMMAND ${PRELINK} ${FOLDER}/${name} ${unused} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endforeach()
