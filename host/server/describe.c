/* A sandbox as E2B's clients know it. */
#include "base/scope.h"
#include "host/server/control.h"
#include "host/server/fields.h"
#include "host/server/log.h"
#include "host/server/routes.h"
#include "host/text/units.h"

static bool add_network(cJSON *json, const cJSON *settings)
{
    cJSON *network = cJSON_AddObjectToObject(json, "network");
    const cJSON *allowed = member_of(settings, "allowOut"), *denied = member_of(settings, "denyOut");
    const cJSON *access = member_of(settings, "allow_internet_access");
    return cJSON_AddFalseToObject(network, "allowPublicTraffic") &&
           (!allowed || add_copy(network, "allowOut", allowed)) &&
           (!denied || add_copy(network, "denyOut", denied)) &&
           (!access || add_copy(json, "allowInternetAccess", access));
}

static bool add_lifecycle(cJSON *json, const struct record *record)
{
    cJSON *lifecycle = cJSON_AddObjectToObject(json, "lifecycle");
    return json_add_text(lifecycle, "onTimeout", record->auto_pause ? "pause" : "kill") &&
           cJSON_AddBoolToObject(lifecycle, "autoResume", record->auto_resume);
}

cJSON *describe_sandbox(const struct sandbox *sandbox, bool with_tokens)
{
    const struct record *record = &sandbox->record;
    AUTO_JSON json = cJSON_CreateObject();
    bool whole =
        json_add_text(json, "sandboxID", record->id) && json_add_text(json, "templateID", record->template) &&
        json_add_text(json, "clientID", "glovebox") && json_add_text(json, "envdVersion", envd_version) &&
        json_add_text(json, "state", phase_names[record->phase]) &&
        json_add_date(json, "startedAt", record->started) && json_add_date(json, "endAt", record->ends) &&
        json_add_count(json, "cpuCount", sandbox->cpus) &&
        json_add_count(json, "memoryMB", sandbox->memory / MIB) &&
        json_add_count(json, "diskSizeMB", sandbox->memory / MIB) &&
        add_copy(json, "metadata", record->metadata) && add_network(json, record->network) &&
        add_lifecycle(json, record);
    if (with_tokens)
        whole = whole && json_add_text(json, "envdAccessToken", record->access_token) &&
                json_add_text(json, "trafficAccessToken", record->traffic_token);
    return whole ? TAKE(json) : NULL;
}

cJSON *describe_snapshot(const struct sandbox *snapshot, bool with_tokens)
{
    const struct record *record = &snapshot->record;
    AUTO_JSON json = cJSON_CreateObject();
    struct strings names = {.items = (char *[]){(char *)record->name}, .count = record->name[0] != 0};
    bool whole = json_add_text(json, "snapshotID", record->id) &&
                 json_append_texts(cJSON_AddArrayToObject(json, "names"), &names);
    return whole ? TAKE(json) : NULL;
}

int get_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    if (sandbox->record.phase == PHASE_REMOVED)
        return exchange_fail(exchange, 404, "sandbox %s was not found", sandbox->record.id);
    return exchange_reply_json(exchange, 200, describe_sandbox(sandbox, true));
}

/* Of all its cores, since the last sample. */
static double cpu_percent(struct sandbox *sandbox, double cpu_ms, nanoseconds now)
{
    nanoseconds since = sandbox->sampled_at ? sandbox->sampled_at : sandbox->record.started;
    double share = (cpu_ms - sandbox->sampled_cpu_ms) * MILLISECOND / (double)MAX(now - since, MILLISECOND) /
                   (double)MAX(sandbox->cpus, 1);
    sandbox->sampled_at = now;
    sandbox->sampled_cpu_ms = cpu_ms;
    return 100 * MAX(0, MIN(share, 1));
}

/* Files live in memory, so the disk is the memory. */
static bool add_sample(cJSON *samples, struct sandbox *sandbox, const cJSON *status, nanoseconds now)
{
    cJSON *sample = json_append_object(samples);
    uint64_t used = (uint64_t)number_of(status, "memory_bytes");
    return json_add_date(sample, "timestamp", now) &&
           json_add_count(sample, "timestampUnix", (uint64_t)(now / SECOND)) &&
           json_add_count(sample, "cpuCount", sandbox->cpus) &&
           cJSON_AddNumberToObject(sample, "cpuUsedPct",
                                   cpu_percent(sandbox, number_of(status, "cpu_ms"), now)) &&
           json_add_count(sample, "memUsed", used) && json_add_count(sample, "memTotal", sandbox->memory) &&
           json_add_count(sample, "memCache", 0) && json_add_count(sample, "diskUsed", used) &&
           json_add_count(sample, "diskTotal", sandbox->memory);
}

int measure_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    const char *start_text = exchange_query(exchange, "start"), *end_text = exchange_query(exchange, "end");
    uint64_t start = 0, end = UINT64_MAX;
    if ((start_text && !parse_count(start_text, &start)) || (end_text && !parse_count(end_text, &end)))
        return exchange_fail(exchange, 400, "'start' and 'end' take seconds since 1970");
    HOLD(&sandbox->turn);
    glovebox_error error;
    AUTO_FREE char *description = NULL;
    if (glovebox_sandbox_inspect(sandbox->record.id, &description, &error) < 0)
        return exchange_fail_with(exchange, &error);
    AUTO_JSON status = cJSON_Parse(description);
    AUTO_JSON samples = cJSON_CreateArray();
    nanoseconds now = record_now();
    /* Clients round their times to seconds, and may take the end before they ask. */
    uint64_t second = (uint64_t)(now / SECOND);
    bool wanted = sandbox->record.phase == PHASE_RUNNING && start <= second + 1 && second - 1 <= end;
    bool whole = status && (!wanted || add_sample(samples, sandbox, status, now));
    return exchange_reply_json(exchange, 200, whole ? TAKE(samples) : NULL);
}
