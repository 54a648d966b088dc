#include "sentry/tasks/pidfd.h"

#include "fs/anonymous.h"
#include "fs/file_record.h"
#include "sentry/tasks/record.h"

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

extern const struct object_kind pidfd_kind;

static const struct file_ops pidfd_ops = {.kind = &pidfd_kind,
                                          .stat = anonymous_stat,
                                          .poll = pidfd_poll,
                                          .describe = pidfd_describe,
                                          .release = pidfd_release};

static int create(struct ledger *ledger, struct process *process, int flags, struct file **file)
{
    struct pidfd *pidfd = ledger_alloc(ledger, sizeof *pidfd);
    if (!pidfd)
        return -ENOMEM;
    file_init(&pidfd->file, &pidfd_ops, O_RDWR | flags);
    pidfd->file.queue = &pidfd->queue;
    pidfd->ledger = ledger;
    pidfd->process = process;
    if (process)
        list_append(&process->pidfds, &pidfd->link);
    *file = &pidfd->file;
    return 0;
}

int pidfd_create(struct process *process, int flags, struct file **file)
{
    return create(&process->kernel->ledger, process, flags, file);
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

/* By number, since INIT_PID has no record. */
static void save_pidfd(struct saver *saver, void *file)
{
    struct process *process = pidfd_of(file)->process;
    if (process && process->pid != INIT_PID)
        save_object(saver, &process_kind, process);
    save_number(saver, process ? (unsigned)process->pid : 0);
    save_file_status(saver, file);
}

static void *restore_pidfd(struct restorer *restorer)
{
    struct process *process = process_find(restorer->kernel, (int)restore_number(restorer, INT32_MAX));
    struct file *file = NULL;
    restore_try(restorer, create(restorer->ledger, process, 0, &file));
    return restore_file_status(restorer, file);
}

const struct object_kind pidfd_kind = {
    .tag = "pifd", .family = &file_family, .save = save_pidfd, .restore = restore_pidfd};
