/* Lists sandboxes and snapshots, a page at a time. A page's token is the place of its last entry in the
 * order, so entries that come or go meanwhile move no others. */
#include "base/scope.h"
#include "host/server/control.h"
#include "host/server/fields.h"
#include "host/text/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { PAGE_MAX = 100, POSITION_BYTES = 16 + ID_BYTES };

struct filter {
    unsigned phases; /* a bit for each */
    const char *template, *source, *name, *after;
    struct strings metadata; /* a key, then its value */
    nanoseconds started_after;
    bool oldest_first;
    uint64_t limit;
};

struct entry {
    char position[POSITION_BYTES];
    const struct sandbox *sandbox;
};

static void filter_free(struct filter *filter)
{
    strings_free(&filter->metadata);
}

static char *decode_in_place(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *to = (char)strtoul((char[]){from[1], from[2], 0}, NULL, 16);
            from += 2;
        } else {
            *to = *(*from == '+' ? " " : from);
        }
    }
    *to = 0;
    return text;
}

/* It is a query within the query, and E2B's clients encode each key and value once more. */
static int read_metadata(struct exchange *exchange, const char *text, struct strings *list)
{
    AUTO_FREE char *copy = strdup(text);
    for (char *rest = copy, *value; (value = strsep(&rest, "&"));) {
        char *key = strsep(&value, "=");
        if (!value && key[0])
            return exchange_fail(exchange, 400, "'metadata' takes KEY=VALUE&KEY=VALUE");
        if (value && (strings_add(list, "%s", decode_in_place(decode_in_place(key))) < 0 ||
                      strings_add(list, "%s", decode_in_place(decode_in_place(value))) < 0))
            return exchange_fail(exchange, 503, "the server is out of memory");
    }
    return copy ? 0 : exchange_fail(exchange, 503, "the server is out of memory");
}

static int read_states(struct exchange *exchange, unsigned *phases)
{
    const char *text;
    for (size_t i = 0; (text = exchange_query_at(exchange, "state", i)); i++) {
        if (!strcmp(text, "running,paused") || !strcmp(text, "paused,running"))
            *phases |= 1 << PHASE_RUNNING | 1 << PHASE_PAUSED;
        else if (!strcmp(text, "running") || !strcmp(text, "paused"))
            *phases |= 1 << (text[0] == 'r' ? PHASE_RUNNING : PHASE_PAUSED);
        else
            return exchange_fail(exchange, 400, "'state' takes running, paused or both");
    }
    return 0;
}

static bool parse_date(const char *text, nanoseconds *date)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    nanoseconds fraction = 0;
    if (rest && *rest == '.')
        for (nanoseconds unit = SECOND / 10; isdigit((unsigned char)*++rest); unit /= 10)
            fraction += (*rest - '0') * unit;
    rest = rest ? strptime(rest, "%z", &parts) : NULL;
    if (!rest || *rest)
        return false;
    long offset = parts.tm_gmtoff;
    time_t seconds = timegm(&parts) - offset;
    *date = seconds < 0 ? 0 : from_timespec((struct timespec){seconds, fraction});
    return true;
}

static int read_filter(struct exchange *exchange, struct filter *filter)
{
    const char *limit = exchange_query(exchange, "limit"), *order = exchange_query(exchange, "order");
    const char *date = exchange_query(exchange, "startedAfter"),
               *metadata = exchange_query(exchange, "metadata");
    if (limit && (!parse_count(limit, &filter->limit) || !filter->limit || filter->limit > PAGE_MAX))
        return exchange_fail(exchange, 400, "'limit' takes a number from 1 to %d", PAGE_MAX);
    if (order && strcmp(order, "asc") != 0 && strcmp(order, "desc") != 0)
        return exchange_fail(exchange, 400, "'order' takes asc or desc");
    if (date && !parse_date(date, &filter->started_after))
        return exchange_fail(exchange, 400, "'startedAfter' takes a date such as 2026-01-31T12:00:00Z");
    filter->oldest_first = order && !strcmp(order, "asc");
    filter->template = exchange_query(exchange, "template");
    filter->after = exchange_query(exchange, "nextToken");
    if (filter->after && strlen(filter->after) != POSITION_BYTES - 1)
        return exchange_fail(exchange, 400, "'nextToken' is not one that a page gave");
    return metadata ? read_metadata(exchange, metadata, &filter->metadata) : 0;
}

