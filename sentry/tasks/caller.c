#include "sentry/tasks/caller.h"

#include "sentry/memory/memory.h"
#include "sentry/signal/signal.h"
#include "sentry/tasks/scheduler.h"

#include <sys/mman.h>

/* Most strings are short, and reading less from outside is cheaper. */
enum { STRING_STEP = 256 };

static size_t read_direct(struct task *task, void *to, guest_addr from, size_t size)
{
    size = memory_accessible(task->memory, from, size, PROT_READ, NULL);
    if (!size)
        return 0;
    context_flush_writes(task->context);
    return space_read(task->memory->space, to, from, size);
}

static size_t write_direct(struct task *task, guest_addr to, const void *from, size_t size)
{
    context_settle(task->context);
    return size ? space_write(task->memory->space, to, from, size) : 0;
}

int task_read_now(struct task *task, void *to, guest_addr from, size_t size)
{
    return read_direct(task, to, from, size) == size ? 0 : -EFAULT;
}

int task_write_now(struct task *task, guest_addr to, const void *from, size_t size)
{
    if (memory_accessible(task->memory, to, size, PROT_WRITE, NULL) < size)
        return -EFAULT;
    return write_direct(task, to, from, size) == size ? 0 : -EFAULT;
}

/* A prefetch needs no check against the map: the guest's own thread read those bytes. */
static size_t read_memory(struct caller *caller, void *to, guest_addr from, size_t size)
{
    struct task *task = task_of(caller);
    size_t done = 0;
    const void *prefetched = size ? context_prefetched(task->context, from, &done) : NULL;
    done = MIN(done, size);
    if (prefetched)
        memcpy(to, prefetched, done);
    return done == size ? done : done + read_direct(task, (char *)to + done, from + done, size - done);
}

static size_t write_memory(struct caller *caller, guest_addr to, const void *from, size_t size)
{
    struct task *task = task_of(caller);
    bool plain;
    size = memory_accessible(task->memory, to, size, PROT_WRITE, &plain);
    if (!size || (plain && context_defer_write(task->context, to, from, size)))
        return size;
    return write_direct(task, to, from, size);
}

static size_t fill_memory(struct caller *caller, guest_addr to, int pipe, size_t size)
{
    struct task *task = task_of(caller);
    size = memory_accessible(task->memory, to, size, PROT_WRITE, NULL);
    context_settle(task->context);
    return size ? space_fill(task->memory->space, to, pipe, size) : 0;
}

static long read_string(struct caller *caller, char *to, guest_addr from, size_t capacity)
{
    size_t step = STRING_STEP;
    context_prefetched(task_of(caller)->context, from, &step);
    for (size_t done = 0; done < capacity; step = PAGE_BYTES) {
        size_t got = read_memory(caller, to + done, from + done, MIN(step, capacity - done));
        if (!got)
            return -EFAULT;
        const char *end = memchr(to + done, 0, got);
        if (end)
            return end - to;
        done += got;
    }
    return -ENAMETOOLONG;
}

static int block(struct caller *caller, nanoseconds deadline)
{
    struct task *task = task_of(caller);
    if (task->dying || signal_pending(task))
        return -ERESTARTSYS;
    deadline = call_note_wait(task, deadline);
    if (deadline != NEVER && deadline <= monotonic_now())
        return -ETIMEDOUT;
    return task_rest(task, task->context && task->syscall >= 0 ? REST_IN_CALL : NOT_AT_REST, deadline);
}

static void wake(struct caller *caller)
{
    scheduler_wake(task_of(caller));
}

static int yield(struct caller *caller)
{
    struct task *task = task_of(caller);
    scheduler_yield(task);
    return task->dying ? -EINTR : 0;
}

static void send_signal(struct caller *caller, int number)
{
    siginfo_t info;
    signal_info_from(task_of(caller), &info, number, SI_USER);
    signal_send_task(task_of(caller), &info);
}

const struct caller_ops task_caller_ops = {read_memory, write_memory, read_string, block,
                                           wake,        yield,        send_signal, fill_memory};
