add_executable(bench_calls calls.c)
set_target_properties(bench_calls PROPERTIES OUTPUT_NAME calls)
