file(GLOB guest_sources CONFIGURE_DEPENDS guest/*.c)
add_executable(hostile-guest ${guest_sources} aims.c)
target_link_libraries(hostile-guest pthread)

# The real sentry, up to the moment when it would run its first guest.
file(GLOB sentry_sources CONFIGURE_DEPENDS sentry/*.c)
add_executable(hostile-sentry ${sentry_sources} aims.c)
target_link_libraries(hostile-sentry sentry_program)
target_link_options(hostile-sentry PRIVATE -Wl,--wrap=kernel_run,--wrap=crash_reporting_start)
