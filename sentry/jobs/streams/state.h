/* What the files of this folder share. The two buffers have fixed sizes, belong to the job, and are not
 * charged. */
#pragma once

#include "base/streams.h"
#include "sentry/jobs/streams.h"

#include <limits.h>
#include <poll.h>

#define HEADER_BYTES sizeof(struct stream_record)

struct standard_streams {
    struct refcount refs; /* the job's, and one for each pipe's file */
    struct kernel *kernel;
    struct job *job; /* NULL once it has let go */
    bool ended;
    uint64_t inodes[STREAM_TERMINAL];
    struct wait_queue queues[STREAM_COUNT];

    struct watch watch; /* its descriptor is -1 with no client */
    struct stream_status status;
    uint64_t recorded; /* the bytes of this client's output records, which the window limits */
    uint64_t changes;  /* sent to this client */
    uint64_t inputs_taken;
    bool resting; /* the client */

    char *outgoing; /* whole records, of at most STREAM_WINDOW bytes in all; NULL once they are dropped */
    size_t pending;
    size_t last_offset;
    struct stream_record last; /* the record at `last_offset`, which the next write may extend; or empty */
    struct timer flush_timer;
    uint64_t allowed; /* what is left of --max-output */
    uint64_t dropped;

    char *input; /* STREAM_MESSAGE_MAX bytes; NULL once the job has ended */
    size_t input_start, input_end;
    bool input_wanted, request_sent, input_ended;

    struct terminal *terminal;
    uint32_t on_console; /* 1 << STREAM_STDIN and so on */
    struct console console;
    struct console_change change;
    bool changed, change_due;

    struct file *master; /* of a pty */
    struct waiter master_waiter;
    struct timer pump_timer;
};

struct stream_file {
    struct file file;
    struct standard_streams *all;
    enum stream_record_kind kind;
};

static inline bool attached(const struct standard_streams *all)
{
    return all->watch.fd >= 0;
}

static inline bool reader_gone(const struct standard_streams *all, enum stream_record_kind kind)
{
    return all->status.closed & (1U << kind);
}

/* lifetime.c. New streams have ended, and have no job, until streams_give. Their one reference is the
 * caller's. */
struct standard_streams *streams_allocate(struct kernel *kernel);
int streams_give(struct standard_streams *all, struct job *job);
void streams_put(struct standard_streams *all);

/* files.c. NULL when memory is short. */
extern const struct object_kind stream_file_kind;
struct file *stream_open(struct standard_streams *all, enum stream_record_kind kind);

/* Moves some of a write, or waits and gives 0. */
long stream_write_step(struct standard_streams *all, enum stream_record_kind kind, struct io *io);

/* backlog.c */
size_t backlog_room(const struct standard_streams *all); /* for the guest's bytes */
long backlog_take(struct standard_streams *all, enum stream_record_kind kind, struct io *io, size_t size);
void backlog_remove(struct standard_streams *all, size_t size); /* whole records, from the front */

/* link.c */
void link_init(struct standard_streams *all);
void link_want_input(struct standard_streams *all);
void link_announce_room(struct standard_streams *all);

/* terminals.c */
extern const struct console console_operations;
int console_start(struct standard_streams *all, struct file *files[3]);
int pty_start(struct standard_streams *all, struct file *files[3]);
void pty_hold(struct standard_streams *all, struct file *master); /* takes the reference */
void pty_pump_soon(struct standard_streams *all);
void pty_drain(struct standard_streams *all);
