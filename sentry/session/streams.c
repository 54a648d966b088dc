#include "sentry/session/streams.h"

#include "base/channel.h"
#include "base/streams.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#define FLUSH_DELAY (2 * MILLISECOND)
#define HEADER_BYTES sizeof(struct stream_record)

struct stream {
    struct file file;
    struct standard_streams *all;
    enum stream_record_kind kind;
    uint64_t inode;
    struct wait_queue queue;
};

struct standard_streams {
    struct kernel *kernel;
    struct stream streams[STREAM_COUNT];
    struct watch watch;
    struct timer flush_timer;
    struct stream_status status;

    uint64_t written;  /* the guests' bytes, which --max-output limits */
    uint64_t recorded; /* the same with their headers, which the window limits */
    size_t pending;    /* bytes in `outgoing` */
    size_t last_offset;
    struct stream_record last; /* the record at `last_offset`, which the next write may extend */

    struct console console;
    struct console_change change;
    bool change_due;
    uint64_t changes; /* sent so far */

    bool input_requested, input_ended;
    size_t input_start, input_end;

    char outgoing[STREAM_MESSAGE_MAX], incoming[STREAM_MESSAGE_MAX], input[STREAM_MESSAGE_MAX];
};

static struct stream *stream_of(struct file *file)
{
    return CONTAINER_OF(file, struct stream, file);
}

void streams_flush(struct standard_streams *all)
{
    timer_stop(&all->kernel->loop, &all->flush_timer);
    if (all->pending)
        channel_send(all->watch.fd, all->outgoing, all->pending, NULL, 0);
    all->pending = 0;
}

static void flush_due(struct timer *timer)
{
    streams_flush(CONTAINER_OF(timer, struct standard_streams, flush_timer));
}

static void request_input(struct standard_streams *all)
{
    if (all->input_requested)
        return;
    all->input_requested = true;
    streams_flush(all);
    struct stream_record request = {.kind = STREAM_REQUEST};
    channel_send(all->watch.fd, &request, sizeof request, NULL, 0);
}

static bool is_terminal(const struct standard_streams *all, int kind)
{
    return all->kernel->config.console.streams & (1U << kind);
}

/* Few are in flight, so that a broker which has been stopped never blocks the sentry. */
static void send_change(struct standard_streams *all)
{
    if (!all->change_due || all->changes - all->status.changes >= STREAM_CHANGES_AHEAD)
        return;
    struct {
        struct stream_record header;
        struct console_change change;
    } message = {{STREAM_CHANGE, sizeof message.change}, all->change};
    streams_flush(all);
    channel_send(all->watch.fd, &message, sizeof message, NULL, 0);
    all->changes++;
    all->change_due = false;
    all->change.discard = false;
}

static void accept_for_console(struct terminal *console, struct stream_record record, const char *data)
{
    int32_t signal;
    struct winsize size;
    if (record.kind == STREAM_SIGNAL && record.size == sizeof signal) {
        memcpy(&signal, data, sizeof signal);
        terminal_signal_foreground(console, signal);
    } else if (record.kind == STREAM_RESIZE && record.size == sizeof size) {
        memcpy(&size, data, sizeof size);
        terminal_resize(console, size);
    }
}

static void accept_input(struct standard_streams *all, const char *data, size_t size)
{
    all->input_requested = false;
    if (is_terminal(all, STREAM_STDIN)) {
        console_deliver(all->kernel->console, data, size);
        return;
    }
    memcpy(all->input, data, size);
    all->input_start = 0;
    all->input_end = size;
    all->input_ended = size == 0;
    wait_queue_wake(&all->streams[STREAM_STDIN].queue, POLLIN | POLLRDNORM | (size ? 0 : POLLHUP));
}

static bool reader_gone(const struct stream *stream)
{
    return stream->all->status.closed & (1U << stream->kind);
}

static void accept_status(struct standard_streams *all, const char *data)
{
    memcpy(&all->status, data, sizeof all->status);
    if (all->status.stop_signal)
        kernel_stop(all->kernel, RUN_SIGNALED, all->status.stop_signal);
    send_change(all);
    if (all->kernel->console)
        console_announce_room(all->kernel->console);
    for (int kind = STREAM_STDOUT; kind < STREAM_COUNT; kind++) {
        struct stream *stream = &all->streams[kind];
        wait_queue_wake(&stream->queue, POLLOUT | POLLWRNORM | (reader_gone(stream) ? POLLERR : 0));
    }
}

