/* Moves bytes between a link and a real stream socket, with half-close and reset. It holds one message each
 * way, and reads no more from a side until the other has taken it. */
#pragma once

#include "base/loop.h"
#include "host/egress/record.h"

struct pump;

struct pump_owner {
    /* Turns the guest's bytes into those to send, which stay valid until the next call, or gives the error to
     * break the connection with. A size of 0 is the end of the guest's stream. */
    int (*filter)(struct pump *pump, const char **data, size_t *size);
    /* Both sockets are closed. It may free the pump. */
    void (*ended)(struct pump *pump, bool failed);
};

struct pump {
    struct loop *loop;
    const struct pump_owner *owner;
    struct traffic *traffic;
    size_t *pipes_in_use;        /* by all pumps */
    struct watch link, upstream; /* the latter is -1 until it is attached */
    struct watch full_pipe;      /* the upstream waits while this one is watched */
    struct timer linger;

    bool guest_ended, guest_gone; /* it has sent LINK_END; it has closed the link */
    bool shut, upstream_ended;    /* each way, the end has been passed on or queued */
    int broken;                   /* the upstream's error, to be told after its last data */
    int pipes[LINK_PIPE_COUNT][2];
    size_t pipe_count, splices;
    uint64_t copied_bytes; /* from the upstream, not through the pipe */
    const char *unsent;
    size_t unsent_size, incoming_size;
    char outgoing[1 + EGRESS_DATA_MAX], incoming[1 + EGRESS_DATA_MAX];
};

/* `pump` is zeroed but for its first four fields. It takes the link. */
void pump_start(struct pump *pump, int link);

/* It takes the socket. With `announce` the link is sent LINK_CONNECTED. */
void pump_attach(struct pump *pump, int upstream, bool announce);

/* Resets both sides, telling the guest of the error, and calls `ended`. */
void pump_abort(struct pump *pump, int error);

/* Closes a stream socket so that its peer sees a reset. */
void close_with_reset(int fd);
