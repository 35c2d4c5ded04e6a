# A script that fails if a C++ file under ROOT includes one from a layer above its own, or from a stack that its
# own does not stand on. Each stack is listed from the bottom up. A file is in the layer whose path fits it longest.
cmake_minimum_required(VERSION 3.28)

macro(stack name)
  cmake_parse_arguments(stack "" "ON" "LAYERS" ${ARGN})
  set(below ${all_of_${stack_ON}})
  foreach(layer IN LISTS stack_LAYERS)
    list(APPEND below ${layer})
    set(visible_from_${layer} ${below})
    list(APPEND layers ${layer})
  endforeach()
  set(all_of_${name} ${below})
endmacro()

stack(ipc LAYERS ipc ipc/base ipc/clone ipc/fork ipc/context ipc/ports ipc/files ipc/network ipc/debugging ipc/monitor
                 ipc/sharing ipc/embedding)
stack(supervisor ON ipc LAYERS
      supervisor/base
      supervisor/process
      supervisor/limits
      supervisor/services/grants supervisor/services/ports supervisor/services/output supervisor/services/files
      supervisor/services/imports supervisor/services/net supervisor/services/sharing supervisor/services/rpc
      supervisor/tabs
      supervisor/front/trace supervisor/front/inspector supervisor/front/debugging supervisor/front/monitor
      supervisor/front/hosting supervisor/front/cli
      supervisor)
stack(top ON supervisor LAYERS top)
stack(worker ON ipc LAYERS js-api/libnode js-api js-api/hosted worker)
stack(client ON ipc LAYERS clients/cpp)
stack(node ON client LAYERS clients/node)
stack(python ON client LAYERS clients/python)

function(layer_of path result)
  while(path AND NOT path IN_LIST layers)
    cmake_path(GET path PARENT_PATH path)
  endwhile()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

foreach(layer IN LISTS layers)
  file(GLOB_RECURSE found RELATIVE ${ROOT} ${ROOT}/${layer}/*.cc ${ROOT}/${layer}/*.h)
  list(APPEND sources ${found})
endforeach()
list(REMOVE_DUPLICATES sources)

foreach(source IN LISTS sources)
  layer_of(${source} own)
  file(STRINGS ${ROOT}/${source} lines REGEX "^ *# *include *[\"<]")
  foreach(line IN LISTS lines)
    string(REGEX REPLACE ".*[\"<](.*)[\">].*" "\\1" included "${line}")
    layer_of(${included} other)
    if(included MATCHES "[.][.]/" OR (other AND NOT other IN_LIST visible_from_${own}))
      message(SEND_ERROR "${source} may not include ${included}: that is not below ${own}. See cmake/layers.cmake.")
    endif()
  endforeach()
endforeach()
