#include "sentry/file_owner.h"

#include "sentry/signal/signal.h"

#include <poll.h>

static int send_to_target(const struct file_owner *owner, const siginfo_t *info)
{
    int id = owner->target.pid;
    if (owner->target.type == F_OWNER_TID) {
        struct task *task = task_find(owner->kernel, id);
        return task ? signal_send_task(task, info) : 0;
    }
    int result = 0;
    TREE_FOR_EACH(process, &owner->kernel->processes, struct process, node)
        if ((owner->target.type == F_OWNER_PID ? process->pid : process->group) == id &&
            signal_send_process(process, info) < 0)
            result = -EAGAIN;
    return result;
}

static void file_changed(struct waiter *waiter, unsigned events)
{
    const struct file_owner *owner = CONTAINER_OF(waiter, struct file_owner, waiter);
    if (!owner->target.pid)
        return;
    siginfo_t info = {.si_signo = owner->signal, .si_code = events & POLLIN ? POLL_IN : POLL_OUT};
    info.si_band = events & POLLIN ? POLLIN | POLLRDNORM : POLLOUT | POLLWRNORM | POLLWRBAND;
    info.si_fd = owner->fd;
    /* A full real-time queue falls back to SIGIO. */
    if (!owner->signal || send_to_target(owner, &info) < 0)
        send_to_target(owner, &(siginfo_t){.si_signo = SIGIO, .si_code = SI_KERNEL});
}

/* A socket announces urgent data with POLLPRI alone. */
static void socket_changed(struct waiter *waiter, unsigned events)
{
    const struct file_owner *owner = CONTAINER_OF(waiter, struct file_owner, urgent_waiter);
    if (owner->target.pid && events == POLLPRI)
        send_to_target(owner, &(siginfo_t){.si_signo = SIGURG, .si_code = SI_KERNEL});
}

static void file_closed(struct file_watcher *watcher)
{
    struct file_owner *owner = CONTAINER_OF(watcher, struct file_owner, watcher);
    wait_queue_remove(&owner->waiter);
    wait_queue_remove(&owner->urgent_waiter);
    list_remove(&owner->link);
    ledger_free(&owner->kernel->ledger, owner);
}

struct file_owner *file_owner_find(struct file *file)
{
    struct file_watcher *first = LIST_FIRST_OF(&file->watchers, struct file_watcher, link);
    return first && first->closed == file_closed ? CONTAINER_OF(first, struct file_owner, watcher) : NULL;
}

struct file_owner *file_owner_make(struct kernel *kernel, struct file *file)
{
    struct file_owner *owner = file_owner_find(file);
    if (owner)
        return owner;
    owner = ledger_alloc(&kernel->ledger, sizeof *owner);
    if (!owner)
        return NULL;
    *owner = (struct file_owner){
        .kernel = kernel, .file = file, .watcher.closed = file_closed, .waiter.woken = file_changed};
    owner->urgent_waiter = (struct waiter){.events = ALL_EVENTS, .woken = socket_changed};
    if (file->queue && file_type(file) == S_IFSOCK)
        wait_queue_add(file->queue, &owner->urgent_waiter);
    list_append(&kernel->file_owners, &owner->link);
    /* Every other watcher is appended, so this one stays first. */
    list_prepend(&file->watchers, &owner->watcher.link);
    return owner;
}

bool file_owner_exists(struct kernel *kernel, struct f_owner_ex target)
{
    if (target.type == F_OWNER_TID)
        return task_find(kernel, target.pid);
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if ((target.type == F_OWNER_PID ? process->pid : process->group) == target.pid)
            return true;
    return false;
}

int file_set_async(struct kernel *kernel, struct file *file, int fd, bool async)
{
    if (async == !!(file->flags & O_ASYNC))
        return 0;
    if (!file->queue || !file_type(file))
        return -ENOTTY;
    struct file_owner *owner = file_owner_make(kernel, file);
    if (!owner)
        return -ENOMEM;
    file->flags ^= O_ASYNC;
    owner->fd = fd;
    owner->waiter.events = (file_readable(file) ? POLLIN : 0) | (file_writable(file) ? POLLOUT : 0);
    wait_queue_remove(&owner->waiter);
    if (async)
        wait_queue_add(file->queue, &owner->waiter);
    return 0;
}