static bool allows(const char *wanted, const char *text)
{
    return !wanted || !strcmp(wanted, text);
}

static bool passes(const struct filter *filter, const struct record *record)
{
    for (size_t i = 0; i < filter->metadata.count; i += 2) {
        const char *value = cJSON_GetStringValue(member_of(record->metadata, filter->metadata.items[i]));
        if (!value || strcmp(value, filter->metadata.items[i + 1]) != 0)
            return false;
    }
    return filter->phases & 1 << record->phase && record->started >= filter->started_after &&
           allows(filter->template, record->template) && allows(filter->source, record->source) &&
           (allows(filter->name, record->name) || allows(filter->name, record->id));
}

static int compare(const void *left, const void *right, void *context)
{
    const struct filter *filter = context;
    return filter->oldest_first ? strcmp(left, right) : strcmp(right, left);
}

static cJSON *make_page(struct exchange *exchange, struct registry *registry, struct filter *filter)
{
    HOLD(&registry->lock);
    AUTO_FREE struct entry *entries = calloc(registry->stored + 1, sizeof *entries);
    if (!entries)
        return NULL;
    size_t count = 0;
    LIST_FOR_EACH(sandbox, &registry->sandboxes, struct sandbox, link) {
        struct entry *entry = &entries[count];
        entry->sandbox = sandbox;
        snprintf(entry->position, sizeof entry->position, "%016lx%s", sandbox->record.started,
                 sandbox->record.id);
        count +=
            passes(filter, &sandbox->record) && (!filter->after || compare(entry, filter->after, filter) > 0);
    }
    qsort_r(entries, count, sizeof *entries, compare, filter);
    AUTO_JSON page = cJSON_CreateArray();
    for (size_t i = 0; page && i < MIN(count, filter->limit); i++) {
        bool is_snapshot = entries[i].sandbox->record.phase == PHASE_SNAPSHOT;
        if (!cJSON_AddItemToArray(
                page, (is_snapshot ? describe_snapshot : describe_sandbox)(entries[i].sandbox, false)))
            return NULL;
    }
    if (count > filter->limit)
        exchange_add_header(exchange, "X-Next-Token", entries[filter->limit - 1].position);
    return TAKE(page);
}

static int list(struct exchange *exchange, struct server *server, struct filter wanted)
{
    CLEANUP(filter_free) struct filter filter = wanted;
    TRY(read_filter(exchange, &filter));
    return exchange_reply_json(exchange, 200, make_page(exchange, &server->registry, &filter));
}

int list_running(struct exchange *exchange, struct server *server)
{
    unsigned phases = 0;
    TRY(read_states(exchange, &phases));
    return list(exchange, server,
                (struct filter){.phases = phases ? phases : 1 << PHASE_RUNNING, .limit = UINT64_MAX});
}

int list_sandboxes(struct exchange *exchange, struct server *server)
{
    unsigned phases = 0;
    TRY(read_states(exchange, &phases));
    return list(exchange, server,
                (struct filter){.phases = phases ? phases : 1 << PHASE_RUNNING | 1 << PHASE_PAUSED,
                                .limit = PAGE_MAX});
}

int list_snapshots(struct exchange *exchange, struct server *server)
{
    return list(exchange, server,
                (struct filter){.phases = 1 << PHASE_SNAPSHOT,
                                .source = exchange_query(exchange, "sandboxID"),
                                .name = exchange_query(exchange, "name"),
                                .limit = PAGE_MAX});
}
