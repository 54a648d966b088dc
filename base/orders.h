/* CHANNEL_CONTROL in a lasting sandbox, between the keeper and the sentry. CHANNEL_STREAMS is not used.
 *
 *   to the sentry:  CONFIG   COMMAND DATA...   entries   DONE   orders...
 *   to the keeper:  READY   answers...   OUTCOME   DONE
 *
 * It starts as in base/control.h. Of the limits, `memory`, `pids` and `cpus` count. COMMAND has no arguments,
 * and its environment and exposed files hold for every job; they are not in a snapshot. The entries go into
 * GUEST_HOME.
 *
 * OUTCOME is the sentry's last word, and may come in place of READY or any answer: after a failed restore
 * (see `restore_failure`), a crash, or ORDER_END. The sentry also ends if the channel closes.
 *
 * Orders are carried out one at a time, and the sentry never speaks unasked, but for OUTCOME. */
#pragma once

#include "base/control.h"

enum order_kind {
    /* Two descriptors, each one end of a SOCK_SEQPACKET pair: a visit's CONTROL and STREAMS. No answer. A
     * visit that there is no room for gets VISIT_REFUSED. */
    ORDER_VISIT = CONTROL_FIRST_ORDER,
    /* One descriptor: a blocking pipe, which the sentry fills and closes before it answers. `detail` has
     * enum save_flag bits. */
    ORDER_SAVE,
    ORDER_THAW,   /* undoes SAVE_AND_STAY; no answer */
    ORDER_STATUS, /* also serves as a ping */
    /* Parts with every visit for the reason in `detail`, an enum parting_reason, then kills the guests. */
    ORDER_END,

    ANSWER_READY,  /* struct sandbox_status */
    ANSWER_SAVED,  /* struct save_result */
    ANSWER_STATUS, /* struct sandbox_status */
};

enum save_flag {
    /* If it succeeds, no guest, visit or timer runs until ORDER_THAW, so that ORDER_END loses nothing. Orders
     * are still taken, and new visits wait. */
    SAVE_AND_STAY = 1,
    SAVE_FILES_ONLY = 2,   /* leave out the processes, and do not stop them first */
    SAVE_IF_UNVISITED = 4, /* fail with EBUSY, writing nothing, if there is a visit */
};

struct save_result {
    uint32_t error;      /* an errno, or 0 if the pipe got a whole snapshot */
    uint32_t files_only; /* as ordered, or because some thread would not stop */
    char problem[512];   /* the cause of `error`, or of `files_only` if that was not ordered */
};

struct sandbox_status {
    uint32_t platform, layers; /* as in struct outcome */
    uint32_t visits;
    uint32_t jobs;      /* whose command still runs */
    uint32_t processes; /* all that live, but for a standby */
    uint32_t has_standby;
    uint64_t visits_taken; /* since this sentry started, as are the next three */
    uint64_t syscalls;     /* if neither this nor `visits_taken` has moved, no guest has touched a file */
    nanoseconds cpu;       /* of the guests, and of the sentry on behalf of jobs */
    uint64_t peak_memory, memory;
    nanoseconds unvisited; /* how long there has been no visit, or 0 */
};
