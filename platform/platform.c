#include "base/panic.h"
#include "base/scope.h"
#include "platform/host/lifetime.h"
#include "platform/host/origin.h"
#include "platform/host/pool.h"
#include "platform/host/threads.h"
#include "platform/trap/spinner.h"

#include <asm/hwcap2.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>

/* The region starts at a random page of this range, below anything that the host places by itself. */
#define REGION_LOWEST ((guest_addr)0x6d00 << 32)
#define REGION_SPREAD ((guest_addr)1 << 40)

/* A task can leave a dying process or a spare thread behind, so there is room for more than one each. */
enum { HOSTS_PER_TASK = 4, SPARE_HOSTS = 1024, MAX_HOSTS = 1 << 17 };

static int create_shared_pages(struct platform *platform)
{
    unsigned count =
        (unsigned)MIN((uint64_t)platform->options.max_tasks * HOSTS_PER_TASK + SPARE_HOSTS, MAX_HOSTS);
    TRY(pool_init(&platform->order_pool, count));
    TRY(pool_init(&platform->slot_pool, count));
    platform->control_bytes = BOARD_BYTES + count * PAGE_BYTES;
    size_t size = platform->control_bytes + (size_t)count * SLOT_BYTES;

    platform->shared_fd = (int)TRY(host_result(memfd_create("stub", 0)));
    TRY(host_result(ftruncate(platform->shared_fd, (off_t)size)));
    char *pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, platform->shared_fd, 0);
    if (pages == MAP_FAILED)
        return -errno;
    platform->board = (struct board *)pages;
    platform->slots = pages + platform->control_bytes;
    return 0;
}

static void fill_board(struct platform *platform)
{
    struct board *board = platform->board;
    const struct sock_fprog *filter = platform->options.guest_filter;
    ASSERT(filter->len <= COUNT_OF(board->instructions));
    memcpy(board->instructions, filter->filter, filter->len * sizeof *filter->filter);
    board->filter.len = filter->len;
    board->filter.filter = (struct sock_filter *)control_address(platform, board->instructions);
    memcpy(board->prefetches, platform->options.prefetches, sizeof board->prefetches);
    board->sentry_cpu = -1;
    board->answers = true;
    board->tree_version = UINT64_MAX;
    board->fsgsbase = (getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE) != 0;
    board->vector_features = platform->vectors.features;
}

static int start(struct platform *platform, const char **problem)
{
    uint64_t random;
    TRY(host_result(getrandom(&random, sizeof random, 0)));
    if (platform->options.address_limit)
        random = platform->options.address_limit - REGION_LOWEST;
    platform->region = REGION_LOWEST + PAGE_DOWN(random % REGION_SPREAD);
    TRY(vector_format_find(&platform->vectors));
    TRY(create_shared_pages(platform));
    fill_board(platform);
    TRY(threads_watch(platform));
    spinner_init(platform);
    return origin_start(platform, problem);
}

int platform_create(const struct platform_options *options, struct platform **result, const char **problem)
{
    /* There is one for each sentry, and a failure ends the sentry. */
    static struct platform platform;
    platform.options = *options;
    *problem = "cannot set up the stub's pages";
    TRY(start(&platform, problem));
    *result = &platform;
    return 0;
}

int platform_await(struct platform *platform, const char **problem)
{
    TRY(origin_await(platform, problem));
    platform->backend = platform->board->listener ? &trap_backend : &ptrace_backend;
    return 0;
}

enum platform_kind platform_kind(const struct platform *platform)
{
    return platform->backend == &trap_backend ? PLATFORM_TRAP : PLATFORM_PTRACE;
}

void platform_poll(struct platform *platform, bool idle)
{
    /* Sending takes reports from threads, and those may wake tasks. */
    idle &= list_empty(&platform->to_interrupt);
    contexts_send_interrupts(platform);
    platform->backend->poll(platform, idle);
}

bool platform_quiet(struct platform *platform)
{
    if (!list_empty(&platform->running))
        return false;
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        LIST_FOR_EACH(context, &space->contexts, struct context, link)
            if (context_alive(context) && !platform->backend->parked(context))
                return false;
    return true;
}

guest_addr platform_address_limit(const struct platform *platform)
{
    return platform->region;
}

int platform_vdso(const struct platform *platform, size_t *size)
{
    *size = platform->vdso_size;
    return platform->vdso_fd;
}

size_t platform_vector_size(const struct platform *platform)
{
    return platform->vectors.size;
}
