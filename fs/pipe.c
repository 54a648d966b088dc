#include "fs/pipe.h"

#include "base/config.h"
#include "fs/pipe_state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

enum { DEFAULT_SLOTS = 16, STAGED_BYTES = DEFAULT_SLOTS * PAGE_BYTES, PIPE_DEVICE = 13 };
enum { READABLE = POLLIN | POLLRDNORM, WRITABLE = POLLOUT | POLLWRNORM };

/* One copy to or from a guest costs far less than one for each page, so pages pass through here. No other
 * task runs during a copy, so one is enough. The extra page is for the end of a packet. */
static char staging[STAGED_BYTES + PAGE_BYTES];

static bool is_full(const struct pipe *pipe)
{
    return pipe->used == pipe->slot_count;
}

static void drop_first_slot(struct pipe *pipe)
{
    struct slot *slot = slot_at(pipe, 0);
    pipe->bytes -= slot->end - slot->start;
    ledger_free(pipe->ledger, slot->page);
    pipe->first = (pipe->first + 1) % pipe->slot_count;
    pipe->used--;
}

long pipe_peek(struct file *end, struct io *io, size_t skip)
{
    const struct pipe *pipe = pipe_of(end);
    long done = 0;
    for (unsigned i = 0; i < pipe->used && io->remaining; i++) {
        const struct slot *slot = slot_at(pipe, i);
        size_t skipped = MIN(skip, slot->end - slot->start);
        skip -= skipped;
        done += TRY(io_give(io, slot->page + slot->start + skipped, slot->end - slot->start - skipped));
    }
    return done;
}

void pipe_discard(struct file *end, size_t size)
{
    struct pipe *pipe = pipe_of(end);
    bool was_full = is_full(pipe);
    while (size && pipe->used) {
        struct slot *slot = slot_at(pipe, 0);
        size_t step = MIN(size, slot->end - slot->start);
        slot->start += step;
        pipe->bytes -= step;
        size -= step;
        if (slot->start == slot->end)
            drop_first_slot(pipe);
    }
    if (was_full && !is_full(pipe))
        wait_queue_wake(&pipe->queue, WRITABLE);
}

/* How many bytes a read of `size` uses up. It stops after a packet, and uses up all of that. */
static size_t measure_read(const struct pipe *pipe, size_t size, bool *packet)
{
    size_t total = 0;
    for (unsigned i = 0; i < pipe->used && total < size && !*packet; i++) {
        const struct slot *slot = slot_at(pipe, i);
        total += slot->end - slot->start;
        *packet = slot->packet;
    }
    return *packet ? total : MIN(total, size);
}

static long drain(struct file *file, struct io *io)
{
    const struct pipe *pipe = pipe_of(file);
    long done = 0;
    for (bool packet = false; pipe->used && io->remaining && !packet;) {
        size_t used = measure_read(pipe, MIN(io->remaining, STAGED_BYTES), &packet);
        struct io gathered = io_local(NULL, staging, MIN(used, io->remaining));
        long size = pipe_peek(file, &gathered, 0);
        long given = io_give(io, staging, (size_t)size);
        if (given < 0)
            return done ? done : given;
        pipe_discard(file, given == size ? used : (size_t)given);
        done += given;
    }
    return done;
}

static long pipe_read(struct file *file, struct io *io, int64_t *position)
{
    const struct pipe *pipe = pipe_of(file);
    while (io->remaining && !pipe->used && pipe->writers)
        TRY(file_wait(file, io, READABLE | POLLHUP));
    return drain(file, io);
}

/* Puts the write's odd bytes into the last page if they all fit, which keeps a small write in one piece. */
static long extend_last_slot(struct pipe *pipe, struct io *io)
{
    size_t size = io->remaining % PAGE_BYTES;
    if (!pipe->used || !size)
        return 0;
    struct slot *slot = slot_at(pipe, pipe->used - 1);
    if (slot->packet || slot->closed || slot->end + size > PAGE_BYTES)
        return 0;
    if (io_take(io, slot->page + slot->end, size) != (long)size)
        return -EFAULT;
    slot->end += size;
    pipe->bytes += size;
    return (long)size;
}

static long append_slots(struct file *file, struct io *io)
{
    struct pipe *pipe = pipe_of(file);
    size_t wanted = MIN(MIN(io->remaining, pipe_room(file)), STAGED_BYTES);
    struct io ahead = *io;
    size_t size = (size_t)TRY(io_take(&ahead, staging, wanted));
    if (size < wanted)
        size = PAGE_DOWN(size);
    size_t done = 0;
    for (char *page; done < size && (page = ledger_alloc_raw(pipe->ledger, PAGE_BYTES));) {
        size_t step = MIN(size - done, PAGE_BYTES);
        memcpy(page, staging + done, step);
        *slot_at(pipe, pipe->used++) =
            (struct slot){.page = page, .end = step, .packet = file->flags & O_DIRECT};
        done += step;
    }
    pipe->bytes += done;
    io_skip(io, done);
    return done ? (long)done : size ? -ENOMEM : -EFAULT;
}

