# The libnode that this folder describes. README.md says what to do when it changes.
set(LIBNODE_SONAME libnode.so.147)
set(expected_versions "node 26.10.0, v8 14.6.202.34-node.34, ada 4.0.0, llhttp 9.4.3, simdutf 7.7.0")
# libnode has these for Node.js, so only the zygote of that kind loads them. Not nghttp2, which it calls as it is loaded.
set(LIBNODE_FOR_NODE libcares.so.2 libsqlite3.so.0 libzstd.so.1)

# The program `node` is a few lines around that library.
execute_process(COMMAND ${NODE} --print "['node', 'v8', 'ada', 'llhttp', 'simdutf']
                                           .map((name) => name + ' ' + process.versions[name]).join(', ')"
                OUTPUT_VARIABLE versions OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
if(NOT versions STREQUAL expected_versions)
  message(FATAL_ERROR "libnode has ${versions}, and not ${expected_versions}. See js-api/libnode/README.md.")
endif()
