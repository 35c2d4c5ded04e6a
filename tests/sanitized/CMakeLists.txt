# bin/ has the sanitized supervisor beside the ordinary worker. This folder has it beside the sanitized one.
add_executable(bulkhead-for-sanitized-worker ${PROJECT_SOURCE_DIR}/supervisor/main.cc no_data_limit.cc)
target_link_libraries(bulkhead-for-sanitized-worker PRIVATE supervisor)
target_link_options(bulkhead-for-sanitized-worker PRIVATE LINKER:--wrap=prlimit)
set_target_properties(bulkhead-for-sanitized-worker PROPERTIES OUTPUT_NAME bulkhead)

target_sources(bulkhead-worker PRIVATE worker_reports.cc)
set_target_properties(bulkhead-for-sanitized-worker bulkhead-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${PROJECT_BINARY_DIR}/bin-sanitized-worker)
