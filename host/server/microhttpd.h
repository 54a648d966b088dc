/* libmicrohttpd is loaded when the server starts: with GnuTLS, it takes longer to load than a sandbox takes
 * to start, and no other command needs it. */
#pragma once

#include "host/text/problem.h"

#include <microhttpd.h>

#define MICROHTTPD_FUNCTIONS(EACH)      \
    EACH(start_daemon)                  \
    EACH(stop_daemon)                   \
    EACH(get_connection_info)           \
    EACH(get_connection_values)         \
    EACH(lookup_connection_value)       \
    EACH(create_response_from_buffer)   \
    EACH(create_response_from_callback) \
    EACH(add_response_header)           \
    EACH(queue_response)                \
    EACH(destroy_response)              \
    EACH(get_reason_phrase_for)

#define MICROHTTPD_MEMBER(name) __typeof__(MHD_##name) *(name);

extern struct microhttpd {
    MICROHTTPD_FUNCTIONS(MICROHTTPD_MEMBER)
} microhttpd;

int microhttpd_load(struct problem *problem);
