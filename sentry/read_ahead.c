#include "sentry/read_ahead.h"

#include "sentry/task.h"

/* The first loan is small, in case it goes unused, and each further one is twice as large. */
enum { STREAK_TO_LEND = 3, FIRST_LOAN = 4 * KIB, MAX_DOUBLINGS = 4 };
_Static_assert(FIRST_LOAN << MAX_DOUBLINGS == LOAN_BYTES, "the largest loan fills the room");

long read_ahead_note(struct task *task, int fd, long result)
{
    if (result <= 0 || result > LOAN_BYTES / 2)
        return result;
    struct read_ahead *ahead = &task->kernel->read_ahead;
    uint64_t call = task->kernel->outcome.syscalls;
    bool follows = ahead->tid == task->tid && ahead->fd == fd && ahead->call + 1 == call;
    unsigned streak = follows ? MIN(ahead->streak + 1, STREAK_TO_LEND + MAX_DOUBLINGS) : 1;
    *ahead = (struct read_ahead){.tid = task->tid, .fd = fd, .call = call, .streak = streak};
    return result;
}

void read_ahead_offer(struct task *task)
{
    struct read_ahead *ahead = &task->kernel->read_ahead;
    if (ahead->streak < STREAK_TO_LEND || ahead->tid != task->tid ||
        ahead->call != task->kernel->outcome.syscalls)
        return;
    AUTO_FILE file = fd_get(task->files, ahead->fd);
    void *room = file && file->ops->peek ? context_loan_room(task->context) : NULL;
    ahead->size = room ? file->ops->peek(file, room, FIRST_LOAN << (ahead->streak - STREAK_TO_LEND)) : 0;
    if (!ahead->size)
        return;
    context_lend(task->context, ahead->fd, ahead->size);
    ahead->task = task;
    ahead->file = file_get(file);
}

void read_ahead_end(struct read_ahead *ahead)
{
    struct task *task = TAKE(ahead->task);
    if (!task)
        return;
    struct loan_use use = context_end_loan(task->context, ahead->size);
    ahead->file->ops->consume(ahead->file, use.bytes);
    task->traffic.reads += use.calls;
    task->traffic.bytes_read += use.bytes;
    file_put(TAKE(ahead->file));
}
