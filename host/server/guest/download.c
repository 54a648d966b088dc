#include "host/server/guest/handlers.h"
#include "host/server/guest/requests.h"
#include "host/server/guest/transfers.h"

int download_file(struct exchange *exchange, struct sandbox *sandbox)
{
    struct path path;
    TRY(check_user(exchange));
    TRY(guest_path(exchange, "path", exchange_query(exchange, "path"), &path));
    glovebox_file_request request = {
        .operation = GLOVEBOX_READ, .path = path.text, .max_bytes = sandbox_limits(sandbox)->max_files};
    AUTO_TRANSFER transfer = transfer_begin(exchange, sandbox, &request);
    if (!transfer)
        return -1;
    TRY(transfer_await(exchange, sandbox, transfer, NULL, NULL));
    /* A browser must not run what a guest wrote. */
    exchange_add_header(exchange, "Content-Disposition", "attachment");
    TRY(exchange_begin(exchange, 200, "application/octet-stream", glovebox_transfer_entry(transfer)->size));
    for (;;) {
        const void *data;
        size_t size;
        int event = transfer_await(exchange, sandbox, transfer, &data, &size);
        if (event != GLOVEBOX_TRANSFER_DATA)
            return event < 0 ? exchange_abort(exchange) : 0;
        TRY(exchange_write(exchange, data, size));
    }
}