static void channel_ready(struct watch *watch, short events)
{
    struct standard_streams *all = CONTAINER_OF(watch, struct standard_streams, watch);
    long size = channel_receive(watch->fd, all->incoming, sizeof all->incoming, NULL, MSG_DONTWAIT);
    if (size == -EAGAIN)
        return;
    if (size <= 0) {
        watch->events = 0;
        kernel_fail(all->kernel, STATUS_FAILED, "the broker has gone");
        return;
    }
    struct stream_cursor cursor = {all->incoming, (size_t)size};
    struct stream_record record;
    for (const char *data; (data = stream_next_record(&cursor, &record));) {
        if (record.kind == STREAM_STDIN)
            accept_input(all, data, record.size);
        else if (record.kind == STREAM_STATUS && record.size == sizeof all->status)
            accept_status(all, data);
        else if (all->kernel->console)
            accept_for_console(all->kernel->console, record, data);
    }
}

/* Asking counts as wanting input. */
static unsigned poll_input(struct file *file)
{
    struct standard_streams *all = stream_of(file)->all;
    if (all->input_start < all->input_end)
        return POLLIN | POLLRDNORM;
    if (all->input_ended)
        return POLLHUP;
    request_input(all);
    return 0;
}

static long read_input(struct file *file, struct io *io, int64_t *position)
{
    struct standard_streams *all = stream_of(file)->all;
    if (!io->remaining)
        return 0;
    while (!poll_input(file))
        TRY(file_wait(file, io, POLLIN));
    long size = TRY(io_give(io, all->input + all->input_start, all->input_end - all->input_start));
    all->input_start += (size_t)size;
    return size;
}

/* How many of the guest's bytes the window has room for. */
static size_t window_room(const struct standard_streams *all)
{
    uint64_t used = all->recorded - all->status.acknowledged + HEADER_BYTES;
    return used < STREAM_WINDOW ? STREAM_WINDOW - used : 0;
}

static unsigned poll_output(struct file *file)
{
    struct stream *stream = stream_of(file);
    if (reader_gone(stream))
        return POLLOUT | POLLWRNORM | POLLERR;
    return window_room(stream->all) >= PIPE_BUF ? POLLOUT | POLLWRNORM : 0;
}

/* Takes up to `size` bytes into the outgoing message, and at least PIPE_BUF of them. */
static long gather(struct stream *stream, struct io *io, size_t size)
{
    struct standard_streams *all = stream->all;
    if (all->pending + HEADER_BYTES + MIN(size, PIPE_BUF) > sizeof all->outgoing)
        streams_flush(all);
    size_t header = all->pending && all->last.kind == stream->kind ? 0 : HEADER_BYTES;
    size_t start = all->pending + header;
    size_t taken = (size_t)TRY(io_take(io, all->outgoing + start, MIN(size, sizeof all->outgoing - start)));

    if (!all->pending)
        timer_start(&all->kernel->loop, &all->flush_timer, deadline_after(FLUSH_DELAY));
    if (header) {
        all->last_offset = all->pending;
        all->last = (struct stream_record){.kind = stream->kind};
    }
    all->last.size += taken;
    memcpy(all->outgoing + all->last_offset, &all->last, HEADER_BYTES);
    all->pending = start + taken;
    all->recorded += header + taken;
    all->written += taken;
    return (long)taken;
}

/* Moves some of a write, or waits and gives 0. */
static long write_step(struct stream *stream, struct io *io)
{
    struct standard_streams *all = stream->all;
    if (reader_gone(stream)) {
        caller_signal(io->caller, SIGPIPE);
        return -EPIPE;
    }
    uint64_t allowed = all->kernel->config.limits.output - all->written;
    size_t room = window_room(all);
    if (allowed && room >= MIN(io->remaining, PIPE_BUF))
        return gather(stream, io, MIN(MIN(room, allowed), io->remaining));

    if (!allowed)
        kernel_stop(all->kernel, RUN_OUTPUT_LIMIT, 0);
    streams_flush(all);
    return file_wait(&stream->file, io, POLLOUT);
}

static long write_output(struct file *file, struct io *io, int64_t *position)
{
    long done = 0;
    while (io->remaining) {
        long step = write_step(stream_of(file), io);
        if (step < 0)
            return done ? done : step;
        done += step;
    }
    return done;
}

