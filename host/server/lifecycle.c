#include "host/server/lifecycle.h"

#include "base/scope.h"
#include "host/server/fields.h"
#include "host/server/log.h"
#include "host/server/network.h"

#include <stdarg.h>
#include <stdio.h>

int describe_failure(glovebox_error *error, enum glovebox_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->number = 0;
    return error->code = code;
}

int describe_lack(const struct server *server, enum admission lack, glovebox_error *error)
{
    if (lack == NO_STORAGE)
        return describe_failure(error, GLOVEBOX_BUSY,
                                "the server holds its limit of %lu sandboxes and snapshots (--max-stored)",
                                server->settings.max_stored);
    return describe_failure(error, GLOVEBOX_BUSY,
                            "the server is running its limit of %lu sandboxes (--max-sandboxes)",
                            server->settings.max_sandboxes);
}

static int lack_memory(glovebox_error *error)
{
    return describe_failure(error, GLOVEBOX_FAILED, "the server is out of memory");
}

static int require(const struct sandbox *sandbox, glovebox_error *error)
{
    if (sandbox->record.phase == PHASE_REMOVED)
        return describe_failure(error, GLOVEBOX_NOT_FOUND, "sandbox %s was not found", sandbox->record.id);
    return 0;
}

/* The operator may have removed it with `glovebox rm`. Other things that are missing give the same code. */
static int notice_removal(struct sandbox *sandbox, int result)
{
    AUTO_FREE char *json = NULL;
    if (result == GLOVEBOX_NOT_FOUND && glovebox_sandbox_inspect(sandbox->record.id, &json, NULL) == result)
        registry_drop(sandbox);
    return result;
}

static int store(struct sandbox *sandbox, const struct record *record, glovebox_error *error)
{
    AUTO_FREE char *assignment = record_print(record);
    if (!assignment)
        return lack_memory(error);
    return notice_removal(sandbox, glovebox_sandbox_set_metadata(record->id, assignment, error));
}

/* Shows clients the members of the record that can change. */
static void publish(struct sandbox *sandbox, const struct record *record)
{
    HOLD(&sandbox->server->registry.lock);
    sandbox->record.phase = record->phase;
    sandbox->record.ends = record->ends;
    sandbox->record.timeout = record->timeout;
    sandbox->record.network = record->network;
    sandbox->retry_at = 0;
}

static void set_place(struct sandbox *sandbox, bool has_place)
{
    HOLD(&sandbox->server->registry.lock);
    sandbox->server->registry.places -= sandbox->has_place && !has_place;
    sandbox->has_place = has_place;
}

static int wake(struct sandbox *sandbox, glovebox_error *error)
{
    glovebox_file_request request = {.operation = GLOVEBOX_STAT, .path = "/"};
    TRY(notice_removal(sandbox, glovebox_files_call(sandbox->record.id, &request, NULL, NULL, error)));
    if (error->message[0])
        log_event("warning", "woke", sandbox->record.id, error->message);
    return 0;
}

static int apply_network(struct sandbox *sandbox, const cJSON *network, glovebox_error *error)
{
    AUTO_FREE char *policy = network_policy(&sandbox->server->settings, network);
    if (!policy)
        return lack_memory(error);
    return notice_removal(sandbox, glovebox_sandbox_set_policy(sandbox->record.id, policy, error));
}

static int create(struct sandbox *sandbox, const struct record *record, glovebox_options *options,
                  glovebox_error *error)
{
    const struct server_settings *settings = &sandbox->server->settings;
    AUTO_FREE char *assignment = record_print(record);
    AUTO_FREE char *policy = network_policy(settings, record->network);
    AUTO_FREE char *description = NULL;
    if (!assignment || !policy)
        return lack_memory(error);
    TRY(glovebox_options_set(options, "metadata", assignment, error));
    TRY(glovebox_options_set(options, "policy-json", policy, error));
    TRY(glovebox_options_set(options, "ceiling-json", settings->policy, error));
    TRY(glovebox_sandbox_create(record->id, options, GLOVEBOX_OWNER_PAUSES, &sandbox->owner, error));
    TRY(glovebox_sandbox_inspect(record->id, &description, error));
    AUTO_JSON json = cJSON_Parse(description);
    sandbox->cpus = (uint64_t)number_of(json, "cpus");
    sandbox->memory = (uint64_t)number_of(json, "memory_limit_bytes");
    return 0;
}

/* Until it has a record of its own, the copy would go with the server. */
static int copy(struct sandbox *sandbox, const struct record *record, struct sandbox *source,
                glovebox_error *error)
{
    TRY(require(source, error));
    sandbox->cpus = source->cpus;
    sandbox->memory = source->memory;
    TRY(notice_removal(source, glovebox_sandbox_fork(source->record.id, record->id, GLOVEBOX_OWNER_REMOVES,
                                                     &sandbox->owner, error)));
    TRY(store(sandbox, record, error));
    TRY(apply_network(sandbox, record->network, error));
    TRY(glovebox_sandbox_keep(record->id, error));
    return record->phase == PHASE_RUNNING ? wake(sandbox, error) : 0;
}

