/* A job's terminal: a console that stands for the client's, or a pty whose master the job holds. */
#include "sentry/jobs/streams/state.h"
#include "sentry/jobs/visit.h"

#include <fcntl.h>

/* The window keeps this much free for what is still in the pty when the command ends. */
enum { PTY_HEADROOM = 2 * TERMINAL_QUEUE_BYTES };

static struct standard_streams *streams_of(struct console *console)
{
    return CONTAINER_OF(console, struct standard_streams, console);
}

static long console_write(struct console *console, int route, struct io *io)
{
    enum stream_record_kind kind = route ? (enum stream_record_kind)route : STREAM_TERMINAL;
    return reader_gone(streams_of(console), kind) ? -EIO : stream_write_step(streams_of(console), kind, io);
}

static bool console_has_room(struct console *console)
{
    return backlog_room(streams_of(console)) >= PIPE_BUF;
}

static bool has_keyboard(const struct standard_streams *all)
{
    return all->on_console & 1U << STREAM_STDIN && !all->ended;
}

/* A guest whose standard input is something else gets nothing from the keyboard. */
static void console_want_input(struct console *console)
{
    struct standard_streams *all = streams_of(console);
    if (has_keyboard(all))
        link_want_input(all);
    else
        console_deliver(all->terminal, NULL, 0);
}

static void console_changed(struct console *console, const struct terminal_modes *modes, bool discard)
{
    struct standard_streams *all = streams_of(console);
    all->change.modes = *modes;
    all->change.discard |= discard;
    all->change_due = all->changed = has_keyboard(all);
    if (all->change_due)
        streams_flush(all);
}

const struct console console_operations = {console_write, console_has_room, console_want_input,
                                           console_changed};

int console_start(struct standard_streams *all, struct file *files[3])
{
    const struct console_setup *setup = &all->job->config.console;
    TRY(console_create(all->kernel->fs, &all->console, &setup->modes, &all->terminal));
    terminal_resize(all->terminal, setup->size);
    for (int kind = STREAM_STDIN; kind <= STREAM_STDERR; kind++)
        if (all->on_console & 1U << kind)
            TRY(console_open(all->terminal, kind, &files[kind]));
    return 0;
}

static void pass_output(struct standard_streams *all, size_t headroom)
{
    char chunk[PIPE_BUF];
    while (backlog_room(all) >= headroom + sizeof chunk + HEADER_BYTES) {
        struct io io = io_local(NULL, chunk, sizeof chunk);
        long size = file_read(all->master, &io, NULL);
        if (size <= 0)
            return;
        if (all->ended || reader_gone(all, STREAM_STDOUT))
            continue;
        io = io_local(NULL, chunk, (size_t)size);
        if (all->allowed)
            backlog_take(all, STREAM_STDOUT, &io, MIN(io.remaining, all->allowed));
        if (io.remaining)
            job_stop(all->job, RUN_OUTPUT_LIMIT, 0);
    }
}

static void pass_input(struct standard_streams *all)
{
    if (all->input_start == all->input_end)
        return;
    struct io io = io_local(NULL, all->input + all->input_start, all->input_end - all->input_start);
    long size = file_write(all->master, &io, NULL);
    all->input_start += (size_t)MAX(size, 0);
    all->input_wanted = all->input_start == all->input_end;
}

static void pump(struct timer *timer)
{
    struct standard_streams *all = CONTAINER_OF(timer, struct standard_streams, pump_timer);
    pass_input(all);
    pass_output(all, PTY_HEADROOM);
    streams_flush(all);
}

void pty_pump_soon(struct standard_streams *all)
{
    if (timer_deadline(&all->pump_timer) == NEVER)
        timer_start(&all->kernel->loop, &all->pump_timer, monotonic_now());
}

void pty_drain(struct standard_streams *all)
{
    pass_output(all, 0);
}

static void master_ready(struct waiter *waiter, unsigned events)
{
    pty_pump_soon(CONTAINER_OF(waiter, struct standard_streams, master_waiter));
}

void pty_hold(struct standard_streams *all, struct file *master)
{
    all->master = master;
    all->terminal = terminal_of_master(master);
    all->pump_timer.expired = pump;
    all->master_waiter = (struct waiter){.events = POLLIN | POLLOUT, .woken = master_ready};
    wait_queue_add(master->queue, &all->master_waiter);
}

int pty_start(struct standard_streams *all, struct file *files[3])
{
    struct file *master = NULL;
    struct path_request request = visit_path(all->job->visit, NULL, "/dev/ptmx");
    TRY(fs_open(&request, O_RDWR | O_NOCTTY | O_NONBLOCK, 0, &master));
    if (!terminal_of_master(master)) {
        file_put(master);
        return -ENOTTY;
    }
    pty_hold(all, master);
    terminal_resize(all->terminal, all->job->config.console.size);
    TRY(terminal_open_slave(all->terminal, &files[STREAM_STDIN]));
    files[STREAM_STDOUT] = file_get(files[STREAM_STDIN]);
    files[STREAM_STDERR] = file_get(files[STREAM_STDIN]);
    return 0;
}
