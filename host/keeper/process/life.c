#include "base/scope.h"
#include "host/keeper/process/keeper.h"

#include <poll.h>

#define LONGEST_TICK SECOND
#define SHORTEST_TICK (10 * MILLISECOND)

/* How long the sentry may say nothing while a client depends on it, and while it restores or saves. */
#define PING_PATIENCE (10 * SECOND)
#define WORK_PATIENCE (60 * SECOND)

/* A sandbox is quiet while it uses less than this fraction of one core. */
enum { QUIET_SHARE = 100 };

bool life_is_over(const struct keeper *keeper)
{
    return keeper->owners[OWNER_REMOVES].fd == -EPIPE ||
           clock_read(CLOCK_REALTIME) >= keeper->settings.expires;
}

static void owners_changed(struct keeper *keeper, enum ownership ownership);

static void removers_ready(struct watch *watch, short events)
{
    owners_changed(CONTAINER_OF(watch, struct keeper, owners[OWNER_REMOVES]), OWNER_REMOVES);
}

static void pausers_ready(struct watch *watch, short events)
{
    owners_changed(CONTAINER_OF(watch, struct keeper, owners[OWNER_PAUSES]), OWNER_PAUSES);
}

/* The watch's descriptor is owners_watch's error while there is nothing to watch. */
static void owners_changed(struct keeper *keeper, enum ownership ownership)
{
    struct watch *watch = &keeper->owners[ownership];
    bool had_owners = watch->events;
    if (had_owners)
        close(watch->fd);
    watch->fd = owners_watch(keeper->place.folder, ownership);
    watch->events = watch->fd < 0 ? 0 : POLLIN;
    watch->ready = ownership == OWNER_REMOVES ? removers_ready : pausers_ready;
    keeper->pause_wanted |= ownership == OWNER_PAUSES && had_owners && watch->fd == -EPIPE;
}

static void schedule_tick(struct keeper *keeper)
{
    nanoseconds left = keeper->settings.expires - clock_read(CLOCK_REALTIME);
    nanoseconds wanted = MIN(keeper->settings.idle / 4, left);
    keeper->period = MAX(SHORTEST_TICK, MIN(LONGEST_TICK, wanted));
    timer_start(&keeper->loop, &keeper->tick, deadline_after(keeper->period));
}

/* Killing it loses changes, so a sentry that nobody is waiting for is left to recover. */
static void check_sentry(struct keeper *keeper)
{
    bool at_work = !keeper->ready || keeper->save.active;
    if (at_work || !list_empty(&keeper->clients))
        keeper->silence += keeper->period;
    if (keeper->silence <= (at_work ? WORK_PATIENCE : PING_PATIENCE) || keeper->sentry_gone)
        return;
    keeper->sentry_gone = keeper->has_outcome = true;
    keeper->outcome = (struct outcome){.status = RUN_ERROR, .message = "the sentry hung"};
}

static void tick_expired(struct timer *timer)
{
    struct keeper *keeper = CONTAINER_OF(timer, struct keeper, tick);
    if (keeper->ending)
        return;
    if (keeper->listener.ready)
        keeper->listener.events = POLLIN;
    check_sentry(keeper);
    clients_give_status(keeper);
    orders_ping(keeper);
    network_store_usage(keeper, false);
    schedule_tick(keeper);
}

void life_start(struct keeper *keeper)
{
    for (enum ownership ownership = OWNER_REMOVES; ownership <= OWNER_PAUSES; ownership++) {
        owners_changed(keeper, ownership);
        loop_watch(&keeper->loop, &keeper->owners[ownership]);
    }
    keeper->tick.expired = tick_expired;
    schedule_tick(keeper);
}

int life_reload(struct keeper *keeper, struct problem *problem)
{
    const struct place *place = &keeper->place;
    owners_changed(keeper, OWNER_REMOVES);
    owners_changed(keeper, OWNER_PAUSES);
    struct policy *policy = NULL;
    TRY(place_read_policy(place, POLICY_FILE, &policy, problem));
    egress_replace_policy(&keeper->services.egress, policy);

    CLEANUP(settings_free) struct settings settings;
    TRY(settings_read(place->folder, place->name, &settings, problem));
    if (settings.expires != keeper->settings.expires) {
        keeper->settings.expires = settings.expires;
        schedule_tick(keeper);
    }
    return 0;
}

void life_stir(struct keeper *keeper)
{
    keeper->sleep_wanted = false;
    keeper->quiet.since = monotonic_now();
    keeper->quiet.cpu = keeper->status.cpu;
    keeper->quiet.connections = keeper->services.egress.gateway.made;
}

void life_review(struct keeper *keeper)
{
    const struct sandbox_status *status = &keeper->status;
    const struct egress_service *egress = &keeper->services.egress;
    nanoseconds idle = keeper->settings.idle;
    bool connected = !egress_idle(egress) || egress->gateway.made != keeper->quiet.connections ||
                     keeper->job.network->published_count;
    bool working = (uint64_t)status->cpu - (uint64_t)keeper->quiet.cpu > (uint64_t)idle / QUIET_SHARE;
    if (status->visits || connected || working)
        life_stir(keeper);
    else
        keeper->sleep_wanted = monotonic_now() - keeper->quiet.since >= idle && status->unvisited >= idle;
}
