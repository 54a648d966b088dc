/* Watches that the client polls. */
#include "base/scope.h"
#include "host/server/guest/changes.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"
#include "host/server/guest/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

enum { WATCHERS_MAX = 8, REPLY_BYTES = 128 * 1024, EVENT_BYTES = 128 };

struct watcher {
    struct list link;
    char id[17];
    glovebox_transfer *transfer;
    glovebox_error error; /* with a code, once it is over */
};

static void watcher_free(struct watcher *watcher)
{
    list_remove(&watcher->link);
    glovebox_transfer_free(watcher->transfer);
    free(watcher);
}

void watchers_free(struct list *watchers)
{
    LIST_FOR_EACH(watcher, watchers, struct watcher, link)
        watcher_free(watcher);
}

static bool add_watcher(struct guest_state *state, struct watcher *added)
{
    HOLD(&state->lock);
    size_t count = 0;
    LIST_FOR_EACH(watcher, &state->watchers, struct watcher, link)
        count++;
    if (count < WATCHERS_MAX)
        list_append(&state->watchers, &added->link);
    return count < WATCHERS_MAX;
}

int watcher_create(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *asked = rpc_read(exchange, sandbox, BODY_MAX);
    struct guest_state *state = asked ? guest_state(exchange, sandbox) : NULL;
    AUTO_TRANSFER transfer = state ? changes_watch(exchange, sandbox, asked) : NULL;
    if (!transfer)
        return -1;
    uint64_t number;
    struct watcher *watcher = getrandom(&number, sizeof number, 0) < 0 ? NULL : calloc(1, sizeof *watcher);
    if (!watcher)
        return fail_for(exchange, server_out_of_memory);
    watcher->transfer = TAKE(transfer);
    snprintf(watcher->id, sizeof watcher->id, "%016" PRIx64, number);
    AUTO_JSON reply = cJSON_CreateObject();
    if (json_add_text(reply, "watcherId", watcher->id) && add_watcher(state, watcher))
        return exchange_reply_json(exchange, 200, TAKE(reply));
    watcher_free(watcher);
    return exchange_fail(exchange, 429, "the sandbox already has %d watchers; remove one", WATCHERS_MAX);
}

static struct watcher *find(struct guest_state *state, const cJSON *asked)
{
    const char *id = text_of(asked, member_of(asked, "watcherId") ? "watcherId" : "watcher_id");
    LIST_FOR_EACH(watcher, &state->watchers, struct watcher, link)
        if (!strcmp(watcher->id, id))
            return watcher;
    return NULL;
}

/* False if there is no such watcher. What came before its failure is given first. */
static bool take_events(struct guest_state *state, const cJSON *asked, cJSON *events, glovebox_error *error)
{
    HOLD(&state->lock);
    struct watcher *watcher = find(state, asked);
    if (!watcher)
        return false;
    size_t bytes = 0;
    for (const glovebox_entry *entry; bytes < REPLY_BYTES && !watcher->error.code &&
                                      (entry = changes_next(watcher->transfer, &watcher->error));) {
        bytes += EVENT_BYTES + strlen(entry->path);
        if (!changes_describe(json_append_object(events), entry))
            watcher->error = (glovebox_error){GLOVEBOX_FAILED, 0, "the server ran out of memory"};
    }
    if (watcher->error.code)
        glovebox_transfer_free(TAKE(watcher->transfer));
    if (!bytes)
        *error = watcher->error;
    return true;
}

static int refuse_id(struct exchange *exchange)
{
    return exchange_fail(exchange, 404, "the sandbox has no watcher with that watcherId");
}

int watcher_events(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *asked = rpc_read(exchange, sandbox, BODY_MAX);
    struct guest_state *state = asked ? guest_state(exchange, sandbox) : NULL;
    if (!state)
        return -1;
    AUTO_JSON reply = cJSON_CreateObject();
    glovebox_error error = {0};
    if (!take_events(state, asked, cJSON_AddArrayToObject(reply, "events"), &error))
        return refuse_id(exchange);
    return error.code ? fail_in(exchange, sandbox, &error) : exchange_reply_json(exchange, 200, TAKE(reply));
}

int watcher_remove(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *asked = rpc_read(exchange, sandbox, BODY_MAX);
    struct guest_state *state = asked ? guest_state(exchange, sandbox) : NULL;
    if (!state)
        return -1;
    HOLD(&state->lock);
    struct watcher *watcher = find(state, asked);
    if (!watcher)
        return refuse_id(exchange);
    watcher_free(watcher);
    return rpc_reply_empty(exchange);
}
