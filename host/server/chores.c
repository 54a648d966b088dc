#include "host/server/chores.h"

#include "base/scope.h"
#include "host/server/fields.h"
#include "host/server/lifecycle.h"
#include "host/server/log.h"

#include <string.h>

enum { TICK_MILLISECONDS = 100, RETRY_SECONDS = 10, SAVERS = 4 };

/* The operator's policy may have changed. Rules that no longer fit within it leave the sandbox with none. */
static int renew_policy(struct sandbox *sandbox, glovebox_error *error)
{
    HOLD(&sandbox->turn);
    if (TRY(glovebox_sandbox_set_ceiling(sandbox->record.id, sandbox->server->settings.policy, error)) &&
        lifecycle_set_network(sandbox, sandbox->record.network, error) < 0)
        log_event("warning", "network closed", sandbox->record.id, error->message);
    return 0;
}

static void adopt(struct server *server, const cJSON *listed)
{
    const char *name = text_of(listed, "name");
    struct record record;
    if (!record_parse(text_of(member_of(listed, "metadata"), RECORD_KEY), &record))
        return;
    AUTO_SANDBOX sandbox = sandbox_new(server, &record);
    /* `glovebox fork` copies a record under another name. */
    if (!sandbox || strcmp(name, record.id) != 0 || cJSON_IsTrue(member_of(listed, "owned")))
        return;
    glovebox_error error;
    if (glovebox_sandbox_own(name, GLOVEBOX_OWNER_PAUSES, &sandbox->owner, &error) < 0 ||
        renew_policy(sandbox, &error) < 0) {
        log_event("error", "not adopted", name, error.message);
        return;
    }
    sandbox->cpus = (uint64_t)number_of(listed, "cpus");
    sandbox->memory = (uint64_t)number_of(listed, "memory_limit_bytes");
    sandbox->unsettled = record.phase == PHASE_RUNNING || !strcmp(text_of(listed, "state"), "awake");
    registry_adopt(sandbox);
}

int chores_adopt(struct server *server, struct problem *problem)
{
    glovebox_error error;
    AUTO_FREE char *json = NULL;
    if (glovebox_sandbox_list(&json, &error) < 0)
        return PROBLEM(problem, "%.1000s", error.message);
    AUTO_JSON list = cJSON_Parse(json);
    if (!list)
        return OUT_OF_MEMORY(problem);
    for (const cJSON *listed = list->child; listed; listed = listed->next)
        adopt(server, listed);
    return 0;
}

static bool has_expired(const struct record *record)
{
    return record->phase == PHASE_RUNNING && record->ends <= record_now();
}

static struct sandbox *next_chore(struct registry *registry)
{
    HOLD(&registry->lock);
    nanoseconds now = record_now();
    struct sandbox *unsettled = NULL;
    LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link) {
        if (sandbox->retry_at > now)
            continue;
        if (sandbox->record.phase == PHASE_RUNNING && sandbox->record.ends <= now)
            return sandbox_hold(sandbox);
        if (sandbox->unsettled)
            unsettled = sandbox;
    }
    if (unsettled)
        unsettled->unsettled = false;
    return sandbox_hold(unsettled);
}

static void put_off(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    sandbox->retry_at = record_now() + RETRY_SECONDS * SECOND;
}

static void do_chore(struct sandbox *sandbox)
{
    HOLD(&sandbox->turn);
    glovebox_error error;
    int result;
    if (has_expired(&sandbox->record)) {
        log_event("info", "expired", sandbox->record.id, NULL);
        result =
            sandbox->record.auto_pause ? lifecycle_pause(sandbox, &error) : lifecycle_remove(sandbox, &error);
        sandbox->server->metrics.expired += result >= 0;
    } else {
        result = lifecycle_settle(sandbox, &error);
    }
    if (result < 0 && sandbox->record.phase != PHASE_REMOVED) {
        log_event("error", "failed", sandbox->record.id, error.message);
        put_off(sandbox);
    }
}

void *chores_run(void *context)
{
    struct server *server = context;
    while (!server->stopping) {
        AUTO_SANDBOX sandbox = next_chore(&server->registry);
        if (sandbox)
            do_chore(sandbox);
        else
            poll(&(struct pollfd){.fd = server->stop_event, .events = POLLIN}, 1, TICK_MILLISECONDS);
    }
    return NULL;
}

struct saving {
    struct registry *registry;
    atomic_bool failed;
};

static struct sandbox *take_any(struct registry *registry)
{
    HOLD(&registry->lock);
    struct sandbox *sandbox = LIST_FIRST_OF(&registry->sandboxes, struct sandbox, link);
    if (sandbox)
        list_remove(&sandbox->link);
    return sandbox;
}

/* The records stay as they are, so those that were running will run again. */
static void *save_each(void *context)
{
    struct saving *saving = context;
    for (struct sandbox *sandbox; (sandbox = take_any(saving->registry)); sandbox_release(&sandbox)) {
        glovebox_error error;
        if (glovebox_sandbox_pause(sandbox->record.id, &error) < 0 && error.code != GLOVEBOX_NOT_FOUND) {
            log_event("error", "not saved", sandbox->record.id, error.message);
            saving->failed = true;
        }
    }
    return NULL;
}

bool chores_put_away(struct server *server)
{
    struct saving saving = {.registry = &server->registry};
    pthread_t others[SAVERS - 1];
    size_t count = 0;
    while (count < COUNT_OF(others) && !pthread_create(&others[count], NULL, save_each, &saving))
        count++;
    save_each(&saving);
    while (count)
        pthread_join(others[--count], NULL);
    return !saving.failed;
}
