#include "sentry/signal/send.h"

#include "sentry/memory/memory.h"
#include "sentry/signal/actions.h"
#include "sentry/signal/stop.h"
#include "sentry/signal/thread.h"
#include "sentry/stacks/stop.h"

#include <poll.h>
#include <sys/mman.h>

/* siginfo counts CPU time in ticks. */
#define CLOCK_TICK (SECOND / 100)

/* Applies what a signal does as it is sent, and says whether it is to be queued. A blocked signal is kept
 * even if ignored, since its action may change before it is unblocked. */
static bool prepare(struct process *process, const struct task *task, int number)
{
    task = task ? task : process_first_task(process);
    if (!task || process->exiting || !process->signals.actions || process->pid == INIT_PID)
        return false;

    if (number == SIGKILL) {
        process_exit(process, SIGKILL);
        return false;
    }
    if (SIGNAL_BIT(number) & STOP_SIGNALS)
        signal_discard(process, SIGNAL_BIT(SIGCONT));
    if (number == SIGCONT) {
        signal_discard(process, STOP_SIGNALS);
        signal_continue(process);
    }
    return (task->signals.blocked & SIGNAL_BIT(number)) || signal_effect(process, number) != EFFECT_IGNORE;
}

/* Finds a task for a signal that has just been queued. A fatal one does not wait for that task to run. */
static void announce(struct process *process, struct task *task, int number)
{
    wait_queue_wake(&process->kernel->signals.arrivals, POLLIN);
    task = task ? task : signal_choose_task(process, number);
    if (!task || !signal_wanted(task, SIGNAL_BIT(number)))
        return;

    bool blocked = task->signals.blocked & SIGNAL_BIT(number);
    if (!blocked && signal_effect(process, number) == EFFECT_KILL) {
        stacks_note_fatal_signal(task, number);
        process_exit(process, number);
    } else {
        signal_alert(task);
    }
}

static struct signal_queue *queue_of(struct process *process, struct task *task)
{
    return task ? &task->signals.queue : &process->signals.queue;
}

static int send_to(struct process *process, struct task *task, const siginfo_t *info)
{
    if (!prepare(process, task, info->si_signo))
        return 0;
    TRY(signal_queue_add(process, queue_of(process, task), info));
    announce(process, task, info->si_signo);
    return 0;
}

int signal_send_process(struct process *process, const siginfo_t *info)
{
    return send_to(process, NULL, info);
}

int signal_send_task(struct task *task, const siginfo_t *info)
{
    return send_to(task->process, task, info);
}

void signal_send_entry(struct process *process, struct task *task, struct queued_signal *entry)
{
    if (entry->queue || !prepare(process, task, entry->info.si_signo))
        return;
    signal_queue_link(queue_of(process, task), entry);
    announce(process, task, entry->info.si_signo);
}

void signal_send_kernel(struct process *process, int number)
{
    siginfo_t info;
    signal_info_init(&info, number, SI_KERNEL);
    signal_send_process(process, &info);
}

void signal_send_group(struct kernel *kernel, int group, int number)
{
    TREE_FOR_EACH(process, &kernel->processes, struct process, node)
        if (process->group == group)
            signal_send_kernel(process, number);
}

void signal_force(struct task *task, const siginfo_t *info)
{
    struct signal_action *action = signal_action(task->process, info->si_signo);
    uint64_t bit = SIGNAL_BIT(info->si_signo);
    if ((task->signals.blocked & bit) || action->handler == HANDLER_IGNORE)
        action->handler = HANDLER_DEFAULT;
    task->signals.blocked &= ~bit;
    signal_send_task(task, info);
}

void signal_force_bad_frame(struct task *task)
{
    siginfo_t info;
    signal_info_init(&info, SIGSEGV, SI_KERNEL);
    signal_force(task, &info);
}

void signal_send_fault(struct task *task, const struct event *event)
{
    /* The event may come from the mailbox. */
    bool plausible = event->signal == SIGBUS || event->signal == SIGILL || event->signal == SIGFPE ||
                     event->signal == SIGTRAP || event->signal == SIGSYS;
    /* The host may still hold a range that the guest has unmapped; see space_withdraw. */
    bool unmapped = !plausible && event->code == SEGV_ACCERR &&
                    !memory_accessible(task->memory, event->address, 1, PROT_NONE, NULL);
    siginfo_t info;
    signal_info_init(&info, plausible ? event->signal : SIGSEGV, unmapped ? SEGV_MAPERR : event->code);
    memcpy(&info.si_addr, &event->address, sizeof event->address);
    task->signals.last_fault = event->details;
    signal_force(task, &info);
}

static void send_child_signal(struct process *child, int number, int code, int status)
{
    const struct task *first = process_first_task(child->parent);
    bool blocked = first && (first->signals.blocked & SIGNAL_BIT(number));
    siginfo_t info;
    signal_info_init(&info, number, code);
    info.si_pid = child->pid;
    info.si_uid = GUEST_UID;
    info.si_status = status;
    /* Asking the host for the times is too dear for a signal that nobody will see. */
    if (blocked || signal_effect(child->parent, number) == EFFECT_HANDLE) {
        struct usage usage = process_usage(child);
        info.si_utime = usage.user / CLOCK_TICK;
        info.si_stime = usage.system / CLOCK_TICK;
    }
    signal_send_process(child->parent, &info);
}

bool signal_notify_parent(struct process *child, int code, int status)
{
    if (!child->parent || !child->parent->signals.actions)
        return false;
    const struct signal_action *action = signal_action(child->parent, SIGCHLD);
    bool ignored = action->handler == HANDLER_IGNORE;

    if (code == CLD_STOPPED || code == CLD_CONTINUED) {
        if (!ignored && !(action->flags & SA_NOCLDSTOP))
            send_child_signal(child, SIGCHLD, code, status);
        return false;
    }
    bool ordinary = child->exit_signal == SIGCHLD;
    if (signal_valid(child->exit_signal) && !(ordinary && ignored))
        send_child_signal(child, child->exit_signal, code, status);
    return ordinary && (ignored || (action->flags & SA_NOCLDWAIT));
}
