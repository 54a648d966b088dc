#include "sentry/signal/queue.h"

/* Faults come first, so that a handler's frame points at the instruction that caused them. */
#define SYNCHRONOUS_SIGNALS                                                                \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | \
     SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

int signal_quota_take(struct process *process)
{
    if (process->kernel->signals.queued >= process->limits[RLIMIT_SIGPENDING].rlim_cur)
        return -EAGAIN;
    process->kernel->signals.queued++;
    return 0;
}

void signal_quota_return(struct kernel *kernel)
{
    kernel->signals.queued--;
}

void signal_queue_link(struct signal_queue *queue, struct queued_signal *entry)
{
    entry->queue = queue;
    tree_insert(&queue->entries, &entry->node, (uint64_t)entry->info.si_signo);
    queue->pending |= SIGNAL_BIT(entry->info.si_signo);
}

void signal_queue_unlink(struct queued_signal *entry)
{
    struct signal_queue *queue = TAKE(entry->queue);
    if (!queue)
        return;
    tree_remove(&queue->entries, &entry->node);
    if (!tree_find(&queue->entries, (uint64_t)entry->info.si_signo))
        queue->pending &= ~SIGNAL_BIT(entry->info.si_signo);
}

static struct queued_signal *allocate_entry(struct process *process, bool past_quota)
{
    struct kernel *kernel = process->kernel;
    if (past_quota)
        kernel->signals.queued++;
    else if (signal_quota_take(process) < 0)
        return NULL;
    struct queued_signal *entry = ledger_alloc(&kernel->ledger, sizeof *entry);
    if (!entry)
        signal_quota_return(kernel);
    return entry;
}

static void free_entry(struct kernel *kernel, struct queued_signal *entry)
{
    signal_quota_return(kernel);
    ledger_free(&kernel->ledger, entry);
}

int signal_queue_add(struct process *process, struct signal_queue *queue, const siginfo_t *info)
{
    bool realtime = info->si_signo >= SIGNAL_FIRST_REALTIME;
    if (!realtime && (queue->pending & SIGNAL_BIT(info->si_signo)))
        return 0;

    struct queued_signal *entry = allocate_entry(process, !realtime && info->si_code >= 0);
    if (entry) {
        entry->info = *info;
        signal_queue_link(queue, entry);
    } else if (realtime && info->si_code != SI_USER) {
        return -EAGAIN;
    }
    queue->pending |= SIGNAL_BIT(info->si_signo);
    return 0;
}

static struct queued_signal *oldest_entry(const struct signal_queue *queue, int number)
{
    return TREE_ENTRY(tree_find(&queue->entries, (uint64_t)number), struct queued_signal, node);
}

int signal_queue_take(struct kernel *kernel, struct signal_queue *queue, uint64_t set, siginfo_t *info)
{
    set &= queue->pending;
    if (!set)
        return 0;
    int number = signal_lowest(set & SYNCHRONOUS_SIGNALS ? set & SYNCHRONOUS_SIGNALS : set);

    struct queued_signal *entry = oldest_entry(queue, number);
    if (!entry) {
        queue->pending &= ~SIGNAL_BIT(number);
        signal_info_init(info, number, SI_USER);
        return number;
    }
    signal_queue_unlink(entry);
    if (entry->taken)
        entry->taken(entry);
    *info = entry->info;
    if (!entry->taken)
        free_entry(kernel, entry);
    return number;
}

void signal_queue_discard(struct kernel *kernel, struct signal_queue *queue, uint64_t set)
{
    for (uint64_t left = set & queue->pending; left; left &= left - 1) {
        struct queued_signal *entry;
        while ((entry = oldest_entry(queue, signal_lowest(left)))) {
            signal_queue_unlink(entry);
            if (!entry->taken)
                free_entry(kernel, entry);
        }
    }
    queue->pending &= ~set;
}
