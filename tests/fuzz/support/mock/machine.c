#include "tests/fuzz/support/mock/machine.h"

#include "base/channel.h"
#include "sentry/jobs/streams.h"
#include "sentry/session/session.h"
#include "tests/fuzz/support/mock/clock.h"
#include "tests/fuzz/support/mock/platform.h"

#include <poll.h>

enum { SETTLING_ROUNDS = 16, WATCHED_DESCRIPTORS = 256 };

/* The host gives out the lowest free number, so a leak shows among the first few. */
static size_t count_host_descriptors(void)
{
    struct pollfd fds[WATCHED_DESCRIPTORS];
    for (int fd = 0; fd < WATCHED_DESCRIPTORS; fd++)
        fds[fd] = (struct pollfd){.fd = fd};
    ASSERT(TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), 0)) >= 0);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        count += !(fds[i].revents & POLLNVAL);
    return count;
}

struct config machine_default_config(void)
{
    return (struct config){.limits = {.memory = 8 * MIB,
                                      .output = MIB,
                                      .files = MIB,
                                      .cpu_time = NEVER,
                                      .timeout = NEVER,
                                      .cpus = 2,
                                      .pids = 8},
                           .console.modes = terminal_default_modes()};
}

static int boot(struct machine *machine, const struct config *config, int snapshot)
{
    mock_view();
    *machine = (struct machine){.host_descriptors = count_host_descriptors()};
    struct kernel *kernel = &machine->kernel;
    mock_clock_start();
    mock_broker_start(config, snapshot);
    if (snapshot >= 0)
        mock_clock_continue(snapshot);
    kernel->platform = mock_platform_create(&kernel->loop, &kernel->ledger);
    ASSERT(session_open(kernel) == 0);
    kernel->started = monotonic_now();
    kernel->ledger.limit = kernel->config.limits.memory;
    kernel->early_files = CHANNEL_MAX_FDS;
    return kernel_build(kernel);
}

int machine_start(struct machine *machine, const struct config *config)
{
    TRY(boot(machine, config, -1));
    machine_settle(machine);
    return machine->kernel.stopping ? -ENOEXEC : 0;
}

int machine_restore(struct machine *machine, const struct config *config, int snapshot)
{
    TRY(boot(machine, config, snapshot));
    const struct job *job = TREE_ENTRY(tree_first(&machine->kernel.job_table.by_id), struct job, node);
    if (job)
        streams_attach(job->streams, CHANNEL_STREAMS);
    machine_settle(machine);
    return 0;
}

void machine_abandon(struct machine *machine)
{
    mock_broker_stop();
    mock_clock_stop();
    faults_clear();
}

void machine_stop(struct machine *machine)
{
    struct kernel *kernel = &machine->kernel;
    kernel_end_tasks(kernel);
    session_close(kernel);
    kernel_destroy(kernel);
    mock_platform_destroy(kernel->platform);
    mock_broker_stop();
    mock_clock_stop();
    faults_clear();

    if (kernel->ledger.charged)
        panic("%lu bytes are still charged to the ledger", kernel->ledger.charged);
    ASSERT(!kernel->loop.watch_count && !kernel->processes.count && !kernel->ids_in_use);
    ASSERT(!kernel->signals.queued);
    if (count_host_descriptors() != machine->host_descriptors)
        panic("a host descriptor has leaked");
}

void machine_settle(struct machine *machine)
{
    struct kernel *kernel = &machine->kernel;
    for (int round = 0; round < SETTLING_ROUNDS && !kernel->stopping; round++) {
        platform_poll(kernel->platform, false);
        if (list_empty(&kernel->runnable) && !mock_broker_was_heard())
            return;
        kernel_run_round(kernel);
    }
}

void machine_wait(struct machine *machine, nanoseconds duration)
{
    mock_clock_advance(duration);
    machine_settle(machine);
}

bool machine_ready(const struct task *task)
{
    return task && task->state == TASK_IN_GUEST && mock_context_running(task->context);
}

void machine_raise(struct machine *machine, struct task *task, struct event event)
{
    mock_context_stop(task->context, event);
    machine_settle(machine);
}

long machine_call(struct machine *machine, struct task *task, long number, const uint64_t arguments[6])
{
    struct registers *registers = context_registers(task->context);
    uint64_t *slots[] = {&registers->rdi, &registers->rsi, &registers->rdx,
                         &registers->r10, &registers->r8,  &registers->r9};
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        *slots[i] = arguments[i];
    int tid = task->tid;
    machine_raise(machine, task, (struct event){.kind = EVENT_SYSCALL, .number = number, .patchable = true});

    task = task_find(&machine->kernel, tid);
    if (!task)
        return CALL_FATAL;
    return machine_ready(task) ? registers_result(context_registers(task->context)) : CALL_PENDING;
}

void machine_store(struct task *task, guest_addr to, const void *from, size_t size)
{
    (void)task_write_now(task, to, from, size);
}
