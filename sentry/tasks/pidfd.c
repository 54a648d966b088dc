#include "sentry/tasks/pidfd.h"

#include "fs/anonymous.h"

#include <fcntl.h>
#include <poll.h>

struct pidfd {
    struct file file;
    struct ledger *ledger;
    struct process *process;
    struct list link;
    struct wait_queue queue;
};

static struct pidfd *pidfd_of(struct file *file)
{
    return CONTAINER_OF(file, struct pidfd, file);
}

static unsigned pidfd_poll(struct file *file)
{
    const struct process *process = pidfd_of(file)->process;
    if (!process)
        return POLLIN | POLLRDNORM | POLLHUP;
    return process->zombie ? POLLIN | POLLRDNORM : 0;
}

static void pidfd_describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("[pidfd]", text, capacity);
}

static void pidfd_release(struct file *file)
{
    struct pidfd *pidfd = pidfd_of(file);
    list_remove(&pidfd->link);
    ledger_free(pidfd->ledger, pidfd);
}

static const struct file_ops pidfd_ops = {
    .stat = anonymous_stat, .poll = pidfd_poll, .describe = pidfd_describe, .release = pidfd_release};

int pidfd_create(struct process *process, int flags, struct file **file)
{
    struct pidfd *pidfd = ledger_alloc(&process->kernel->ledger, sizeof *pidfd);
    if (!pidfd)
        return -ENOMEM;
    file_init(&pidfd->file, &pidfd_ops, O_RDWR | flags);
    pidfd->file.queue = &pidfd->queue;
    pidfd->ledger = &process->kernel->ledger;
    pidfd->process = process;
    list_append(&process->pidfds, &pidfd->link);
    *file = &pidfd->file;
    return 0;
}

int pidfd_process(struct file *file, struct process **process)
{
    if (!file || file->ops != &pidfd_ops)
        return -EBADF;
    *process = pidfd_of(file)->process;
    return 0;
}

void pidfds_announce(struct process *process)
{
    LIST_FOR_EACH(pidfd, &process->pidfds, struct pidfd, link)
        wait_queue_wake(&pidfd->queue, POLLIN | POLLRDNORM);
}

void pidfds_detach(struct process *process)
{
    LIST_FOR_EACH(pidfd, &process->pidfds, struct pidfd, link) {
        list_remove(&pidfd->link);
        pidfd->process = NULL;
        wait_queue_wake(&pidfd->queue, POLLHUP);
    }
}
