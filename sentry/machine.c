#include "sentry/machine.h"

#include "sentry/memory/memory.h"

unsigned machine_cores(const struct kernel *kernel)
{
    return MIN(MAX(kernel->config.limits.cpus, 1), MAX_CORES);
}

uint64_t machine_core_mask(const struct kernel *kernel)
{
    return UINT64_MAX >> (MAX_CORES - machine_cores(kernel));
}

unsigned machine_core_of(const struct task *task)
{
    uint64_t mask = ~task->attributes.avoided_cores & machine_core_mask(task->kernel);
    if (!mask)
        return 0;
    for (int skipped = task->tid % __builtin_popcountll(mask); skipped; skipped--)
        mask &= mask - 1;
    return (unsigned)__builtin_ctzll(mask);
}

nanoseconds machine_uptime(const struct kernel *kernel)
{
    return monotonic_now() - kernel->started;
}

nanoseconds machine_busy_time(struct kernel *kernel)
{
    nanoseconds busy = platform_retired_cpu(kernel->platform);
    LIST_FOR_EACH(memory, &kernel->memories, struct memory, link) {
        struct space_usage usage;
        if (memory->space && !space_usage(memory->space, &usage))
            busy += usage.user + usage.system;
    }
    return busy;
}

void machine_loads(struct kernel *kernel, uint64_t loads[LOAD_COUNT])
{
    static const int minutes[LOAD_COUNT] = {1, 5, 15};
    nanoseconds busy = machine_busy_time(kernel);
    for (size_t i = 0; i < LOAD_COUNT; i++)
        loads[i] = (uint64_t)(busy / ((machine_uptime(kernel) + minutes[i] * 60 * SECOND) / LOAD_SCALE));
}
