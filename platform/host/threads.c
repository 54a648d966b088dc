#include "platform/host/threads.h"

#include "base/scope.h"

#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

static struct thread *find_thread(const struct platform *platform, int id)
{
    return TREE_ENTRY(tree_find(&platform->threads, (uint64_t)id), struct thread, node);
}

static void keep_early_report(struct platform *platform, struct early_report report)
{
    if (platform->early_count < COUNT_OF(platform->early))
        platform->early[platform->early_count++] = report;
}

void thread_register(struct platform *platform, struct thread *thread, int id)
{
    tree_insert(&platform->threads, &thread->node, (uint64_t)id);
    size_t count = platform->early_count;
    platform->early_count = 0;
    for (const struct early_report *report = platform->early; report < platform->early + count; report++) {
        if (report->id != id)
            continue;
        thread->bell = report->bell;
        thread->ringing = report->ringing;
        if (!report->ringing)
            thread->changed(thread, report->wait_status);
    }
}

void thread_unregister(struct platform *platform, struct thread *thread)
{
    if (tree_linked(&thread->node))
        tree_remove(&platform->threads, &thread->node);
    thread->ringing = false;
}

static void receive_ring(struct platform *platform)
{
    struct seccomp_notif ring = {0};
    if (ioctl(platform->listener.fd, SECCOMP_IOCTL_NOTIF_RECV, &ring))
        return;
    struct thread *thread = find_thread(platform, (int)ring.pid);
    if (!thread) {
        keep_early_report(platform,
                          (struct early_report){.id = (int)ring.pid, .bell = ring.id, .ringing = true});
        return;
    }
    thread->bell = ring.id;
    thread->ringing = true;
    thread->rang(thread, ring.data.args[0], (int64_t)ring.data.args[2]);
}

void thread_answer(struct platform *platform, struct thread *thread)
{
    if (!thread->ringing)
        return;
    thread->ringing = false;
    /* This fails if a signal has interrupted the wait, and then the thread rings again. */
    ioctl(platform->listener.fd, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){.id = thread->bell});
}

void threads_wake_elsewhere(struct platform *platform, bool elsewhere)
{
    ioctl(platform->listener.fd, NOTIFY_SET_FLAGS, elsewhere ? 0 : NOTIFY_SYNCHRONOUS_WAKE);
}

bool thread_still_ringing(const struct platform *platform, const struct thread *thread)
{
    return thread->ringing && ioctl(platform->listener.fd, SECCOMP_IOCTL_NOTIF_ID_VALID, &thread->bell) == 0;
}

static nanoseconds from_timeval(struct timeval time)
{
    return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static void retire(const struct space *space, const struct rusage *usage)
{
    struct platform *platform = space->platform;
    nanoseconds cpu = from_timeval(usage->ru_utime) + from_timeval(usage->ru_stime);
    platform->retired_cpu += cpu;
    if (platform->options.retired)
        platform->options.retired(platform->options.state, space->account, cpu);
}

static bool receive_change(struct platform *platform, int flags)
{
    int status;
    struct rusage usage;
    int id = wait4(-1, &status, __WALL | flags, &usage);
    if (id <= 0)
        return false;

    struct thread *thread = find_thread(platform, id);
    if (!thread) {
        keep_early_report(platform, (struct early_report){.id = id, .wait_status = status});
        return true;
    }
    /* A mapper is the last of its process to be reaped, and brings the whole process's time. */
    if (!WIFSTOPPED(status) && thread->leads)
        retire(CONTAINER_OF(thread, struct space, mapper), &usage);
    thread->changed(thread, status);
    return true;
}

bool threads_wait_for_change(struct platform *platform)
{
    return receive_change(platform, 0);
}

/* It hangs up once the last thread has begun to exit. To go on polling it would keep that thread from its
 * core. */
static void hear_listener(struct platform *platform, short events)
{
    if (events & POLLIN)
        receive_ring(platform);
    else if (events & POLLHUP)
        platform->listener.events = 0;
}

static void listener_ready(struct watch *watch, short events)
{
    struct platform *platform = CONTAINER_OF(watch, struct platform, listener);
    /* An earlier callback of the same round may have taken the ring, and receiving none would block. */
    if (platform->rings_stale &&
        ppoll(&(struct pollfd){.fd = watch->fd, .events = POLLIN}, 1, &(struct timespec){0}, NULL) <= 0)
        return;
    hear_listener(platform, events);
}

static void children_ready(struct watch *watch, short events)
{
    struct signalfd_siginfo signal;
    if (read(watch->fd, &signal, sizeof signal) > 0)
        while (receive_change(CONTAINER_OF(watch, struct platform, children), WNOHANG))
            ;
}

static void poll_threads(struct platform *platform, const struct timespec *timeout)
{
    struct pollfd fds[] = {{.fd = platform->listener.events ? platform->listener.fd : -1, .events = POLLIN},
                           {.fd = platform->children.fd, .events = POLLIN}};
    if (ppoll(fds, COUNT_OF(fds), timeout, NULL) <= 0)
        return;
    platform->rings_stale = true;
    hear_listener(platform, fds[0].revents);
    if (fds[1].revents)
        children_ready(&platform->children, POLLIN);
}

void threads_wait(struct platform *platform)
{
    if (platform->board->listener)
        poll_threads(platform, NULL);
    else
        threads_wait_for_change(platform);
}

void threads_wait_watchfully(struct platform *platform)
{
    if (platform->held || platform_running_count(platform) < platform_host_cpus(platform)) {
        threads_wait(platform);
        return;
    }
    poll_threads(platform, &(struct timespec){.tv_nsec = MILLISECOND});
    ledger_keep_watch(platform->options.ledger);
}

int threads_watch(struct platform *platform)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    int fd = (int)TRY(host_result(signalfd(-1, &child, SFD_NONBLOCK)));
    platform->children = (struct watch){.fd = fd, .events = POLLIN, .ready = children_ready};
    loop_watch(platform->options.loop, &platform->children);
    return 0;
}

void threads_listen(struct platform *platform, int listener)
{
    ioctl(listener, NOTIFY_SET_FLAGS, NOTIFY_SYNCHRONOUS_WAKE);
    platform->listener = (struct watch){.fd = listener, .events = POLLIN, .ready = listener_ready};
    loop_watch(platform->options.loop, &platform->listener);
}
