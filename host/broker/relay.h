/* The broker's end of CHANNEL_STREAMS: it moves bytes between the sentry and the caller's descriptors, and
 * never waits for either. It holds at most one window of output. */
#pragma once

#include "base/loop.h"
#include "base/streams.h"
#include "host/broker/sink.h"
#include "host/broker/terminal.h"

struct relay {
    /* For its owner to read. */
    bool over_limit;           /* more output came than is allowed, and the excess was dropped */
    bool violated;             /* the sentry broke the protocol */
    int errors[STREAM_COUNT];  /* by stream: an errno other than EPIPE */
    nanoseconds last_progress; /* when a reader last took something */
    bool mid_line;             /* what went to standard error last did not end with a newline */

    struct loop *loop;
    struct watch channel, watches[STREAM_COUNT];
    struct sink sinks[STREAM_COUNT];
    struct caller_terminal *terminal; /* or NULL */
    uint32_t shares_error;            /* a bit for each stream that shows up where standard error does */
    uint64_t allowance;               /* what is left of --max-output */

    struct stream_status status;
    uint64_t received, delivered; /* as `status.acknowledged` counts them */
    bool status_due, input_due, size_due;
    uint32_t signals_due; /* a bit for each, by its number */
    size_t input_size;
    struct winsize size;
    struct stream_limits limits;
    bool limits_due;

    /* Without descriptors, `input` fills until the guest asks for it. */
    bool held, input_wanted, input_ending;

    /* Whole records lie from `head` to `tail`, and `written` bytes of the first have gone. */
    size_t head, tail, written;
    char queue[2 * STREAM_WINDOW];
    char incoming[STREAM_MESSAGE_MAX], input[STREAM_MESSAGE_MAX];
};

/* `relay` is zeroed. It borrows the descriptors. */
void relay_start(struct relay *relay, struct loop *loop, int channel, const int fds[3],
                 uint64_t output_limit);

/* In place of relay_start, for an owner that takes the output itself, and gives the input too unless
 * `input_fd` is one. */
void relay_start_held(struct relay *relay, struct loop *loop, int channel, int input_fd,
                      uint64_t output_limit);

/* The next piece of output, which lasts until the loop next runs; or NULL. */
const char *relay_take_output(struct relay *relay, uint32_t *stream, size_t *size);

/* How much relay_give_input would take now. A terminal's input is `typed`. */
size_t relay_input_room(const struct relay *relay, bool typed);
void relay_give_input(struct relay *relay, const void *data, size_t size);
void relay_end_input(struct relay *relay);

/* Call right after relay_start if any of the `streams` is this terminal, which is borrowed. */
void relay_use_terminal(struct relay *relay, struct caller_terminal *terminal, uint32_t streams);

/* Passes a signal below 32 to the guests' foreground group. For the SIGWINCH of a terminal it passes the new
 * size. */
void relay_signal(struct relay *relay, int signal);
void relay_resize(struct relay *relay, struct winsize size);

/* They reach the sentry before any input that is given later. */
void relay_rearm(struct relay *relay, struct stream_limits limits);

/* Asks the sentry to end the run as if by this signal. */
void relay_request_stop(struct relay *relay, int signal);

/* Takes in what the sentry has sent so far, and then leaves the channel alone. */
void relay_detach(struct relay *relay);

static inline bool relay_idle(const struct relay *relay)
{
    return relay->head == relay->tail;
}

void relay_finish(struct relay *relay);
