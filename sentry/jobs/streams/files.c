/* The guest's ends of the three pipes. */
#include "sentry/jobs/streams/state.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>

static struct stream_file *stream_of(struct file *file)
{
    return CONTAINER_OF(file, struct stream_file, file);
}

/* Asking counts as wanting input. */
static unsigned poll_input(struct file *file)
{
    struct standard_streams *all = stream_of(file)->all;
    if (all->input_start < all->input_end)
        return POLLIN | POLLRDNORM;
    if (all->input_ended)
        return POLLHUP;
    link_want_input(all);
    return 0;
}

static long read_input(struct file *file, struct io *io, int64_t *position)
{
    struct standard_streams *all = stream_of(file)->all;
    if (!io->remaining)
        return 0;
    while (!poll_input(file))
        TRY(file_wait(file, io, POLLIN));
    if (all->input_start == all->input_end)
        return 0;
    long size = TRY(io_give(io, all->input + all->input_start, all->input_end - all->input_start));
    all->input_start += (size_t)size;
    /* After a short record the client has no more at hand, and waking it would only delay the guest. */
    if (all->input_start == all->input_end && all->input_end >= PIPE_BUF &&
        all->job->config.flags & JOB_EAGER_INPUT)
        link_want_input(all);
    return size;
}

static unsigned poll_output(struct file *file)
{
    struct stream_file *stream = stream_of(file);
    if (reader_gone(stream->all, stream->kind))
        return POLLOUT | POLLWRNORM | POLLERR;
    return backlog_room(stream->all) >= PIPE_BUF ? POLLOUT | POLLWRNORM : 0;
}

long stream_write_step(struct standard_streams *all, enum stream_record_kind kind, struct io *io)
{
    if (all->ended) {
        size_t size = io->remaining;
        io_skip(io, size);
        return (long)size;
    }
    if (reader_gone(all, kind)) {
        caller_signal(io->caller, SIGPIPE);
        return -EPIPE;
    }
    size_t room = backlog_room(all);
    if (all->allowed && room >= MIN(io->remaining, PIPE_BUF))
        return backlog_take(all, kind, io, MIN(MIN(room, all->allowed), io->remaining));

    if (!all->allowed)
        job_stop(all->job, RUN_OUTPUT_LIMIT, 0);
    streams_flush(all);
    if (io->nonblocking)
        return -EAGAIN;
    refcount_get(&all->refs);
    int result = wait_queue_block(&all->queues[kind], io->caller, POLLOUT, NEVER);
    streams_put(all);
    return result;
}

static long write_output(struct file *file, struct io *io, int64_t *position)
{
    long done = 0;
    while (io->remaining) {
        long step = stream_write_step(stream_of(file)->all, stream_of(file)->kind, io);
        if (step < 0)
            return done ? done : step;
        done += step;
    }
    return done;
}

static long stream_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    struct stream_file *stream = stream_of(file);
    if (request != FIONREAD)
        return -ENOTTY;
    int unread = 0;
    if (stream->kind == STREAM_STDIN && poll_input(file))
        unread = (int)(stream->all->input_end - stream->all->input_start);
    return copy_out(caller, argument, &unread, sizeof unread);
}

static uint64_t inode_of(struct file *file)
{
    return stream_of(file)->all->inodes[stream_of(file)->kind];
}

static int stream_stat(struct file *file, struct stat *stat)
{
    *stat = (struct stat){.st_ino = inode_of(file),
                          .st_mode = S_IFIFO | 0600,
                          .st_nlink = 1,
                          .st_uid = GUEST_UID,
                          .st_gid = GUEST_GID,
                          .st_blksize = PAGE_BYTES};
    return 0;
}

static void stream_describe(struct file *file, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "pipe:[%lu]", inode_of(file));
}

static void stream_release(struct file *file)
{
    struct standard_streams *all = stream_of(file)->all;
    streams_flush(all);
    ledger_free(&all->kernel->ledger, stream_of(file));
    streams_put(all);
}

static const struct file_ops input_ops = {
    .kind = &stream_file_kind,
    .read = read_input,
    .poll = poll_input,
    .ioctl = stream_ioctl,
    .stat = stream_stat,
    .describe = stream_describe,
    .release = stream_release,
};

static const struct file_ops output_ops = {
    .kind = &stream_file_kind,
    .write = write_output,
    .poll = poll_output,
    .ioctl = stream_ioctl,
    .stat = stream_stat,
    .describe = stream_describe,
    .release = stream_release,
};

struct file *stream_open(struct standard_streams *all, enum stream_record_kind kind)
{
    struct stream_file *stream = ledger_alloc(&all->kernel->ledger, sizeof *stream);
    if (!stream)
        return NULL;
    bool input = kind == STREAM_STDIN;
    file_init(&stream->file, input ? &input_ops : &output_ops, input ? O_RDONLY : O_WRONLY);
    stream->file.queue = &all->queues[kind];
    stream->all = all;
    stream->kind = kind;
    refcount_get(&all->refs);
    return &stream->file;
}
