#include "host/broker/services.h"

#include "host/bytecode/cache.h"
#include "host/text/programs.h"

#include <poll.h>

/* How long the upstreams have to take what the guests sent before they ended. */
#define UPSTREAM_GRACE (2 * SECOND)

/* After this long with no request for a file, the broker may run anywhere again. */
#define FILES_QUIET (20 * MILLISECOND)

static void files_fell_quiet(struct timer *timer)
{
    let_go_of_core();
}

/* The sentry waits for each answer. Left to itself, the host would wake an idle core for the broker and then
 * another for the sentry, which takes longer than the work. */
static void files_ready(struct watch *watch, short events)
{
    struct services *services = CONTAINER_OF(watch, struct services, files);
    if (view_serve(services->job->view, watch->fd) == -EPIPE)
        watch->events = 0;
    stay_on_core(view_asker_core(services->job->view));
    timer_start(services->loop, &services->files_quiet, deadline_after(FILES_QUIET));
}

static void processes_ready(struct watch *watch, short events)
{
    struct services *services = CONTAINER_OF(watch, struct services, processes);
    if (sentry_serve_introduction(services->sentry) == -EPIPE)
        watch->events = 0;
}

/* Guest processes share the sentry's descriptors, so the channels close only when all of them have gone. */
static void sentry_died(struct watch *watch, short events)
{
    watch->events = 0;
    sentry_kill(CONTAINER_OF(watch, struct services, death)->sentry);
}

void services_start(struct services *services)
{
    /* For the links to the network, and for the files on their way to all of this user's sentries. */
    allow_many_descriptors();
    const struct launched_sentry *sentry = services->sentry;
    services->files = (struct watch){sentry_channel(sentry, CHANNEL_FILES), POLLIN, files_ready};
    services->processes = (struct watch){sentry_channel(sentry, CHANNEL_PROCESSES), POLLIN, processes_ready};
    services->death = (struct watch){sentry->pidfd, POLLIN, sentry_died};
    services->files_quiet.expired = files_fell_quiet;
    loop_watch(services->loop, &services->death);
    loop_watch(services->loop, &services->files);
    loop_watch(services->loop, &services->processes);

    struct egress_service *egress = &services->egress;
    egress->gateway = (struct gateway){.loop = services->loop,
                                       .setup = services->job->network,
                                       .record = services->record,
                                       .denied = services->denied};
    egress->requests_channel = sentry_channel(sentry, CHANNEL_NETWORK);
    egress->arrivals_channel = sentry_channel(sentry, CHANNEL_ARRIVALS);
    egress->warn = services->warn;
    egress_start(egress);
}

void services_detach(struct services *services)
{
    egress_detach(&services->egress);
    timer_stop(services->loop, &services->files_quiet);
    let_go_of_core();
    loop_unwatch(services->loop, &services->death);
    loop_unwatch(services->loop, &services->files);
    loop_unwatch(services->loop, &services->processes);
}

void services_finish(struct services *services, const bool *impatient)
{
    nanoseconds deadline = deadline_after(UPSTREAM_GRACE);
    while (!egress_idle(&services->egress) && !*impatient && monotonic_now() < deadline)
        loop_wait(services->loop, deadline);
    egress_finish(&services->egress);
    if (services->job->python.text[0])
        bytecode_catch_up(services->job->python.text, services->job->view);
}
