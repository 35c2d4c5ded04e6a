if(BULKHEAD_SANITIZE)
  return()
endif()

# Compiled, because Node.js strips types only from 22.18 on, and never inside node_modules.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
file(GLOB sources CONFIGURE_DEPENDS src/*.ts tsconfig*.json)
add_custom_command(
  OUTPUT ${here}/dist/main.js
  # In the checkout, the package `bulkhead` is the folder next door.
  COMMAND ${CMAKE_COMMAND} -E make_directory node_modules
  COMMAND ${CMAKE_COMMAND} -E create_symlink ../../node node_modules/bulkhead
  COMMAND ${NODE} ${PROJECT_SOURCE_DIR}/node_modules/typescript/bin/tsc -p tsconfig.build.json
  COMMAND chmod +x dist/main.js
  WORKING_DIRECTORY ${here}
  DEPENDS ${sources}
  COMMENT "Compiling the queue worker")
add_custom_target(queue-client ALL DEPENDS ${here}/dist/main.js)
add_dependencies(queue-client node_package)
add_dependencies(programs queue-client)
