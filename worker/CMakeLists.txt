# Adds a program that only the build runs.
function(add_tool name)
  add_executable(${name} tools/${name}.cc)
  target_link_libraries(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

set(first_filter ${CMAKE_CURRENT_BINARY_DIR}/first.bpf)
set(last_filter ${CMAKE_CURRENT_BINARY_DIR}/last.bpf)
add_tool(make_filters ipc deps::seccomp)
add_custom_command(OUTPUT ${first_filter} ${last_filter} COMMAND make_filters ${first_filter} ${last_filter}
                   DEPENDS make_filters)

file(GLOB sources CONFIGURE_DEPENDS seal/*.cc)
add_library(seal STATIC ${sources} zygote.cc)
target_link_libraries(seal PUBLIC ipc deps::fmt)
embed(seal bulkheadFirstFilter ${first_filter})
embed(seal bulkheadLastFilter ${last_filter})

add_library(platform STATIC engine/platform.cc)
target_link_libraries(platform PUBLIC js_api)

set(snapshot ${CMAKE_CURRENT_BINARY_DIR}/snapshot.bin)
set(bundles ${CMAKE_CURRENT_BINARY_DIR}/bundles.bin)
add_tool(make_snapshot platform)
add_custom_command(OUTPUT ${snapshot} ${bundles} COMMAND make_snapshot ${PROJECT_BINARY_DIR}/js-api ${snapshot} ${bundles}
                   DEPENDS make_snapshot runtime_scripts ${RUNTIME_SCRIPTS})

# All that no other target here has.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cc)
list(FILTER sources EXCLUDE REGEX "^(tools|seal|node)/|(^|/)(main|platform|zygote)[.]cc$")
add_library(worker STATIC ${sources})
target_link_libraries(worker PUBLIC platform seal deps::uv PRIVATE nlohmann_json::nlohmann_json)
embed(worker bulkheadSnapshot ${snapshot})
embed(worker bulkheadBundles ${bundles})

# libnode does not export one function that we call, so that is found by its distance from one that it does export.
execute_process(COMMAND ${CMAKE_NM} ${LIBNODE}
                COMMAND sed -nE "s/ [tT] _ZN2v8(2V810GetVersionEv|8internal4Heap32EvaluateOldSpaceLocalPretenuringEm)$//p"
                OUTPUT_VARIABLE addresses COMMAND_ERROR_IS_FATAL ANY)
if(NOT addresses MATCHES "^([0-9a-f]+)\n([0-9a-f]+)\n$")
  message(FATAL_ERROR "Not true of this libnode: it has the function that worker/engine/pretenuring.cc calls")
endif()
math(EXPR offset "0x${CMAKE_MATCH_2} - 0x${CMAKE_MATCH_1}")
set_source_files_properties(engine/pretenuring.cc PROPERTIES
                            COMPILE_DEFINITIONS BULKHEAD_EVALUATE_PRETENURING_OFFSET=${offset})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${LIBNODE})

add_executable(bulkhead-worker main.cc)
target_link_libraries(bulkhead-worker PRIVATE worker)

# ASan has functions of its own in the place of the C library's, so tools/sanitize uses the ordinary build's program.
if(BULKHEAD_SANITIZE)
  return()
endif()

add_library(node_start STATIC node/process_start.cc)
target_link_libraries(node_start PUBLIC platform deps::uv)

set(scripts ${PROJECT_BINARY_DIR}/js-api/real_node)
set(snapshot ${CMAKE_CURRENT_BINARY_DIR}/node_snapshot.bin)
set(bundles ${CMAKE_CURRENT_BINARY_DIR}/node_bundles.bin)
add_tool(make_node_snapshot node_start)
# Without our environment, of which Node.js would keep some.
add_custom_command(OUTPUT ${snapshot} ${bundles}
                   COMMAND env -i $<TARGET_FILE:make_node_snapshot> ${scripts} ${snapshot}
                   COMMAND env -i $<TARGET_FILE:make_node_snapshot> ${scripts} ${snapshot} ${bundles}
                   DEPENDS make_node_snapshot runtime_scripts ${RUNTIME_SCRIPTS})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS node/*.cc ${PROJECT_SOURCE_DIR}/js-api/real_node/*.cc)
list(FILTER sources EXCLUDE REGEX "/(main|process_start)[.]cc$")
# As objects, not an archive: nothing of ours refers to the functions that take the place of a library's.
add_library(worker_node OBJECT ${sources})
list(TRANSFORM LIBNODE_FOR_NODE PREPEND ${PREFIX_INCLUDE}/../lib/ OUTPUT_VARIABLE for_node)
target_link_libraries(worker_node PUBLIC node_start worker -Wl,--no-as-needed ${for_node} -Wl,--as-needed)
embed(worker_node bulkheadNodeSnapshot ${snapshot})
embed(worker_node bulkheadNodeBundles ${bundles})

add_executable(bulkhead-worker-node node/main.cc)
target_link_libraries(bulkhead-worker-node PRIVATE worker_node)