/* Moves some bytes, or waits for the chance to. */
static long write_step(struct file *file, struct io *io, bool first)
{
    struct pipe *pipe = pipe_of(file);
    if (!pipe->readers) {
        if (io->caller)
            caller_signal(io->caller, SIGPIPE);
        return -EPIPE;
    }
    long moved = first ? TRY(extend_last_slot(pipe, io)) : 0;
    if (!moved && is_full(pipe))
        return file_wait(file, io, WRITABLE | POLLERR);
    if (!moved)
        moved = TRY(append_slots(file, io));
    if (!io->remaining || is_full(pipe))
        wait_queue_wake(&pipe->queue, READABLE);
    return moved;
}

static long pipe_write(struct file *file, struct io *io, int64_t *position)
{
    long done = 0;
    for (bool first = true; io->remaining; first = false) {
        long moved = write_step(file, io, first);
        if (moved < 0 && !done)
            return moved;
        if (moved < 0) {
            wait_queue_wake(&pipe_of(file)->queue, READABLE);
            break;
        }
        done += moved;
    }
    return done;
}

static unsigned pipe_poll(struct file *file)
{
    const struct pipe_end *end = CONTAINER_OF(file, struct pipe_end, file);
    const struct pipe *pipe = end->pipe;
    unsigned events = 0;
    if (file_readable(file)) {
        events |= pipe->used ? READABLE : 0;
        events |= !pipe->writers && pipe->writers_seen != end->writers_before ? POLLHUP : 0;
    }
    if (file_writable(file))
        events |= (is_full(pipe) ? 0 : WRITABLE) | (pipe->readers ? 0 : POLLERR);
    return events;
}

static long pipe_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    int bytes = (int)pipe_of(file)->bytes;
    return request == FIONREAD ? copy_out(caller, argument, &bytes, sizeof bytes) : -ENOTTY;
}

static int pipe_stat(struct file *file, struct stat *stat)
{
    const struct pipe *pipe = pipe_of(file);
    if (pipe->fifo)
        return pipe->fifo->stat(file, stat);
    *stat = (struct stat){
        .st_dev = PIPE_DEVICE,
        .st_ino = pipe->inode,
        .st_mode = S_IFIFO | S_IRUSR | S_IWUSR,
        .st_nlink = 1,
        .st_uid = GUEST_UID,
        .st_gid = GUEST_GID,
        .st_blksize = PAGE_BYTES,
        .st_atim = pipe->created,
        .st_mtim = pipe->created,
        .st_ctim = pipe->created,
    };
    return 0;
}

static void pipe_describe(struct file *file, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "pipe:[%" PRIu64 "]", pipe_of(file)->inode);
}

void pipe_free_if_unused(struct pipe *pipe)
{
    if (pipe->ends)
        return;
    while (pipe->used)
        drop_first_slot(pipe);
    if (pipe->fifo)
        pipe->fifo->pipe = NULL;
    ledger_free(pipe->ledger, pipe->slots);
    ledger_free(pipe->ledger, pipe);
}

static void pipe_release(struct file *file)
{
    struct pipe *pipe = pipe_of(file);
    pipe->ends--;
    pipe->readers -= file_readable(file);
    pipe->writers -= file_writable(file);
    ledger_free(pipe->ledger, CONTAINER_OF(file, struct pipe_end, file));
    if (!pipe->readers != !pipe->writers)
        wait_queue_wake(&pipe->queue, ALL_EVENTS);
    pipe_free_if_unused(pipe);
}

static const struct file_ops pipe_ops = {
    .kind = &pipe_end_kind,
    .read = pipe_read,
    .write = pipe_write,
    .ioctl = pipe_ioctl,
    .stat = pipe_stat,
    .poll = pipe_poll,
    .describe = pipe_describe,
    .release = pipe_release,
};

bool file_is_pipe(const struct file *file)
{
    return file->ops == &pipe_ops;
}

struct pipe *pipe_allocate(struct ledger *ledger)
{
    struct pipe *pipe = ledger_alloc(ledger, sizeof *pipe);
    if (!pipe)
        return NULL;
    *pipe = (struct pipe){.ledger = ledger, .slot_count = DEFAULT_SLOTS};
    pipe->slots = ledger_alloc(ledger, DEFAULT_SLOTS * sizeof *pipe->slots);
    if (!pipe->slots)
        pipe_free_if_unused(TAKE(pipe));
    return pipe;
}

