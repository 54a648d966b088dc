#include "sentry/read_ahead.h"

#include "fs/paths.h"
#include "platform/answers.h"
#include "sentry/task.h"

/* The first loan of a stream is small, in case it goes unused, and each further one is twice as large. */
enum { STREAK_TO_LEND = 3, FIRST_LOAN = 4 * KIB, MAX_DOUBLINGS = 4 };
_Static_assert(FIRST_LOAN << MAX_DOUBLINGS == LOAN_BYTES, "the largest loan fills the room");

/* A file stays on offer over a few trips, such as for the memory to read it into. */
enum { OFFERS_PER_OPEN = 3, UNREAD_TO_STOP = 8 };

long read_ahead_note(struct task *task, int fd, long result)
{
    struct read_ahead *ahead = &task->kernel->read_ahead;
    if (ahead->open.tid == task->tid && ahead->open.fd == fd)
        ahead->open.unread = 0;
    if (result <= 0 || result > LOAN_BYTES / 2)
        return result;
    uint64_t call = task->kernel->outcome.syscalls;
    bool follows = ahead->read.tid == task->tid && ahead->read.fd == fd && ahead->read.call + 1 == call;
    ahead->read.streak = follows ? MIN(ahead->read.streak + 1, STREAK_TO_LEND + MAX_DOUBLINGS) : 1;
    ahead->read.tid = task->tid;
    ahead->read.fd = fd;
    ahead->read.call = call;
    return result;
}

long read_ahead_note_open(struct task *task, long result)
{
    struct read_ahead *ahead = &task->kernel->read_ahead;
    ahead->open.tid = task->tid;
    ahead->open.fd = (int)result;
    ahead->open.offers = result < 0 ? 0 : OFFERS_PER_OPEN;
    return result;
}

/* A new file's bytes are lent whole or not at all, since most readers ask for all of them at once. */
static size_t worth_of_new_file(struct read_ahead *ahead, const struct loan *loan)
{
    if (loan->position || loan->status->st_size > LOAN_BYTES || ahead->open.unread >= UNREAD_TO_STOP)
        return 0;
    ahead->open.unread++;
    return LOAN_BYTES;
}

/* The descriptor that the task is likely to read next, or -1. */
static int choose(struct task *task, bool *streaming)
{
    struct read_ahead *ahead = &task->kernel->read_ahead;
    *streaming = ahead->read.streak >= STREAK_TO_LEND && ahead->read.tid == task->tid &&
                 ahead->read.call == task->kernel->outcome.syscalls;
    if (*streaming)
        return ahead->read.fd;
    if (ahead->open.tid != task->tid || !ahead->open.offers)
        return -1;
    ahead->open.offers--;
    return ahead->open.fd;
}

/* True if it has resumed the task. */
static bool lend_and_resume(struct task *task, int fd, bool streaming)
{
    struct read_ahead *ahead = &task->kernel->read_ahead;
    struct loan loan = {.fd = fd};
    AUTO_FILE file = fd_get(task->files, fd);
    void *room = file && file->ops->peek ? context_loan_room(task->context) : NULL;
    struct stat status;
    if (room && fs_file_is_plain(file) && !file_stat(file, &status)) {
        loan.status = &status;
        loan.position = file->position;
    }
    if (!room || (!streaming && !loan.status))
        return false;
    size_t capacity = streaming ? (size_t)FIRST_LOAN << (ahead->read.streak - STREAK_TO_LEND)
                                : worth_of_new_file(ahead, &loan);
    loan.late = capacity && !streaming && context_resumes_apart(task->context);
    loan.size = capacity && !loan.late ? file->ops->peek(file, room, capacity) : 0;
    if (!loan.size && !loan.status)
        return false;
    context_lend(task->context, &loan);
    context_resume(task->context);
    if (loan.late) {
        loan.late = false;
        loan.size = file->ops->peek(file, room, capacity);
        context_enlarge_loan(task->context, &loan);
    }
    ahead->task = task;
    ahead->file = TAKE(file);
    ahead->fd = fd;
    ahead->size = loan.size;
    return true;
}

void read_ahead_resume(struct task *task)
{
    bool streaming;
    int fd = choose(task, &streaming);
    if (fd < 0 || !lend_and_resume(task, fd, streaming))
        context_resume(task->context);
}

void read_ahead_end(struct read_ahead *ahead)
{
    struct task *task = TAKE(ahead->task);
    if (!task)
        return;
    struct loan_use use = context_end_loan(task->context, ahead->size);
    if (use.calls) {
        ahead->file->ops->consume(ahead->file, use.bytes);
        ahead->open.unread = 0;
        task->traffic.reads += use.calls;
        task->traffic.bytes_read += use.bytes;
    }
    if (use.closed)
        fd_close(task->files, ahead->fd);
    file_put(TAKE(ahead->file));
}
