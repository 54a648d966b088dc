#include "sentry/signal/signalfd.h"

#include "fs/anonymous.h"
#include "fs/file_record.h"
#include "sentry/signal/info.h"
#include "sentry/signal/thread.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

struct signal_file {
    struct file file;
    struct kernel *kernel;
    uint64_t set;
};

static struct signal_file *signal_file_of(struct file *file)
{
    return CONTAINER_OF(file, struct signal_file, file);
}

static struct signalfd_siginfo to_record(const siginfo_t *info)
{
    struct signalfd_siginfo record = {
        .ssi_signo = (uint32_t)info->si_signo, .ssi_errno = info->si_errno, .ssi_code = info->si_code};
    enum info_layout layout = signal_info_layout(info);
    if (layout == LAYOUT_KILL || layout == LAYOUT_QUEUED || layout == LAYOUT_CHILD) {
        record.ssi_pid = (uint32_t)info->si_pid;
        record.ssi_uid = info->si_uid;
    }
    if (layout == LAYOUT_QUEUED || layout == LAYOUT_TIMER) {
        record.ssi_int = info->si_int;
        record.ssi_ptr = (uintptr_t)info->si_ptr;
    }

    if (layout == LAYOUT_TIMER) {
        record.ssi_tid = (uint32_t)info->si_timerid;
        record.ssi_overrun = (uint32_t)info->si_overrun;
    } else if (layout == LAYOUT_POLL) {
        record.ssi_band = (uint32_t)info->si_band;
        record.ssi_fd = info->si_fd;
    } else if (layout == LAYOUT_FAULT) {
        record.ssi_addr = (uintptr_t)info->si_addr;
        record.ssi_addr_lsb = (uint16_t)info->si_addr_lsb;
    } else if (layout == LAYOUT_CHILD) {
        record.ssi_status = info->si_status;
        record.ssi_utime = (uint64_t)info->si_utime;
        record.ssi_stime = (uint64_t)info->si_stime;
    } else if (layout == LAYOUT_SYSCALL) {
        record.ssi_call_addr = (uintptr_t)info->si_call_addr;
        record.ssi_syscall = info->si_syscall;
        record.ssi_arch = info->si_arch;
    }
    return record;
}

static int read_record(struct file *file, struct task *task, struct io *io, bool may_block)
{
    siginfo_t info;
    for (int waited = 0; !signal_take(task, signal_file_of(file)->set, &info);) {
        if (!may_block)
            return -EAGAIN;
        TRY(waited);
        waited = wait_queue_block(file->queue, io->caller, POLLIN, NEVER);
    }
    struct signalfd_siginfo record = to_record(&info);
    return io_give(io, &record, sizeof record) == sizeof record ? 0 : -EFAULT;
}

static long read_signals(struct file *file, struct io *io, int64_t *position)
{
    struct task *task = io->caller ? task_of(io->caller) : NULL;
    if (!task || io->remaining < sizeof(struct signalfd_siginfo))
        return -EINVAL;
    TRY(read_record(file, task, io, !io->nonblocking));

    long total = sizeof(struct signalfd_siginfo);
    while (io->remaining >= sizeof(struct signalfd_siginfo) && caller_yield(io->caller) == 0 &&
           read_record(file, task, io, false) == 0)
        total += sizeof(struct signalfd_siginfo);
    return total;
}

static unsigned poll_signals(struct file *file)
{
    const struct signal_file *signals = signal_file_of(file);
    const struct task *task = signals->kernel->current;
    return task && (signal_pending_set(task) & signals->set) ? POLLIN : 0;
}

static void describe(struct file *file, char *text, size_t capacity)
{
    anonymous_describe("[signalfd]", text, capacity);
}

static void release(struct file *file)
{
    struct signal_file *signals = signal_file_of(file);
    ledger_free(&signals->kernel->ledger, signals);
}

extern const struct object_kind signalfd_kind;

static const struct file_ops signalfd_ops = {
    .kind = &signalfd_kind,
    .read = read_signals,
    .seek = anonymous_seek,
    .stat = anonymous_stat,
    .poll = poll_signals,
    .describe = describe,
    .release = release,
};

int signalfd_open(struct kernel *kernel, uint64_t set, int flags, struct file **file)
{
    struct signal_file *signals = ledger_alloc(&kernel->ledger, sizeof *signals);
    if (!signals)
        return -ENOMEM;
    file_init(&signals->file, &signalfd_ops, O_RDWR | flags);
    signals->file.queue = &kernel->signals.arrivals;
    signals->kernel = kernel;
    signals->set = set & ~UNBLOCKABLE_SIGNALS;
    *file = &signals->file;
    return 0;
}

int signalfd_change(struct file *file, uint64_t set)
{
    if (file->ops != &signalfd_ops)
        return -EINVAL;
    signal_file_of(file)->set = set & ~UNBLOCKABLE_SIGNALS;
    wait_queue_wake(file->queue, POLLIN);
    return 0;
}

static void save_signalfd(struct saver *saver, void *file)
{
    save_number(saver, signal_file_of(file)->set);
    save_file_status(saver, file);
}

static void *restore_signalfd(struct restorer *restorer)
{
    struct file *file = NULL;
    restore_try(restorer, signalfd_open(restorer->kernel, restore_number(restorer, UINT64_MAX), 0, &file));
    return restore_file_status(restorer, file);
}

const struct object_kind signalfd_kind = {
    .tag = "sgfd", .family = &file_family, .save = save_signalfd, .restore = restore_signalfd};
