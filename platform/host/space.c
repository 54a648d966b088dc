/* The life of a space: one host process. */
#include "base/channel.h"
#include "platform/host/lifetime.h"
#include "platform/host/mapper.h"
#include "platform/host/pages.h"
#include "platform/host/pool.h"
#include "platform/host/threads.h"
#include "platform/host/usage.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What the host kernel holds for a process besides its pages and page tables, its open /proc files included.
 */
#define PROCESS_COST (80 * KIB)

int space_allocate(struct platform *platform, struct space **result)
{
    struct ledger *ledger = platform->options.ledger;
    struct space *space = ledger_alloc(ledger, sizeof *space);
    if (!space)
        return -ENOMEM;
    space->platform = platform;
    int error = mapper_init(space);
    if (error < 0) {
        ledger_free(ledger, space);
        return error;
    }
    ledger_force_charge(ledger, PROCESS_COST);
    memset(space->handles, -1, sizeof space->handles);
    list_append(&platform->spaces, &space->link);
    *result = space;
    return 0;
}

static void space_free(struct space *space)
{
    struct platform *platform = space->platform;
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        context_free(context);
    for (size_t i = 0; i < HANDLE_COUNT; i++)
        if (space->handles[i] >= 0)
            close(space->handles[i]);
    pool_return(&platform->order_pool, space->order_index);
    list_remove(&space->link);
    ledger_uncharge(platform->options.ledger, PROCESS_COST);
    ledger_free(platform->options.ledger, space);
}

static int receive_handles(struct space *space, uint64_t cookie)
{
    for (;;) {
        struct introduction answer;
        struct channel_fds fds;
        if (TRY(channel_receive(CHANNEL_PROCESSES, &answer, sizeof answer, &fds, 0)) != sizeof answer)
            return -EPIPE;
        if (answer.cookie == cookie && fds.count == HANDLE_COUNT) {
            memcpy(space->handles, fds.fds, sizeof space->handles);
            return 0;
        }
        channel_close_fds(&fds);
        if (answer.cookie == cookie)
            return -EAGAIN;
    }
}

int space_fork(struct space *parent, struct space **result)
{
    struct platform *platform = parent->platform;
    struct space *space;
    TRY(space_allocate(platform, &space));
    pages_cancel_fill(parent);
    space->trampoline_bytes = parent->trampoline_bytes;

    struct introduction introduction = {.cookie = ++platform->introductions};
    mapper_order(space, ORDER(SYS_write, CHANNEL_PROCESSES,
                              mapper_data(space, &introduction, sizeof introduction), sizeof introduction));
    mapper_post(space);

    struct order clone = ORDER(SYS_clone, PROCESS_CLONE_FLAGS);
    clone.child = control_address(platform, space->orders);
    mapper_order(parent, clone);
    platform->early_count = 0;
    long id = mapper_run(parent);
    if (id < 0) {
        /* A child whose parent died before naming it stays in its first ptrace stop. */
        space_free(space);
        return id == -ENOMEM ? -ENOMEM : -EAGAIN;
    }

    mapper_attach(space, (int)id);
    if (mapper_wait(space) < 0 || receive_handles(space, introduction.cookie)) {
        space_destroy(space);
        return -EAGAIN;
    }
    *result = space;
    return 0;
}

int space_create(struct platform *platform, struct space **space)
{
    return space_fork(platform->origin, space);
}

void space_signal(struct space *space, int number)
{
    syscall(SYS_pidfd_send_signal, space->handles[HANDLE_PIDFD], number, NULL, 0);
}

static void space_kill(struct space *space)
{
    if (space->handles[HANDLE_PIDFD] >= 0) {
        space_signal(space, SIGKILL);
    } else {
        mapper_order(space, ORDER(SYS_exit_group, 0));
        mapper_post(space);
    }
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        context_unlist(context);
}

void space_destroy(struct space *space)
{
    pages_cancel_fill(space);
    if (space->platform->to_free.space == space)
        space->platform->to_free.space = NULL;
    if (!space->dead)
        space_kill(space);
    space->abandoned = true;
    if (space->dead)
        space_free(space);
}

void space_died(struct space *space)
{
    space->dead = true;
    thread_unregister(space->platform, &space->mapper);
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        context_lost(context);
    if (space->abandoned)
        space_free(space);
}

static bool holdable(const struct space *space)
{
    return space != space->platform->origin && !space->dead && !space->abandoned &&
           space->handles[HANDLE_PIDFD] >= 0;
}

static bool any_stopping(const struct platform *platform)
{
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        if (holdable(space) && space->held && !space->stopped)
            return true;
    return false;
}

static void confirm_holds(struct platform *platform)
{
    while (platform->backend->hold_is_confirmed && any_stopping(platform))
        threads_wait(platform);
}

/* All are told before any is waited for, since those that still run would slow each wait. */
static void set_held(struct platform *platform, bool held, bool sleepers_too)
{
    platform->held = held;
    LIST_FOR_EACH(space, &platform->spaces, struct space, link) {
        if (holdable(space) && space->held != held && (sleepers_too || !space_asleep(space))) {
            space->held = held;
            platform->backend->hold(space);
        }
    }
    confirm_holds(platform);
}

void space_hold(struct space *space, bool held)
{
    space->held = held;
    space->platform->backend->hold(space);
    confirm_holds(space->platform);
}

void platform_hold(struct platform *platform, bool held)
{
    if (held || platform->held)
        set_held(platform, held, true);
}

void platform_hold_awake(struct platform *platform)
{
    set_held(platform, true, false);
}

static struct space *first_kept_waiting(const struct platform *platform)
{
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        LIST_FOR_EACH(context, &space->contexts, struct context, link)
            if (space->held && holdable(space) && context_wants_a_core(context))
                return space;
    return NULL;
}

void platform_release_few(struct platform *platform)
{
    /* Each goes to the back of the queue, so that all have their turn. */
    struct space *space;
    for (unsigned turn = 0; turn < platform_host_cpus(platform) && (space = first_kept_waiting(platform));
         turn++) {
        list_remove(&space->link);
        list_append(&platform->spaces, &space->link);
        space->held = false;
        platform->backend->hold(space);
    }
}

bool platform_has_dying(const struct platform *platform)
{
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        if (space->abandoned && space->handles[HANDLE_PIDFD] >= 0)
            return true;
    return false;
}

void platform_reap_dying(struct platform *platform)
{
    while (platform_has_dying(platform))
        threads_wait(platform);
}

static bool any_alive(const struct platform *platform)
{
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        if (!space->dead)
            return true;
    return false;
}

void platform_kill_all(struct platform *platform)
{
    if (!platform->origin->dead)
        space_kill(platform->origin);
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        if (!space->dead && space->handles[HANDLE_PIDFD] >= 0)
            space_kill(space);
}

void platform_shutdown(struct platform *platform)
{
    while (any_alive(platform))
        threads_wait(platform);
    loop_unwatch(platform->options.loop, &platform->listener);
}
