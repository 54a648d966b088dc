/* Brings a space to rest so that it can be looked at, without running the event loop. */
#include "platform/host/threads.h"

#include <sched.h>

/* A thread that has been interrupted runs no more guest code, however long it waits for a core. So only one
 * that ignores the interrupt uses up the first two of these. The last is for a host that is overloaded. */
#define CPU_ALLOWED (20 * MILLISECOND)
#define GROWTH_ALLOWED (4 * MIB)
#define PATIENCE (200 * MILLISECOND)

static bool runs_on(struct space *space, const struct space_usage *before)
{
    struct space_usage now;
    return space_usage(space, &now) || now.anonymous > before->anonymous + GROWTH_ALLOWED ||
           now.user + now.system >= before->user + before->system + CPU_ALLOWED;
}

/* A trapped thread has to run to give up its registers. */
static void collect_post(struct context *context)
{
    struct space *space = context->space;
    struct space_usage before;
    if (space_usage(space, &before))
        return;
    LIST_FOR_EACH(member, &space->contexts, struct context, link)
        if (context_running(member))
            trap_backend.interrupt(member);
    if (!context_running(context))
        return;
    space->held = false;
    trap_backend.hold(space);
    nanoseconds deadline = deadline_after(PATIENCE);
    while (context_running(context) && monotonic_now() < deadline && !runs_on(space, &before)) {
        sched_yield();
        trap_backend.interrupt(context);
    }
    platform_hold(space->platform, true);
}

bool context_halt(struct context *context)
{
    struct platform *platform = context->space->platform;
    platform_hold(platform, true);
    if (platform->backend == &ptrace_backend)
        while (context_running(context))
            threads_wait(platform);
    else if (context_running(context))
        collect_post(context);
    return context_alive(context) && !context_running(context);
}