int pipe_open_end(struct pipe *pipe, int flags, struct file **file)
{
    bool valid = (flags & O_ACCMODE) != O_ACCMODE;
    struct pipe_end *end = valid ? ledger_alloc(pipe->ledger, sizeof *end) : NULL;
    if (!end) {
        pipe_free_if_unused(pipe);
        return valid ? -ENOMEM : -EINVAL;
    }
    *file = &end->file;
    file_init(*file, &pipe_ops, flags);
    end->file.queue = &pipe->queue;
    end->pipe = pipe;
    end->writers_before = pipe->fifo && !pipe->writers ? pipe->writers_seen : 0;
    pipe->ends++;
    pipe->readers += file_readable(*file);
    pipe->readers_seen += file_readable(*file);
    pipe->writers += file_writable(*file);
    pipe->writers_seen += file_writable(*file);
    return 0;
}

int pipe_create(struct ledger *ledger, uint64_t inode, int flags, struct file *ends[2])
{
    struct pipe *pipe = pipe_allocate(ledger);
    if (!pipe)
        return -ENOMEM;
    pipe->inode = inode;
    pipe->created = to_timespec(clock_read(CLOCK_REALTIME));
    AUTO_FILE reader = NULL;
    TRY(pipe_open_end(pipe, O_RDONLY | (flags & O_NONBLOCK), &reader));
    TRY(pipe_open_end(pipe, O_WRONLY | (flags & (O_NONBLOCK | O_DIRECT)), &ends[1]));
    ends[0] = TAKE(reader);
    return 0;
}

void pipe_close_last_slot(struct file *end)
{
    struct pipe *pipe = pipe_of(end);
    if (pipe->used)
        slot_at(pipe, pipe->used - 1)->closed = true;
}

bool pipe_last_slot_closed(struct file *end)
{
    const struct pipe *pipe = pipe_of(end);
    return pipe->used && slot_at(pipe, pipe->used - 1)->closed;
}

bool pipe_has_writers(struct file *end)
{
    return pipe_of(end)->writers;
}

int pipe_reopen(struct file *end, int flags, struct file **file)
{
    return pipe_open_end(pipe_of(end), flags, file);
}

/* A partner that opens and closes again before the caller runs still counts. */
static int wait_for_partner(struct pipe *pipe, struct caller *caller, const uint64_t *seen)
{
    for (uint64_t before = *seen; *seen == before;) {
        int result = wait_queue_block(&pipe->queue, caller, ALL_EVENTS, NEVER);
        if (result < 0 && *seen == before)
            return result;
    }
    return 0;
}

int pipe_open_fifo(struct ledger *ledger, struct fifo *fifo, struct caller *caller, int flags,
                   struct file **file)
{
    bool nonblocking = flags & O_NONBLOCK;
    if ((flags & O_ACCMODE) == O_WRONLY && nonblocking && !(fifo->pipe && fifo->pipe->readers))
        return -ENXIO;
    struct pipe *pipe = fifo->pipe ? fifo->pipe : pipe_allocate(ledger);
    if (!pipe)
        return -ENOMEM;
    pipe->fifo = fifo;
    fifo->pipe = pipe;

    AUTO_FILE end = NULL;
    TRY(pipe_open_end(pipe, flags, &end));
    /* No poll or epoll waits for this bit on a pipe, so only the opens wake. */
    wait_queue_wake(&pipe->queue, POLLNVAL);
    if (!pipe->readers)
        TRY(wait_for_partner(pipe, caller, &pipe->readers_seen));
    else if (!pipe->writers && !nonblocking)
        TRY(wait_for_partner(pipe, caller, &pipe->writers_seen));
    *file = TAKE(end);
    return 0;
}

long pipe_capacity(struct file *end)
{
    return (long)(pipe_of(end)->slot_count * PAGE_BYTES);
}

size_t pipe_room(struct file *end)
{
    const struct pipe *pipe = pipe_of(end);
    return (pipe->slot_count - pipe->used) * PAGE_BYTES;
}

int pipe_set_capacity(struct pipe *pipe, uint64_t bytes)
{
    if (bytes > 2 * GIB)
        return -EINVAL;
    if (bytes > PIPE_MAX_CAPACITY)
        return -EPERM;
    unsigned count = 1;
    while (count * PAGE_BYTES < bytes)
        count *= 2;
    if (count < pipe->used)
        return -EBUSY;
    struct slot *slots = ledger_alloc(pipe->ledger, count * sizeof *slots);
    if (!slots)
        return -ENOMEM;
    for (unsigned i = 0; i < pipe->used; i++)
        slots[i] = *slot_at(pipe, i);
    ledger_free(pipe->ledger, pipe->slots);
    pipe->slots = slots;
    pipe->slot_count = count;
    pipe->first = 0;
    if (!is_full(pipe))
        wait_queue_wake(&pipe->queue, WRITABLE);
    return 0;
}

long pipe_resize(struct file *end, uint64_t bytes)
{
    TRY(pipe_set_capacity(pipe_of(end), bytes));
    return pipe_capacity(end);
}
