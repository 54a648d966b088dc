/* The calls of filesystem.Filesystem that concern one entry. */
#include "base/scope.h"
#include "host/server/guest/entries.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"
#include "host/server/guest/transfers.h"

#include <sys/stat.h>

static int read_path(struct exchange *exchange, struct sandbox *sandbox, struct path *path)
{
    const cJSON *request = rpc_read(exchange, sandbox, BODY_MAX);
    return request ? field_path(exchange, request, "path", path) : -1;
}

static int reply_entry(struct exchange *exchange, struct sandbox *sandbox, const char *path)
{
    TRY(check_running(exchange, sandbox));
    glovebox_file_request request = {.operation = GLOVEBOX_STAT, .path = path};
    AUTO_FREE glovebox_entry *entries = NULL;
    size_t count = 0;
    glovebox_error error;
    if (glovebox_files_call(sandbox_id(sandbox), &request, &entries, &count, &error) < 0)
        return error.number == ENOTDIR ? exchange_fail(exchange, 404, "%s", error.message)
                                       : fail_in(exchange, sandbox, &error);
    AUTO_JSON reply = cJSON_CreateObject();
    cJSON *entry = count ? describe_entry(entries, path) : NULL;
    if (cJSON_AddItemToObjectCS(reply, "entry", entry))
        return exchange_reply_json(exchange, 200, TAKE(reply));
    cJSON_Delete(entry);
    return fail_for(exchange, server_out_of_memory);
}

int filesystem_stat(struct exchange *exchange, struct sandbox *sandbox)
{
    struct path path;
    TRY(read_path(exchange, sandbox, &path));
    return reply_entry(exchange, sandbox, path.text);
}

int filesystem_make_folder(struct exchange *exchange, struct sandbox *sandbox)
{
    struct path path;
    TRY(read_path(exchange, sandbox, &path));
    /* A client takes already_exists to mean that the folder is there. */
    long mode = TRY(mode_at(exchange, sandbox, path.text));
    if (mode && !S_ISDIR(mode))
        return exchange_fail(exchange, 400, "%.400s exists, and is no folder", path.text);
    TRY(transfer_call(exchange, sandbox,
                      &(glovebox_file_request){.operation = GLOVEBOX_MAKE_FOLDER, .path = path.text}));
    return reply_entry(exchange, sandbox, path.text);
}

int filesystem_move(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *request = rpc_read(exchange, sandbox, BODY_MAX);
    if (!request)
        return -1;
    struct path source, destination;
    TRY(field_path(exchange, request, "source", &source));
    TRY(field_path(exchange, request, "destination", &destination));
    glovebox_file_request move = {
        .operation = GLOVEBOX_RENAME, .path = source.text, .new_path = destination.text};
    TRY(transfer_call(exchange, sandbox, &move));
    return reply_entry(exchange, sandbox, destination.text);
}

/* As in E2B, what is not there needs no removing. */
int filesystem_remove(struct exchange *exchange, struct sandbox *sandbox)
{
    struct path path;
    TRY(read_path(exchange, sandbox, &path));
    glovebox_file_request request = {
        .operation = GLOVEBOX_REMOVE, .flags = GLOVEBOX_RECURSIVE, .path = path.text};
    glovebox_error error;
    if (glovebox_files_call(sandbox_id(sandbox), &request, NULL, NULL, &error) < 0 && error.number != ENOENT)
        return fail_in(exchange, sandbox, &error);
    return rpc_reply_empty(exchange);
}
