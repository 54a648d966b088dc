#include "host/server/guest/changes.h"

#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"
#include "host/server/guest/state.h"

glovebox_transfer *changes_watch(struct exchange *exchange, struct sandbox *sandbox, const cJSON *asked)
{
    struct path folder;
    int recursive = field_switch(exchange, asked, "recursive");
    if (recursive < 0 || field_path(exchange, asked, "path", &folder) < 0)
        return NULL;
    if (cJSON_IsTrue(member_of(asked, "includeEntry")) || cJSON_IsTrue(member_of(asked, "include_entry"))) {
        exchange_fail(exchange, 501, "includeEntry is not supported; call Stat for the event's name");
        return NULL;
    }
    glovebox_file_request request = {
        .operation = GLOVEBOX_WATCH, .path = folder.text, .flags = recursive ? GLOVEBOX_RECURSIVE : 0};
    AUTO_TRANSFER transfer = transfer_begin(exchange, sandbox, &request);
    return transfer && transfer_await(exchange, sandbox, transfer, NULL, NULL) >= 0 ? TAKE(transfer) : NULL;
}

const glovebox_entry *changes_next(glovebox_transfer *transfer, glovebox_error *error)
{
    glovebox_error met;
    int event = glovebox_transfer_next(transfer, 0, NULL, NULL, &met);
    const glovebox_entry *entry = glovebox_transfer_entry(transfer);
    if (event < 0)
        *error = met;
    else if (event == GLOVEBOX_TRANSFER_ENTRY && entry->change != GLOVEBOX_CHANGES_LOST)
        return entry;
    else if (event != GLOVEBOX_TRANSFER_NOTHING)
        *error = (glovebox_error){GLOVEBOX_BUSY, 0,
                                  "changes came faster than they were taken, and some were lost"};
    return NULL;
}

/* As in E2B, a move is a RENAME of the old name and a CREATE of the new. */
bool changes_describe(cJSON *item, const glovebox_entry *entry)
{
    static const char *const types[] = {
        [GLOVEBOX_PRESENT] = "EVENT_TYPE_UNSPECIFIED", [GLOVEBOX_CREATED] = "EVENT_TYPE_CREATE",
        [GLOVEBOX_WRITTEN] = "EVENT_TYPE_WRITE",       [GLOVEBOX_REMOVED] = "EVENT_TYPE_REMOVE",
        [GLOVEBOX_MOVED_AWAY] = "EVENT_TYPE_RENAME",   [GLOVEBOX_MOVED_HERE] = "EVENT_TYPE_CREATE",
        [GLOVEBOX_ATTRIBUTES] = "EVENT_TYPE_CHMOD"};
    size_t change = (size_t)entry->change < COUNT_OF(types) ? (size_t)entry->change : GLOVEBOX_PRESENT;
    return json_add_text(item, "name", entry->path) && json_add_text(item, "type", types[change]);
}

int watch_stream(struct exchange *exchange, struct sandbox *sandbox)
{
    AUTO_RPC_STREAM stream;
    TRY(rpc_stream_open(&stream, exchange, sandbox, "{\"keepalive\":{}}"));
    AUTO_LONG_CALL state = long_call_begin(exchange, sandbox);
    AUTO_TRANSFER transfer = state ? changes_watch(exchange, sandbox, stream.request) : NULL;
    if (!transfer)
        return -1;
    TRY(rpc_send(&stream, "{\"start\":{}}"));
    for (glovebox_error error = {0};;) {
        const glovebox_entry *entry = changes_next(transfer, &error);
        if (error.code)
            return rpc_fail(&stream, failure_of(sandbox, &error));
        if (entry) {
            AUTO_JSON message = cJSON_CreateObject();
            bool whole = changes_describe(cJSON_AddObjectToObject(message, "filesystem"), entry);
            TRY(rpc_send_json(&stream, whole ? TAKE(message) : NULL));
        }
        TRY(rpc_wait(&stream, &(struct pollfd){glovebox_transfer_fd(transfer), POLLIN, 0}, 1, !entry));
    }
}