static struct record first_record(const struct sandbox *sandbox)
{
    struct record record = sandbox->record;
    record.phase = sandbox->has_place ? PHASE_RUNNING : PHASE_SNAPSHOT;
    record.ends = record.started + record.timeout;
    return record;
}

static int finish_start(struct sandbox *sandbox, struct record *record, int result)
{
    if (result < 0) {
        if (sandbox->owner >= 0)
            glovebox_sandbox_remove(record->id, NULL);
        registry_drop(sandbox);
        return result;
    }
    /* The time that a template took to build is not taken from its life. */
    record->ends = record_now() + record->timeout;
    if (record->ends > record->started + record->timeout + SECOND)
        store(sandbox, record, &(glovebox_error){0});
    else
        record->ends = record->started + record->timeout;
    publish(sandbox, record);
    sandbox->server->metrics.created += record->phase == PHASE_RUNNING;
    log_event("info", "created", record->id, phase_names[record->phase]);
    return 0;
}

int lifecycle_create(struct sandbox *sandbox, glovebox_options *options, glovebox_error *error)
{
    struct record record = first_record(sandbox);
    return finish_start(sandbox, &record, create(sandbox, &record, options, error));
}

int lifecycle_copy(struct sandbox *sandbox, struct sandbox *source, glovebox_error *error)
{
    struct record record = first_record(sandbox);
    return finish_start(sandbox, &record, copy(sandbox, &record, source, error));
}

int lifecycle_remove(struct sandbox *sandbox, glovebox_error *error)
{
    TRY(require(sandbox, error));
    TRY(notice_removal(sandbox, glovebox_sandbox_remove(sandbox->record.id, error)));
    registry_drop(sandbox);
    log_event("info", "removed", sandbox->record.id, NULL);
    return 0;
}

int lifecycle_pause(struct sandbox *sandbox, glovebox_error *error)
{
    TRY(require(sandbox, error));
    struct record before = sandbox->record, after = before;
    if (before.phase == PHASE_PAUSED)
        return describe_failure(error, GLOVEBOX_PAUSED, "sandbox %s is already paused", before.id);
    after.phase = PHASE_PAUSED;
    after.ends = record_now();
    /* First, so that no new request wakes it again. */
    publish(sandbox, &after);
    int result = notice_removal(sandbox, glovebox_sandbox_pause(before.id, error));
    if (result >= 0)
        result = store(sandbox, &after, error);
    if (result < 0 && sandbox->record.phase != PHASE_REMOVED)
        publish(sandbox, &before);
    TRY(result);
    set_place(sandbox, false);
    log_event("info", "paused", before.id, NULL);
    return 0;
}

int lifecycle_run_for(struct sandbox *sandbox, nanoseconds timeout, glovebox_error *error)
{
    TRY(require(sandbox, error));
    struct record record = sandbox->record;
    bool resumes = record.phase == PHASE_PAUSED;
    if (resumes && !registry_take_place(sandbox->server))
        return describe_lack(sandbox->server, NO_PLACE, error);
    set_place(sandbox, true);
    int result = resumes ? wake(sandbox, error) : 0;
    record.phase = PHASE_RUNNING;
    record.timeout = timeout;
    record.ends = record_now() + timeout;
    if (result >= 0)
        result = store(sandbox, &record, error);
    if (result < 0 && resumes) {
        glovebox_sandbox_pause(record.id, NULL);
        set_place(sandbox, false);
    }
    TRY(result);
    publish(sandbox, &record);
    if (resumes)
        log_event("info", "resumed", record.id, NULL);
    return 0;
}

int lifecycle_set_network(struct sandbox *sandbox, const cJSON *network, glovebox_error *error)
{
    TRY(require(sandbox, error));
    struct record record = sandbox->record;
    AUTO_JSON spare = cJSON_Duplicate(network, true);
    if (!spare)
        return lack_memory(error);
    record.network = spare;
    TRY(apply_network(sandbox, network, error));
    if (store(sandbox, &record, error) < 0) {
        apply_network(sandbox, sandbox->record.network, &(glovebox_error){0});
        return error->code;
    }
    spare = sandbox->record.network;
    publish(sandbox, &record);
    return 0;
}

int lifecycle_settle(struct sandbox *sandbox, glovebox_error *error)
{
    TRY(require(sandbox, error));
    if (sandbox->record.phase == PHASE_RUNNING)
        return wake(sandbox, error);
    return notice_removal(sandbox, glovebox_sandbox_pause(sandbox->record.id, error));
}