static long stream_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    struct stream *stream = stream_of(file);
    if (request != FIONREAD)
        return -ENOTTY;
    int unread = 0;
    if (stream->kind == STREAM_STDIN && poll_input(file))
        unread = (int)(stream->all->input_end - stream->all->input_start);
    return copy_out(caller, argument, &unread, sizeof unread);
}

static int stream_stat(struct file *file, struct stat *stat)
{
    *stat = (struct stat){.st_ino = stream_of(file)->inode,
                          .st_mode = S_IFIFO | 0600,
                          .st_nlink = 1,
                          .st_uid = GUEST_UID,
                          .st_gid = GUEST_GID,
                          .st_blksize = PAGE_BYTES};
    return 0;
}

static void stream_describe(struct file *file, char *text, size_t capacity)
{
    snprintf(text, capacity, "pipe:[%lu]", stream_of(file)->inode);
}

static void stream_release(struct file *file)
{
    streams_flush(stream_of(file)->all);
}

static const struct file_ops input_ops = {
    .read = read_input,
    .poll = poll_input,
    .ioctl = stream_ioctl,
    .stat = stream_stat,
    .describe = stream_describe,
    .release = stream_release,
};

static const struct file_ops output_ops = {
    .write = write_output,
    .poll = poll_output,
    .ioctl = stream_ioctl,
    .stat = stream_stat,
    .describe = stream_describe,
    .release = stream_release,
};

static struct standard_streams *streams_of(struct console *console)
{
    return CONTAINER_OF(console, struct standard_streams, console);
}

static long console_write(struct console *console, int route, struct io *io)
{
    struct stream *stream = &streams_of(console)->streams[route ? route : STREAM_TERMINAL];
    return reader_gone(stream) ? -EIO : write_step(stream, io);
}

static bool console_has_room(struct console *console)
{
    return window_room(streams_of(console)) >= PIPE_BUF;
}

/* A guest whose standard input is something else gets nothing from the keyboard. */
static void console_want_input(struct console *console)
{
    struct standard_streams *all = streams_of(console);
    if (is_terminal(all, STREAM_STDIN))
        request_input(all);
    else
        console_deliver(all->kernel->console, NULL, 0);
}

static void console_changed(struct console *console, const struct terminal_modes *modes, bool discard)
{
    struct standard_streams *all = streams_of(console);
    all->change.modes = *modes;
    all->change.discard |= discard;
    all->change_due = is_terminal(all, STREAM_STDIN);
    send_change(all);
}

static int open_console(struct standard_streams *all, struct file *files[3])
{
    struct kernel *kernel = all->kernel;
    all->console = (struct console){console_write, console_has_room, console_want_input, console_changed};
    TRY(console_create(kernel->fs, &all->console, &kernel->config.console.modes, &kernel->console));
    terminal_resize(kernel->console, kernel->config.console.size);
    for (int kind = STREAM_STDIN; kind <= STREAM_STDERR; kind++)
        if (is_terminal(all, kind))
            TRY(console_open(kernel->console, kind, &files[kind]));
    return 0;
}

struct standard_streams *streams_create(struct kernel *kernel, int channel, struct file *files[3])
{
    struct standard_streams *all = calloc(1, sizeof *all);
    if (!all)
        return NULL;
    all->kernel = kernel;
    all->flush_timer.expired = flush_due;
    all->watch = (struct watch){.fd = channel, .events = POLLIN, .ready = channel_ready};
    loop_watch(&kernel->loop, &all->watch);

    for (int kind = STREAM_STDIN; kind < STREAM_COUNT; kind++) {
        struct stream *stream = &all->streams[kind];
        bool input = kind == STREAM_STDIN;
        file_init(&stream->file, input ? &input_ops : &output_ops, input ? O_RDONLY : O_WRONLY);
        stream->file.queue = &stream->queue;
        stream->all = all;
        stream->kind = kind;
        stream->inode = fs_next_inode_number(kernel->fs);
        if (kind != STREAM_TERMINAL)
            files[kind] = &stream->file;
    }
    if (kernel->config.console.streams && open_console(all, files) < 0) {
        for (int kind = STREAM_STDIN; kind <= STREAM_STDERR; kind++)
            file_put(files[kind]);
        streams_destroy(all);
        return NULL;
    }
    return all;
}

void streams_destroy(struct standard_streams *all)
{
    timer_stop(&all->kernel->loop, &all->flush_timer);
    loop_unwatch(&all->kernel->loop, &all->watch);
    free(all);
}
