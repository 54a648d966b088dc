/* Takes what the sentry says on CHANNEL_CONTROL, checks it, and files it in the result, the trace and the
 * --out folder. */
#pragma once

#include "base/loop.h"
#include "base/visit.h"
#include "host/broker/sink.h"
#include "host/broker/writer.h"
#include "host/job/job.h"

enum receiver_phase {
    PHASE_RUNNING,
    PHASE_COLLECTING, /* the outcome has come */
    PHASE_DONE,
    PHASE_PARTED, /* a visit has ended before its job */
    PHASE_BROKEN, /* the sentry has gone early, or has broken the protocol */
};

struct receiver {
    enum receiver_phase phase;
    bool has_outcome;
    bool stacks_due;    /* in PHASE_DONE: they may still come, but nothing depends on them */
    nanoseconds earned; /* the time that the files which have come may fairly have taken */

    /* Of a visit to a lasting sandbox. */
    bool in_visit;
    struct job_info job; /* its id is 0 until it has come; its texts are not checked */
    int refusal;         /* an errno, or 0 */
    enum parting_reason parting;

    struct loop *loop;
    struct run_result *result;
    struct watch channel, trace_room;
    struct sink trace;
    size_t trace_written; /* of `message`; the channel waits while some is left */
    struct writer writer;
    struct control_message message;
};

/* `receiver` is zeroed. */
void receiver_start(struct receiver *receiver, struct loop *loop, int channel, const struct job *job,
                    struct run_result *result);

void receiver_finish(struct receiver *receiver);
