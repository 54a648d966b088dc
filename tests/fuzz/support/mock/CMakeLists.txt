# Link `mock_machine` to get the sentry over the mocks. Its objects come before the platform's library.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(mock_machine OBJECT ${sources})
target_link_libraries(mock_machine PUBLIC sentry host ${UNWIND_LIBRARIES})
foreach(name channel_receive channel_send clock_gettime getrandom ppoll
             ledger_admits ledger_alloc ledger_alloc_raw ledger_charge ledger_realloc ledger_strdup)
  target_link_options(mock_machine INTERFACE -Wl,--wrap=${name})
endforeach()
# A fortified build would call ppoll by another name.
target_link_options(mock_machine INTERFACE -Wl,--defsym=__ppoll_chk=__wrap_ppoll)

file(GLOB sources CONFIGURE_DEPENDS ../calls/*.c)
add_library(call_scripts OBJECT ${sources})
