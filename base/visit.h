/* A visit: a client's two channels to a lasting sentry, which play the parts of CHANNEL_CONTROL and
 * CHANNEL_STREAMS. On the first, the client makes requests one after another, and need not wait between
 * them. After a request for a job that is not refused, the visit belongs to that job and ends with it.
 *
 *   START  COMMAND DATA...  entries  DONE  ->  JOB  TRACE...  NOTE...  CALLS...  OUTCOME  entries  DONE
 * (STACK FRAME...)... ATTACH                                 ->  the same LIST ->  JOB...  DONE SIGNAL ->
 * DONE FILES                                  ->  see base/file_request.h
 *
 * REFUSED may come in place of the first answer; after a START it ends the visit. PARTED may come in place of
 * any message, and is the last; a client that has left its channel full may find it closed instead.
 *
 * All that follows JOB is as in base/control.h and base/streams.h. A command that cannot start has its JOB
 * and an OUTCOME of RUN_ERROR, perhaps before all the entries have been read. COMMAND's environment is laid
 * over the sandbox's, and its exposed files are added to the sandbox's. The counts in struct stream_status
 * start from 0 in each visit. All output is in the second channel before OUTCOME or PARTED is in the first.
 *
 * A job ends when its command's process does. Descendants that remain run on under its CPU limit alone; what
 * they write is dropped, and their input is at its end. A limit or a `stop_signal` kills them too.
 *
 * If the client hangs up, a job that is not kept is killed. A kept one is detached: it never waits to write,
 * its latest JOB_BACKLOG bytes of output wait for the next client, and so does its outcome. A job that comes
 * back from a snapshot is kept and detached. A job is forgotten once a client has had its outcome, or when
 * MAX_ENDED_JOBS later ones wait too.
 *
 * A client may rest, which saves it attaching again and otherwise counts as having left. The sentry parts
 * with it as soon as the job writes or ends, another client asks for the job, or the sandbox is to sleep. */
#pragma once

#include "base/control.h"

enum visit_kind {
    VISIT_START = CONTROL_FIRST_VISIT, /* struct visit_start */
    VISIT_ATTACH,                      /* struct job_name; `detail` is 1 to take it from another client */
    VISIT_LIST,
    /* struct job_signal. It may also be sent while attached: it is then for that job, and has no answer. */
    VISIT_SIGNAL,
    VISIT_FILES,
    VISIT_DETACH, /* while attached: keeps the job, and is answered by PARTED; no output is lost */

    VISIT_JOB, /* struct job_info */
    /* `detail` is an errno and the body a message. ESRCH: no such job. EBUSY: another client has it. EEXIST:
     * a running job has the label. EAGAIN: too many jobs or visits. EPROTO: a malformed request. */
    VISIT_REFUSED,
    /* `detail` is an enum parting_reason. `size` is how many input records the job took in this visit, so
     * that a client which attaches again knows whether to repeat its last. */
    VISIT_PARTED,
};

enum parting_reason {
    PARTED_PAUSED,   /* the sandbox went to disk, with the job: ask for another visit and attach */
    PARTED_ENDED,    /* the sandbox was removed, or put back to a checkpoint */
    PARTED_DETACHED, /* as the client asked */
    PARTED_REPLACED, /* another client took the job */
    PARTED_RESTING,  /* nothing that the client sent since it began to rest was taken */
};

enum {
    MAX_VISITS = 128,
    MAX_JOBS = 256, /* that run, have descendants that do, or wait for a client */
    MAX_ENDED_JOBS = 32,
    JOB_LABEL_BYTES = 64,
    JOB_BACKLOG = STREAM_WINDOW,
};

struct visit_start {
    /* Of the limits, `timeout`, `cpu_time`, `output` and `files` count. `platform`, `mode` and `files_only`
     * do not. */
    struct config_body config;
    char label[JOB_LABEL_BYTES]; /* NUL-terminated, and may be empty */
};

struct job_name {
    uint64_t id; /* or 0 for the newest job with the label */
    char label[JOB_LABEL_BYTES];
};

enum signal_scope {
    SIGNAL_COMMAND, /* its first process */
    SIGNAL_GROUP,   /* as STREAM_SIGNAL */
    SIGNAL_JOB,     /* every process */
};

struct job_signal {
    struct job_name job;
    int32_t signal;
    uint32_t scope;
};

enum job_state {
    JOB_STARTING, /* its inputs are arriving */
    JOB_RUNNING,
    JOB_ENDED,     /* its outcome waits for a client */
    JOB_LINGERING, /* only descendants are left: it can be listed and signalled, but not attached to */
};

struct job_info {
    uint64_t id;                /* from 1, and never used again in the sandbox */
    int32_t pid;                /* of the command, or 0 if it has not started */
    uint32_t state;             /* enum job_state */
    uint32_t flags;             /* enum job_flag bits, with JOB_NO_INPUT once its input has ended */
    uint32_t attached, adopted; /* whether a client has it, and whether a standby runs it */
    uint32_t processes;
    nanoseconds age, cpu;
    uint64_t dropped; /* bytes of output that were lost while it was detached */
    char label[JOB_LABEL_BYTES];
    uint32_t command_size;
    char command[1020]; /* as many of the arguments as fit, each with its NUL; the last may be cut short */
};
