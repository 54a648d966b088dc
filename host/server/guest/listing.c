/* ListDir. Entries are sorted and sent a batch at a time, so that no tree is too large for the server. */
#include "base/scope.h"
#include "host/server/guest/entries.h"
#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/rpc.h"
#include "host/server/guest/transfers.h"

#include <stdio.h>
#include <string.h>

enum { BATCH_BYTES = 512 * 1024 };

struct listing {
    struct exchange *exchange;
    struct strings batch; /* each is JSON that starts with the path */
    size_t batch_bytes;
    bool begun;
};

static void listing_free(struct listing *listing)
{
    strings_free(&listing->batch);
}

static int send_batch(struct listing *listing, const char *after)
{
    static const char opening[] = "{\"entries\":[";
    AUTO_FREE char *text = malloc(sizeof opening + listing->batch_bytes + strlen(after));
    if (!text)
        return fail_for(listing->exchange, server_out_of_memory);
    strings_sort(&listing->batch);
    char *end = stpcpy(text, listing->begun ? "" : opening);
    for (size_t i = 0; i < listing->batch.count; i++)
        end = stpcpy(stpcpy(end, i || listing->begun ? "," : ""), listing->batch.items[i]);
    end = stpcpy(end, after);
    strings_free(&listing->batch);
    listing->batch = (struct strings){0};
    listing->batch_bytes = 0;
    if (!listing->begun)
        TRY(exchange_begin(listing->exchange, 200, "application/json", CHUNKED));
    listing->begun = true;
    return exchange_write(listing->exchange, text, (size_t)(end - text));
}

static int add_entry(struct listing *listing, const char *folder, const glovebox_entry *entry)
{
    char path[2 * PATH_MAX + 1];
    snprintf(path, sizeof path, "%s/%s", folder[1] ? folder : "", entry->path);
    AUTO_JSON item = describe_entry(entry, path);
    AUTO_FREE char *text = cJSON_PrintUnformatted(item);
    if (!text || strings_add(&listing->batch, "%s", text) < 0)
        return fail_for(listing->exchange, server_out_of_memory);
    listing->batch_bytes += strlen(text) + strlen(",");
    return listing->batch_bytes < BATCH_BYTES ? 0 : send_batch(listing, "");
}

static int list(struct listing *listing, struct sandbox *sandbox, const glovebox_file_request *request)
{
    AUTO_TRANSFER transfer = transfer_begin(listing->exchange, sandbox, request);
    if (!transfer)
        return -1;
    for (int event; (event = transfer_await(listing->exchange, sandbox, transfer, NULL, NULL)) !=
                    GLOVEBOX_TRANSFER_ENDED;)
        if (TRY(event) == GLOVEBOX_TRANSFER_ENTRY)
            TRY(add_entry(listing, request->path, glovebox_transfer_entry(transfer)));
    return send_batch(listing, "]}");
}

int filesystem_list(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *asked = rpc_read(exchange, sandbox, BODY_MAX);
    if (!asked)
        return -1;
    const char *text;
    struct path folder;
    TRY(field_text(exchange, asked, "path", &text));
    TRY(guest_path(exchange, "path", text[0] ? text : USER_HOME, &folder));
    glovebox_file_request request = {
        .operation = GLOVEBOX_LIST, .path = folder.text, .max_bytes = sandbox_limits(sandbox)->max_files};
    request.depth = (uint32_t)TRY(field_count(exchange, asked, "depth", 0, UINT32_MAX));
    CLEANUP(listing_free) struct listing listing = {.exchange = exchange};
    return list(&listing, sandbox, &request) < 0 && listing.begun ? exchange_abort(exchange) : 0;
}
