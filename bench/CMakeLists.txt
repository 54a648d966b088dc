add_executable(bench_calls calls.c)
set_target_properties(bench_calls PROPERTIES OUTPUT_NAME calls)

add_executable(bench_floods floods/main.c floods/files.c floods/objects.c floods/pages.c floods/time.c)
set_target_properties(bench_floods PROPERTIES OUTPUT_NAME floods)
