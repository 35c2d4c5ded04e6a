enable_language(ASM)

# Adds FILE to TARGET as the symbols NAME and NAMEBytes.
function(embed target name file)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.S.in ${name}.S @ONLY)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.S)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()
