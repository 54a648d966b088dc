/* Channels join the broker and the sentry. Each is one end of a SOCK_SEQPACKET pair, and a message may
 * carry descriptors. The sentry starts with these and nothing else open. */
#pragma once

#include "base/macros.h"

enum {
    CHANNEL_CONTROL = 3,   /* the configuration in; events, output files and the outcome out */
    CHANNEL_FILES = 4,     /* requests for exposed host files; see base/view_message.h */
    CHANNEL_PROCESSES = 5, /* see base/introduction.h */
    CHANNEL_STREAMS = 6,   /* standard input, output and error */
    CHANNEL_NETWORK = 7,   /* requests to look up and dial names, one at a time; see base/egress.h */
    CHANNEL_ARRIVALS = 8,  /* connections to published ports */
    CHANNEL_END,
    CHANNEL_FIRST = CHANNEL_CONTROL,
    CHANNEL_COUNT = CHANNEL_END - CHANNEL_FIRST,
};

enum { CHANNEL_MAX_FDS = 32 };

struct channel_fds {
    int fds[CHANNEL_MAX_FDS];
    size_t count;
};

/* `fds` may be NULL. `flags` is 0 or MSG_DONTWAIT. The sender keeps its descriptors. */
int channel_send(int channel, const void *message, size_t size, const struct channel_fds *fds, int flags);

/* The message's size; 0 when the peer has gone; -EMSGSIZE if it did not fit. The receiver owns the
 * descriptors. With `fds` NULL, any that came are discarded. */
long channel_receive(int channel, void *message, size_t capacity, struct channel_fds *fds, int flags);

void channel_close_fds(struct channel_fds *fds);
