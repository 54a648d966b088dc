/* The messages on CHANNEL_STREAMS. Each is a run of records, and a record is a header and its bytes.
 *
 * Output is sent against a window: the sentry has at most STREAM_WINDOW bytes of output records,
 * headers included, that the broker has not acknowledged. So the broker can always read the channel, however
 * slow its own reader is. Input is sent only on request, one record for each. */
#pragma once

#include "base/clock.h"
#include "base/terminal_modes.h"

enum stream_record_kind {
    STREAM_STDIN,  /* to the sentry: input; none at all is its end */
    STREAM_STDOUT, /* to the broker: output, in the order in which it was written */
    STREAM_STDERR,
    STREAM_TERMINAL, /* to the broker: output to /dev/tty and the like */
    STREAM_CHANGE,   /* to the broker: struct console_change */
    STREAM_SIGNAL, /* to the sentry: an int32_t, for the terminal's foreground group, or else the command's */
    STREAM_RESIZE, /* to the sentry: struct winsize */
    STREAM_REQUEST, /* to the broker: the guest wants input */
    STREAM_STATUS,  /* to the sentry: struct stream_status */
    STREAM_REARM,   /* to a lasting sentry: struct stream_limits; the input that it is for may follow it */
};

enum {
    STREAM_COUNT = STREAM_TERMINAL + 1,
    STREAM_CHANGES_AHEAD = 16, /* the most CHANGE records that may be unacknowledged */
    STREAM_TYPED_MAX = 4096,   /* the longest input record from a terminal, where none at all is one EOF */
    STREAM_MESSAGE_MAX = 64 * 1024,
    STREAM_WINDOW = 2 * STREAM_MESSAGE_MAX,
    STREAM_ACKNOWLEDGE_AFTER = STREAM_WINDOW / 4,
};

/* Records are not aligned. */
struct stream_record {
    uint32_t kind, size;
};

struct stream_status {
    uint64_t acknowledged; /* since the start */
    uint32_t closed;       /* 1 << STREAM_STDOUT and so on, for each whose reader has gone */
    int32_t stop_signal;   /* if not 0, end the run as if by this signal */
    uint64_t changes;      /* CHANGE records taken, since the start */
};

/* New limits for a job, which count from now. */
struct stream_limits {
    nanoseconds timeout, cpu_time; /* or NEVER */
    uint64_t output;
    uint64_t rests; /* if not 0, the client rests until its next limits: see base/visit.h */
};

/* The caller's terminal, as the guest first finds it. */
struct console_setup {
    uint32_t streams; /* 1 << STREAM_STDIN and so on, for each that is a terminal */
    struct terminal_modes modes;
    struct winsize size;
};

struct console_change {
    struct terminal_modes modes;
    uint32_t discard; /* throw away what has been typed */
};

struct stream_cursor {
    const char *next;
    size_t remaining;
};

/* Steps over one record. Gives its bytes, or NULL if no whole record is left. */
const char *stream_next_record(struct stream_cursor *cursor, struct stream_record *record);
