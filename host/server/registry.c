#include "host/server/registry.h"

#include "base/scope.h"
#include "host/server/server.h"

#include <string.h>

struct sandbox *sandbox_new(struct server *server, struct record *record)
{
    struct sandbox *sandbox = calloc(1, sizeof *sandbox);
    if (!sandbox) {
        record_free(record);
        return NULL;
    }
    *sandbox = (struct sandbox){
        .server = server, .turn = PTHREAD_MUTEX_INITIALIZER, .record = *record, .owner = -1, .references = 1};
    record->metadata = record->network = NULL;
    return sandbox;
}

struct sandbox *sandbox_hold(struct sandbox *sandbox)
{
    if (sandbox)
        sandbox->references++;
    return sandbox;
}

static bool was_last_reference(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    return !--sandbox->references;
}

void sandbox_release(struct sandbox **held)
{
    struct sandbox *sandbox = TAKE(*held);
    if (!sandbox || !was_last_reference(sandbox))
        return;
    if (sandbox->state)
        sandbox->destroy_state(sandbox->state);
    scope_close(&sandbox->owner);
    record_free(&sandbox->record);
    pthread_mutex_destroy(&sandbox->turn);
    free(sandbox);
}

const char *sandbox_id(const struct sandbox *sandbox)
{
    return sandbox->record.id;
}

const struct command_limits *sandbox_limits(const struct sandbox *sandbox)
{
    return &sandbox->server->settings.limits;
}

bool sandbox_is_running(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    return sandbox->record.phase == PHASE_RUNNING;
}

void *sandbox_state(struct sandbox *sandbox, void *(*make)(void), void (*destroy)(void *state))
{
    HOLD(&sandbox->server->registry.lock);
    if (!sandbox->state && make) {
        sandbox->state = make();
        sandbox->destroy_state = destroy;
    }
    return sandbox->state;
}

static struct sandbox *with_key(struct registry *registry, const char *key)
{
    if (key[0])
        LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link)
            if (!strcmp(sandbox->record.idempotency_key, key))
                return sandbox;
    return NULL;
}

static void add(struct registry *registry, struct sandbox *sandbox, bool to_run)
{
    list_append(&registry->sandboxes, &sandbox_hold(sandbox)->link);
    registry->stored++;
    registry->places += to_run;
    sandbox->has_place = to_run;
}

enum admission registry_admit(struct sandbox *sandbox, bool to_run)
{
    struct registry *registry = &sandbox->server->registry;
    const struct server_settings *settings = &sandbox->server->settings;
    HOLD(&registry->lock);
    if (with_key(registry, sandbox->record.idempotency_key))
        return REPEATED;
    if (to_run && registry->places >= settings->max_sandboxes)
        return NO_PLACE;
    if (registry->stored >= settings->max_stored)
        return NO_STORAGE;
    add(registry, sandbox, to_run);
    return ADMITTED;
}

void registry_adopt(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    add(&sandbox->server->registry, sandbox, sandbox->record.phase == PHASE_RUNNING);
}

/* The caller has a reference, so the registry's is not the last. */
void registry_drop(struct sandbox *sandbox)
{
    struct registry *registry = &sandbox->server->registry;
    HOLD(&registry->lock);
    sandbox->record.phase = PHASE_REMOVED;
    if (!list_linked(&sandbox->link))
        return;
    list_remove(&sandbox->link);
    sandbox->references--;
    registry->stored--;
    registry->places -= sandbox->has_place;
    sandbox->has_place = false;
}

struct sandbox *registry_find(struct registry *registry, const char *id)
{
    HOLD(&registry->lock);
    LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link) {
        enum sandbox_phase phase = sandbox->record.phase;
        if ((phase == PHASE_RUNNING || phase == PHASE_PAUSED) && !strcmp(sandbox->record.id, id))
            return sandbox_hold(sandbox);
    }
    return NULL;
}

struct sandbox *registry_find_snapshot(struct registry *registry, const char *id_or_name)
{
    HOLD(&registry->lock);
    struct sandbox *latest = NULL;
    LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link) {
        const struct record *record = &sandbox->record;
        if (record->phase != PHASE_SNAPSHOT)
            continue;
        if (!strcmp(record->id, id_or_name))
            return sandbox_hold(sandbox);
        if (record->name[0] && !strcmp(record->name, id_or_name) &&
            (!latest || record->started >= latest->record.started))
            latest = sandbox;
    }
    return sandbox_hold(latest);
}

struct sandbox *registry_find_repeat(struct registry *registry, const char *idempotency_key)
{
    HOLD(&registry->lock);
    return sandbox_hold(with_key(registry, idempotency_key));
}

bool registry_take_place(struct server *server)
{
    HOLD(&server->registry.lock);
    bool has_room = server->registry.places < server->settings.max_sandboxes;
    server->registry.places += has_room;
    return has_room;
}

void registry_leave_place(struct server *server)
{
    HOLD(&server->registry.lock);
    server->registry.places--;
}

struct census registry_census(struct registry *registry)
{
    HOLD(&registry->lock);
    struct census census = {.places = registry->places};
    LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link)
        census.phases[sandbox->record.phase]++;
    return census;
}
