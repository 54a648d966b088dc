/* What the files of a context share. */
#pragma once

#include "host/cells/connection.h"
#include "host/cells/frames.h"
#include "host/cells/outbox.h"
#include "host/library/command/handle.h"

/* How long an interrupted cell has to stop. */
#define GRACE (2 * SECOND)

enum stop { STOP_NONE, STOP_TIMEOUT, STOP_INTERRUPT, STOP_OUTPUT };

struct cell_run {
    char id[CELL_ID_DIGITS + 1];
    struct outbox request; /* kept until the cell begins, in case the runner has to be replaced */
    struct stream_limits limits;
    nanoseconds deadline;
    enum stop stop;
    bool begun, signalled, killed, malformed, fresh, failed, retried, resent, overflowed;
    uint64_t given; /* of the output limit */
    size_t overdue; /* how much has been taken since the time to stop ran out */
    double count;
    struct strings notices;
    char *earlier_loss; /* why the runner that was found had ended */
};

struct glovebox_context {
    struct context_place place;
    int poller, timer;
    glovebox_command *runner; /* NULL while it is let go */
    struct frames frames;
    struct outbox outbox;

    enum { IDLE, RUNNING, CONCLUDED } state;
    struct cell_run run;
    char *error, *ending; /* JSON; once concluded, the events that are left */
    bool error_due;
};

static inline double in_seconds(nanoseconds time)
{
    return time == NEVER ? GLOVEBOX_NO_LIMIT : (double)time / SECOND;
}

/* context.c */
void context_set_timer(const glovebox_context *context, nanoseconds deadline);
void context_let_go(glovebox_context *context);
void context_arm(glovebox_context *context, bool rests);
int context_connect_runner(glovebox_context *context, glovebox_error *error);
int context_send_cell(glovebox_context *context, glovebox_error *error);

/* progress.c */
void cell_stop(glovebox_context *context, enum stop reason);
void cell_kill(glovebox_context *context);

/* ending.c. All but runner_ended, which may find another runner for the cell, leave it concluded. */
void cell_conclude(glovebox_context *context, const char *status, const char *message, bool lost);
void cell_ended(glovebox_context *context, bool interrupted);
void runner_ended(glovebox_context *context);
void runner_parted(glovebox_context *context);

/* For a runner that ended before this cell could begin. */
void runner_note_loss(glovebox_context *context);
