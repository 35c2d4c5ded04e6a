# include/ is what C++ programs see. The bindings of other languages use core/core.h and clone/.
file(GLOB sources CONFIGURE_DEPENDS api/*.cc clone/*.cc core/*.cc)
add_library(bulkhead_client STATIC ${sources})
add_library(Bulkhead::client ALIAS bulkhead_client)
target_include_directories(bulkhead_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_link_libraries(bulkhead_client PRIVATE ipc ${CMAKE_DL_LIBS})
if(NOT BULKHEAD_SANITIZE)
  add_dependencies(programs bulkhead_client)
endif()
