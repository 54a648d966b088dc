#include "sentry/jobs/streams/state.h"

#include <stdlib.h>

struct standard_streams *streams_allocate(struct kernel *kernel)
{
    struct standard_streams *all = ledger_alloc(&kernel->ledger, sizeof *all);
    if (!all)
        return NULL;
    all->refs = REFCOUNT_ONE;
    all->kernel = kernel;
    all->ended = all->input_ended = true;
    all->console = console_operations;
    link_init(all);
    return all;
}

int streams_give(struct standard_streams *all, struct job *job)
{
    refcount_get(&all->refs);
    all->job = job;
    job->streams = all;
    all->outgoing = malloc(STREAM_WINDOW);
    all->input = malloc(STREAM_MESSAGE_MAX);
    if (!all->outgoing || !all->input)
        return -ENOMEM;
    all->ended = all->input_ended = false;
    return 0;
}

void streams_put(struct standard_streams *all)
{
    if (refcount_put(&all->refs))
        ledger_free(&all->kernel->ledger, all);
}

int streams_create(struct job *job, struct file *files[3])
{
    struct standard_streams *all = streams_allocate(job->kernel);
    if (!all)
        return -ENOMEM;
    int error = streams_give(all, job);
    streams_put(all);
    TRY(error);
    uint32_t flags = job->config.flags;
    all->allowed = job->config.limits.output;
    all->input_wanted = flags & (JOB_EAGER_INPUT | JOB_PTY) && !(flags & JOB_NO_INPUT);
    if (flags & JOB_PTY)
        return pty_start(all, files);

    all->input_ended = flags & JOB_NO_INPUT;
    all->on_console = job->config.console.streams & (all->input_ended ? ~(1U << STREAM_STDIN) : ~0U);
    if (all->on_console)
        TRY(console_start(all, files));
    for (int kind = STREAM_STDIN; kind <= STREAM_STDERR; kind++) {
        all->inodes[kind] = fs_next_inode_number(job->kernel->fs);
        files[kind] = files[kind] ?: stream_open(all, kind);
        if (!files[kind])
            return -ENOMEM;
    }
    return 0;
}

/* The terminal outside is still there, so what is left of the job gets no SIGHUP from a console. */
void streams_end(struct standard_streams *all)
{
    if (all->ended)
        return;
    streams_dismiss_resting(all);
    if (all->master)
        pty_drain(all);
    else if (all->terminal)
        terminal_leave_session(all->terminal);
    all->ended = all->input_ended = true;
    all->input_wanted = all->change_due = all->changed = false;
    all->input_start = all->input_end = 0;
    all->status.closed = 0;
    free(TAKE(all->input));
    wait_queue_wake(&all->queues[STREAM_STDIN], POLLIN | POLLRDNORM | POLLHUP);
    if (all->terminal && !all->master)
        console_deliver(all->terminal, NULL, 0);
    link_announce_room(all);
}

void streams_drop_backlog(struct standard_streams *all)
{
    streams_detach(all);
    streams_end(all);
    backlog_remove(all, all->pending);
    free(TAKE(all->outgoing));
}

void streams_close(struct standard_streams *all)
{
    streams_drop_backlog(all);
    free(TAKE(all->input));
    if (all->master) {
        wait_queue_remove(&all->master_waiter);
        file_put(TAKE(all->master));
    } else if (all->terminal) {
        console_close(all->terminal);
    }
    timer_stop(&all->kernel->loop, &all->pump_timer);
    all->terminal = NULL;
    all->job = NULL;
    streams_put(all);
}

struct terminal *streams_terminal(const struct standard_streams *all)
{
    return all->terminal;
}

uint64_t streams_dropped(const struct standard_streams *all)
{
    return all->dropped;
}

bool streams_input_ended(const struct standard_streams *all)
{
    return all->input_ended;
}

uint64_t streams_inputs_taken(const struct standard_streams *all)
{
    return all->inputs_taken;
}
