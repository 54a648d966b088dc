#include "sentry/time/posix.h"

#include "sentry/signal/send.h"
#include "sentry/time/interval.h"

#include <limits.h>

static struct task *thread_in(struct process *process, int tid)
{
    struct task *task = task_find(process->kernel, tid);
    return task && task->process == process ? task : NULL;
}

static void timer_expired(struct countdown *countdown)
{
    struct posix_timer *timer = CONTAINER_OF(countdown, struct posix_timer, countdown);
    struct task *task = timer->thread ? thread_in(timer->process, timer->thread) : NULL;
    if (timer->signal.info.si_signo && (task || !timer->thread))
        signal_send_entry(timer->process, task, &timer->signal);
}

static void signal_taken(struct queued_signal *entry)
{
    struct posix_timer *timer = CONTAINER_OF(entry, struct posix_timer, signal);
    uint64_t missed = countdown_advance(&timer->countdown);
    timer->overrun = (int)MIN(missed, INT_MAX);
    entry->info.si_overrun = timer->overrun;
}

void posix_timer_resend(struct posix_timer *timer)
{
    const struct countdown *countdown = &timer->countdown;
    if (!countdown->running && countdown->expiry && countdown->interval)
        timer_expired(&timer->countdown);
}

struct posix_timer *posix_timer_find(struct process *process, int id)
{
    if (!process->timers)
        return NULL;
    return TREE_ENTRY(tree_find(&process->timers->posix, (uint64_t)id), struct posix_timer, node);
}

static int unused_id(struct process *process)
{
    for (;;) {
        int id = process->timers->next_id;
        process->timers->next_id = id == INT_MAX ? 0 : id + 1;
        if (!posix_timer_find(process, id))
            return id;
    }
}

static bool event_valid(struct process *process, const struct sigevent *event)
{
    switch (event->sigev_notify) {
    case SIGEV_NONE:
        return true;
    case SIGEV_THREAD_ID:
        return thread_in(process, event->_sigev_un._tid) && signal_valid(event->sigev_signo);
    case SIGEV_SIGNAL:
    case SIGEV_THREAD:
        return signal_valid(event->sigev_signo);
    default:
        return false;
    }
}

static void prepare_signal(struct posix_timer *timer, int id, const struct sigevent *event)
{
    siginfo_t *info = &timer->signal.info;
    signal_info_init(info, SIGALRM, SI_TIMER);
    info->si_timerid = id;
    info->si_int = id;
    if (!event)
        return;
    info->si_signo = event->sigev_notify == SIGEV_NONE ? 0 : event->sigev_signo;
    info->si_value = event->sigev_value;
    if (event->sigev_notify == SIGEV_THREAD_ID)
        timer->thread = event->_sigev_un._tid;
}

struct posix_timer *posix_timer_add(struct process *process, struct guest_clock clock, int id)
{
    struct posix_timer *timer = ledger_alloc(&process->kernel->ledger, sizeof *timer);
    if (!timer)
        return NULL;
    timer->process = process;
    timer->signal.taken = signal_taken;
    countdown_init(&timer->countdown, process->kernel, clock, timer_expired);
    tree_insert(&process->timers->posix, &timer->node, (uint64_t)id);
    return timer;
}

int posix_timer_create(struct process *process, struct guest_clock clock, const struct sigevent *event)
{
    if (event && !event_valid(process, event))
        return -EINVAL;
    if (!process_timers_of(process))
        return -EAGAIN;
    TRY(signal_quota_take(process));
    int id = unused_id(process);
    struct posix_timer *timer = posix_timer_add(process, clock, id);
    if (!timer) {
        signal_quota_return(process->kernel);
        return -EAGAIN;
    }
    prepare_signal(timer, id, event);
    return id;
}

int posix_timer_set(struct posix_timer *timer, struct timer_setting setting, bool absolute)
{
    signal_queue_unlink(&timer->signal);
    timer->overrun = 0;
    if (!setting.value)
        setting.interval = 0;
    TRY(countdown_set(&timer->countdown, setting, absolute));
    if (absolute)
        countdown_check(&timer->countdown);
    return 0;
}

void posix_timer_delete(struct posix_timer *timer)
{
    struct kernel *kernel = timer->process->kernel;
    countdown_stop(&timer->countdown);
    signal_queue_unlink(&timer->signal);
    tree_remove(&timer->process->timers->posix, &timer->node);
    signal_quota_return(kernel);
    ledger_free(&kernel->ledger, timer);
}
