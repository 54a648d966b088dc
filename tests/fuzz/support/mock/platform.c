#include "tests/fuzz/support/mock/platform.h"

#include "base/panic.h"
#include "base/scope.h"
#include "tests/fuzz/support/mock/clock.h"

#include <sys/mman.h>

#define ADDRESS_LIMIT ((guest_addr)0x7f0000000000)

enum { VECTOR_BYTES = 512, MXCSR_MASK = 0xffff, HOST_CPUS = 2 };

struct platform *mock_platform_create(struct loop *loop, struct ledger *ledger)
{
    struct platform *platform = calloc(1, sizeof *platform);
    ASSERT(platform);
    platform->loop = loop;
    platform->ledger = ledger;
    platform->vectors = (struct vector_format){.size = VECTOR_BYTES, .mxcsr_mask = MXCSR_MASK};
    platform->vdso = memfd_create("vdso", MFD_CLOEXEC);
    ASSERT(platform->vdso >= 0 && ftruncate(platform->vdso, PAGE_BYTES) == 0);
    return platform;
}

void mock_platform_destroy(struct platform *platform)
{
    ASSERT(list_empty(&platform->contexts) && !platform->spaces && !platform->pages);
    close(platform->vdso);
    free(platform);
}

/* Nothing but a timer can end the wait of a machine that the test has left to itself. */
void platform_poll(struct platform *platform, bool idle)
{
    if (idle) {
        nanoseconds deadline = loop_next_deadline(platform->loop);
        if (deadline == NEVER)
            panic("every task sleeps for ever");
        nanoseconds left = deadline - monotonic_now();
        if (left > 3600 * SECOND)
            panic("every task sleeps for over an hour");
        mock_clock_advance(MAX(left, 0));
    }
    loop_wait(platform->loop, 0);
}

bool platform_quiet(struct platform *platform)
{
    return true;
}

void platform_expect_work(struct platform *platform)
{
}

bool platform_has_own_core(const struct platform *platform)
{
    return true;
}

bool platform_at_leisure(const struct platform *platform)
{
    return false;
}

nanoseconds platform_spin_time(const struct platform *platform)
{
    return 0;
}

void platform_count_sleepers(struct platform *platform, guest_addr address, int change)
{
}

unsigned platform_host_cpus(const struct platform *platform)
{
    return HOST_CPUS;
}

uint64_t platform_shared_bytes(const struct platform *platform)
{
    return 0;
}

guest_addr platform_address_limit(const struct platform *platform)
{
    return ADDRESS_LIMIT;
}

int platform_vdso(const struct platform *platform, size_t *size)
{
    *size = PAGE_BYTES;
    return platform->vdso;
}

void platform_count_observers(struct platform *platform, int change)
{
}

nanoseconds platform_retired_cpu(const struct platform *platform)
{
    return 0;
}

size_t platform_vector_size(const struct platform *platform)
{
    return platform->vectors.size;
}

nanoseconds platform_refined_cpu(const struct platform *platform)
{
    return 0;
}

uint64_t platform_own_bytes(const struct platform *platform)
{
    return 0;
}

unsigned platform_awake_count(const struct platform *platform)
{
    return 0;
}

unsigned platform_running_count(const struct platform *platform)
{
    return 0;
}

void space_signal(struct space *space, int number)
{
}

void platform_release_few(struct platform *platform)
{
}

void platform_hold_awake(struct platform *platform)
{
}

void platform_hold(struct platform *platform, bool held)
{
}

bool platform_has_dying(const struct platform *platform)
{
    return false;
}

void platform_reap_dying(struct platform *platform)
{
}
