#include "host/server/record.h"

#include "base/scope.h"
#include "host/server/fields.h"

#include <stdio.h>
#include <string.h>

const char *const phase_names[PHASE_END] = {"starting", "running", "paused", "snapshot", "removed"};

enum kind { TEXT, TIME, FLAG, OBJECT };

#define MEMBER(name, kind)                                                                         \
    {                                                                                              \
#name, kind, offsetof(struct record, name), sizeof(__typeof__(((struct record *)0)->name)) \
    }

static const struct member {
    const char *key;
    enum kind kind;
    size_t offset, size;
} members[] = {
    MEMBER(id, TEXT),
    MEMBER(access_token, TEXT),
    MEMBER(traffic_token, TEXT),
    MEMBER(template, TEXT),
    MEMBER(source, TEXT),
    MEMBER(name, TEXT),
    MEMBER(idempotency_key, TEXT),
    MEMBER(started, TIME),
    MEMBER(ends, TIME),
    MEMBER(timeout, TIME),
    MEMBER(auto_pause, FLAG),
    MEMBER(auto_resume, FLAG),
    MEMBER(metadata, OBJECT),
    MEMBER(network, OBJECT),
};

static bool print_member(cJSON *json, const struct member *member, const void *value)
{
    switch (member->kind) {
    case TEXT:
        return json_add_text(json, member->key, value);
    case TIME:
        return json_add_count(json, member->key, (uint64_t)(*(const nanoseconds *)value / MILLISECOND));
    case FLAG:
        return cJSON_AddBoolToObject(json, member->key, *(const bool *)value);
    default:
        return add_copy(json, member->key, *(cJSON *const *)value);
    }
}

char *record_print(const struct record *record)
{
    AUTO_JSON json = cJSON_CreateObject();
    bool whole = json_add_text(json, "state", phase_names[record->phase]);
    for (const struct member *member = members; member < members + COUNT_OF(members); member++)
        whole &= print_member(json, member, (const char *)record + member->offset);
    AUTO_FREE char *text = whole ? cJSON_PrintUnformatted(json) : NULL;
    char *assignment;
    return text && asprintf(&assignment, RECORD_KEY "=%s", text) >= 0 ? assignment : NULL;
}

static bool parse_member(const cJSON *item, const struct member *member, void *value)
{
    const nanoseconds most = NEVER / MILLISECOND;
    switch (member->kind) {
    case TEXT:
        return cJSON_IsString(item) &&
               (size_t)snprintf(value, member->size, "%s", item->valuestring) < member->size;
    case TIME:
        if (!cJSON_IsNumber(item) || item->valuedouble < 0 || item->valuedouble > (double)most)
            return false;
        *(nanoseconds *)value = (nanoseconds)item->valuedouble * MILLISECOND;
        return true;
    case FLAG:
        *(bool *)value = cJSON_IsTrue(item);
        return cJSON_IsBool(item);
    default:
        return cJSON_IsObject(item) && (*(cJSON **)value = cJSON_Duplicate(item, true));
    }
}

bool record_parse(const char *text, struct record *record)
{
    *record = (struct record){0};
    AUTO_JSON json = cJSON_Parse(text);
    for (enum sandbox_phase phase = PHASE_RUNNING; phase <= PHASE_SNAPSHOT; phase++)
        if (!strcmp(text_of(json, "state"), phase_names[phase]))
            record->phase = phase;
    bool whole = record->phase != PHASE_STARTING;
    for (const struct member *member = members; whole && member < members + COUNT_OF(members); member++)
        whole = parse_member(member_of(json, member->key), member, (char *)record + member->offset);
    if (whole && record->access_token[0] && record->traffic_token[0])
        return true;
    record_free(record);
    return false;
}

void record_free(struct record *record)
{
    cJSON_Delete(TAKE(record->metadata));
    cJSON_Delete(TAKE(record->network));
}

nanoseconds record_now(void)
{
    return clock_read(CLOCK_REALTIME) / MILLISECOND * MILLISECOND;
}
