file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main.cc$")
add_library(supervisor STATIC ${sources})
target_link_libraries(supervisor PUBLIC ipc deps::fmt PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/front/inspector ${CMAKE_CURRENT_BINARY_DIR}/front/trace)
add_custom_command(
  OUTPUT front/inspector/protocol.inc
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/front/inspector/describe_protocol.ts front/inspector/protocol.inc
  DEPENDS front/inspector/describe_protocol.ts ${PROJECT_SOURCE_DIR}/package-lock.json)
file(GLOB page CONFIGURE_DEPENDS front/trace/page/*)
add_custom_command(
  OUTPUT front/trace/page.inc
  COMMAND ${NODE} ${CMAKE_CURRENT_SOURCE_DIR}/front/trace/bundle_page.ts front/trace/page.inc
  DEPENDS front/trace/bundle_page.ts ${page} ${PROJECT_SOURCE_DIR}/package-lock.json)
target_sources(supervisor PRIVATE front/inspector/protocol.inc front/trace/page.inc)
import_libraries(http libkj-http.a libkj-async.a libkj.a libz.a)
target_link_libraries(supervisor PRIVATE deps::http)
set_source_files_properties(front/cli/options.cc front/inspector/inspector.cc PROPERTIES COMPILE_DEFINITIONS BULKHEAD_VERSION="${PROJECT_VERSION}")

set(roots ${CMAKE_CURRENT_BINARY_DIR}/roots.pem)
add_custom_command(OUTPUT ${roots} COMMAND ${NODE} --print "tls.rootCertificates.join('\\n')" > ${roots}
                   DEPENDS ${LIBNODE} VERBATIM)
add_library(root_certificates STATIC)
embed(root_certificates bulkheadRootCertificates ${roots})
target_link_libraries(supervisor PRIVATE root_certificates)

add_executable(bulkhead main.cc)
target_link_libraries(bulkhead PRIVATE supervisor)
if(NOT BULKHEAD_SANITIZE)
  target_link_options(bulkhead PRIVATE -static-libstdc++ -static-libgcc)
endif()
