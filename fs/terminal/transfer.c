/* Reading, writing and polling, at both ends. */
#include "fs/terminal/state.h"

#include <signal.h>

#define DECISECOND (100 * MILLISECOND)

enum { WRITE_STEP = 256 };

void terminal_wake_readers(struct terminal *terminal)
{
    if (input_ready(terminal))
        wait_queue_wake(&terminal->slave_queue, READABLE);
    if (output_ready(terminal))
        wait_queue_wake(&terminal->master_queue, READABLE);
}

void console_announce_room(struct terminal *terminal)
{
    wait_queue_wake(&terminal->slave_queue, WRITABLE);
}

static bool master_has_room(const struct terminal *terminal)
{
    return !terminal->master_stopped && input_has_room(terminal);
}

static bool slave_has_room(const struct terminal *terminal)
{
    if (terminal->stopped)
        return false;
    return terminal->console ? terminal->console->has_room(terminal->console)
                             : terminal->output.count < WRITE_LIMIT;
}

unsigned master_poll(struct file *file)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    return (output_ready(terminal) ? READABLE : 0) | (terminal->packet_status ? READABLE | POLLPRI : 0) |
           (master_has_room(terminal) ? WRITABLE : 0) | (terminal->deserted ? POLLHUP : 0);
}

static bool has_enough(const struct terminal *terminal)
{
    const uint8_t *keys = terminal->modes.keys;
    return input_ready(terminal) >= (is_canonical(terminal) || keys[VTIME] ? 1U : MAX(keys[VMIN], 1U));
}

void slave_want_input(struct file *file)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (terminal->console && !has_enough(terminal) && !terminal->input_ended)
        terminal->console->want_input(terminal->console);
}

unsigned slave_poll(struct file *file)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (terminal->hung_up)
        return READABLE | WRITABLE | POLLERR | POLLHUP;
    bool readable = has_enough(terminal) || terminal->input_ended;
    return (readable ? READABLE : 0) | (slave_has_room(terminal) ? WRITABLE : 0);
}

static long give_output(struct terminal *terminal, struct io *io)
{
    uint8_t chunk[LINE_LIMIT];
    size_t size = MIN(output_ready(terminal), sizeof chunk);
    for (size_t i = 0; i < size; i++)
        chunk[i] = terminal->output.bytes[(terminal->output.start + i) % QUEUE_SIZE];
    long given = TRY(io_give(io, chunk, size));
    terminal->output.start += (size_t)given;
    terminal->output.count -= (size_t)given;
    wait_queue_wake(&terminal->slave_queue, WRITABLE);
    return given;
}

long master_read(struct file *file, struct io *io, int64_t *position)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (!io->remaining)
        return 0;
    while (!(master_poll(file) & POLLIN))
        TRY(terminal->deserted ? -EIO : file_wait(file, io, POLLIN | POLLHUP));
    if (!terminal->packet_mode)
        return give_output(terminal, io);
    uint8_t status = terminal->packet_status;
    TRY(io_give(io, &status, 1));
    terminal->packet_status = 0;
    return status ? 1 : 1 + TRY(give_output(terminal, io));
}

/* Gives at most one line. An EOF that ends it is used up with its last byte. */
static long give_input(struct terminal *terminal, struct io *io)
{
    uint8_t chunk[LINE_LIMIT + 1];
    size_t ready = input_ready(terminal);
    size_t limit = MIN(MIN(ready, io->remaining), LINE_LIMIT + (size_t)is_canonical(terminal));
    size_t size = 0;
    for (uint16_t entry = 0; size < limit && !(entry & ENDS_LINE) && !(*input_at(terminal, size) & IS_EOF);
         size++) {
        entry = *input_at(terminal, size);
        chunk[size] = (uint8_t)entry;
    }
    size_t given = size ? (size_t)TRY(io_give(io, chunk, size)) : 0;
    bool line_over = given && *input_at(terminal, given - 1) & ENDS_LINE;
    size_t used = given + (!line_over && given < ready && *input_at(terminal, given) & IS_EOF);
    terminal->input.start += used;
    terminal->input.count -= used;
    terminal->input.finished -= MIN(used, terminal->input.finished);
    wait_queue_wake(&terminal->master_queue, WRITABLE);
    return (long)given;
}

