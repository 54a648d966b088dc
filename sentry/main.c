/* glovebox-sentry: the guest's kernel. The broker starts it with its channels open, and nothing else. */
#include "base/channel.h"
#include "net/net.h"
#include "sentry/budget.h"
#include "sentry/crash.h"
#include "sentry/jail/filters.h"
#include "sentry/jail/jail.h"
#include "sentry/jobs/allowance.h"
#include "sentry/session/session.h"
#include "sentry/snapshot/snapshot.h"
#include "sentry/stacks/stop.h"
#include "sentry/syscalls/dispatch.h"
#include "sentry/syscalls/observe.h"
#include "sentry/tasks/scheduler.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

/* For what guests wrote to a connection before they ended. It is less than the broker's grace. */
#define SEND_GRACE SECOND

enum { MAX_EARLY_FILES = 1024 };

/* Once guest processes share the table of descriptors, the host takes milliseconds each time it grows it. */
static void reserve_descriptors(uint64_t limit)
{
    int last = fcntl(CHANNEL_CONTROL, F_DUPFD_CLOEXEC, (int)MIN(limit, 2 * MAX_EARLY_FILES) - 1);
    if (last >= 0)
        close(last);
}

static void reset_process(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGCHLD, SIG_DFL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    prctl(PR_SET_NAME, "glovebox-sentry");
    /* A socket's queue fills and drains over and over. Were the heap to shrink each time, every page of a
     * download would cost a fault. */
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
    mallopt(M_MMAP_THRESHOLD, MIB);
}

static int build_walls(struct kernel *kernel, const struct host_facts *host, guest_addr address_limit,
                       const char **problem)
{
    const struct limits *limits = &kernel->config.limits;
    TRY(jail_enter(limits, &kernel->outcome.layers, problem));
    if (kernel->config.mode == SENTRY_VERIFY)
        return jail_seal(limits, &kernel->outcome.layers, problem);

    reserve_descriptors(host->descriptor_limit);
    static struct prefetch prefetches[SYSCALL_LIMIT][PREFETCHES_PER_CALL];
    syscall_list_prefetches(prefetches);
    struct platform_options options = {
        .kind = kernel->config.platform,
        .loop = &kernel->loop,
        .ledger = &kernel->ledger,
        .host = *host,
        .max_tasks = limits->pids,
        .address_limit = address_limit,
        .retired = allowances_retire,
        .state = kernel,
        .mapper_filter = &mapper_filter,
        .guest_filter = &guest_filter,
        .confined = kernel->outcome.layers & LAYER_NAMESPACES,
        .await = scheduler_await_context,
        .prefetches = prefetches,
    };
    struct platform *platform;
    TRY(platform_create(&options, &platform, problem));
    TRY(jail_seal(limits, &kernel->outcome.layers, problem));
    TRY(platform_await(platform, problem));
    kernel->platform = platform;
    kernel->outcome.platform = platform_kind(platform);
    return 0;
}

static void run(struct kernel *kernel, const struct host_facts *host, guest_addr address_limit)
{
    const char *problem = NULL;
    int error = build_walls(kernel, host, address_limit, &problem);
    if (!error && kernel->config.mode == SENTRY_VERIFY) {
        session_verify(kernel);
    } else if (!error) {
        problem = "cannot set up the sandbox";
        error = kernel_build(kernel);
    }
    if (error == -ENOMEM && kernel->ledger.refusals)
        kernel_stop(kernel, RUN_MEMORY_LIMIT, 0);
    else if (error)
        kernel_fail(kernel, STATUS_FAILED, "%s: %s", problem, strerrordesc_np(-error));

    kernel_run(kernel);
    if (kernel->platform) {
        stacks_note_limit(kernel);
        observe_unfinished(kernel);
        platform_kill_all(kernel->platform);
        if (kernel->fs)
            fs_close_idle_files(kernel->fs);
        platform_shutdown(kernel->platform);
        budget_report(kernel);
    }
    /* No guest is left to run unwatched while this waits. */
    if (kernel->net)
        net_hang_up(kernel->net, deadline_after(SEND_GRACE));
}

int main(void)
{
    static struct kernel kernel;
    reset_process();
    struct host_facts host = host_facts_gather();
    if (session_open(&kernel)) {
        (void)fputs("glovebox-sentry: this is a part of glovebox, which starts it\n", stderr);
        return STATUS_FAILED;
    }
    crash_reporting_start(&kernel);
    int snapshot = session_snapshot(&kernel);
    guest_addr address_limit = snapshot < 0 ? 0 : snapshot_prepare(snapshot);
    kernel.started = monotonic_now();
    kernel.early_files = MIN(host.descriptor_limit / 8, MAX_EARLY_FILES);
    kernel.ledger.limit = kernel.config.limits.memory;
    kernel.outcome.platform = kernel.config.platform;
    run(&kernel, &host, address_limit);
    session_close(&kernel);
    session_send_stacks(&kernel);
    _exit(0);
}