/* -ETIMEDOUT if the read is to end with what it has. A deadline of 0 means not to wait. */
static int await_input(struct terminal *terminal, const struct io *io, nanoseconds deadline)
{
    while (!input_ready(terminal)) {
        if (terminal->hung_up)
            return -EIO;
        if (terminal->console && !terminal->input_ended)
            terminal->console->want_input(terminal->console);
        if (input_ready(terminal))
            break;
        if (terminal->input_ended || !deadline) {
            terminal->input_ended = false;
            return -ETIMEDOUT;
        }
        TRY(io->nonblocking ? -EAGAIN
                            : wait_queue_block(&terminal->slave_queue, io->caller, POLLIN, deadline));
    }
    return 0;
}

long slave_read(struct file *file, struct io *io, int64_t *position)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (terminal->hung_up)
        return 0;
    TRY(jobs_check(terminal, io->caller, SIGTTIN));

    /* VTIME bounds the whole read if VMIN is 0, and otherwise each gap after the first byte. */
    bool raw = !has_local(terminal, ICANON);
    long minimum = raw ? terminal->modes.keys[VMIN] : 0;
    nanoseconds patience = raw ? terminal->modes.keys[VTIME] * DECISECOND : 0;
    nanoseconds deadline = !raw || minimum ? NEVER : patience ? deadline_after(patience) : 0;
    if (io->earlier && patience)
        deadline = deadline_after(patience);
    long done = 0;
    while (io->remaining) {
        long step = await_input(terminal, io, deadline);
        if (!step)
            step = give_input(terminal, io);
        if (step < 0)
            return done || step == -ETIMEDOUT ? done : step;
        done += step;
        if (done + (long)io->earlier >= minimum)
            break;
        deadline = patience ? deadline_after(patience) : NEVER;
    }
    return done;
}

/* Moves some of a write, or waits and gives 0. */
static long write_step(struct terminal_file *end, struct io *io)
{
    struct terminal *terminal = end->terminal;
    bool (*has_room)(const struct terminal *) = end->master ? master_has_room : slave_has_room;
    if (terminal->hung_up)
        return -EIO;
    if (terminal->console && !terminal->stopped)
        return terminal->console->write(terminal->console, end->route, io);
    if (!has_room(terminal))
        return terminal->deserted && !io->nonblocking ? -EIO : file_wait(&end->file, io, POLLOUT | POLLHUP);

    uint8_t chunk[WRITE_STEP];
    struct io ahead = *io;
    long size = TRY(io_take(&ahead, chunk, sizeof chunk)), used = 0;
    while (used < size && has_room(terminal))
        (end->master ? input_receive : output_put)(terminal, chunk[used++]);
    io_skip(io, (size_t)used);
    terminal_wake_readers(terminal);
    return used;
}

static long write_all(struct file *file, struct io *io)
{
    long done = 0;
    while (io->remaining) {
        long step = write_step(terminal_file_of(file), io);
        if (step < 0)
            return done ? done : step;
        done += step;
        /* A splice that may not block counts on no other task running. */
        if (io->remaining && !(io->local && io->nonblocking) && caller_yield(io->caller) < 0)
            break;
    }
    return done;
}

long master_write(struct file *file, struct io *io, int64_t *position)
{
    return write_all(file, io);
}

long slave_write(struct file *file, struct io *io, int64_t *position)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (terminal->hung_up)
        return -EIO;
    if (has_local(terminal, TOSTOP))
        TRY(jobs_check(terminal, io->caller, SIGTTOU));
    return write_all(file, io);
}
