#include "host/server/guest/transfers.h"

#include "base/scope.h"

#include <sys/stat.h>

glovebox_transfer *transfer_begin(struct exchange *exchange, struct sandbox *sandbox,
                                  const glovebox_file_request *request)
{
    glovebox_error error;
    AUTO_TRANSFER transfer = NULL;
    if (check_running(exchange, sandbox) < 0)
        return NULL;
    if (glovebox_transfer_start(sandbox_id(sandbox), request, &transfer, &error) < 0)
        fail_in(exchange, sandbox, &error);
    else if (glovebox_transfer_fd(transfer) < 0)
        exchange_fail(exchange, 503, "the server is out of descriptors");
    else if (check_running(exchange, sandbox) == 0)
        return TAKE(transfer);
    return NULL;
}

int transfer_await(struct exchange *exchange, struct sandbox *sandbox, glovebox_transfer *transfer,
                   const void **data, size_t *size)
{
    glovebox_error error;
    int event;
    while (!(event = glovebox_transfer_next(transfer, 0, data, size, &error)))
        TRY(await_readable(exchange, glovebox_transfer_fd(transfer), -1));
    return event < 0 ? fail_in(exchange, sandbox, &error) : event;
}

int transfer_call(struct exchange *exchange, struct sandbox *sandbox, const glovebox_file_request *request)
{
    AUTO_TRANSFER transfer = transfer_begin(exchange, sandbox, request);
    if (!transfer)
        return -1;
    while (TRY(transfer_await(exchange, sandbox, transfer, NULL, NULL)) != GLOVEBOX_TRANSFER_ENDED)
        continue;
    return 0;
}

long mode_at(struct exchange *exchange, struct sandbox *sandbox, const char *path)
{
    TRY(check_running(exchange, sandbox));
    glovebox_file_request request = {.operation = GLOVEBOX_STAT, .flags = GLOVEBOX_FOLLOW, .path = path};
    AUTO_FREE glovebox_entry *entries = NULL;
    size_t count = 0;
    glovebox_error error;
    if (glovebox_files_call(sandbox_id(sandbox), &request, &entries, &count, &error) == 0)
        return count ? entries[0].mode : 0;
    struct failure failure = failure_of(sandbox, &error);
    return failure.status <= 404 ? 0 : fail_for(exchange, failure);
}

int check_working_folder(struct exchange *exchange, struct sandbox *sandbox, const char *path)
{
    long mode = TRY(mode_at(exchange, sandbox, path));
    return S_ISDIR(mode) ? 0
                         : exchange_fail(exchange, 400, "cwd %.400s does not exist, or is no folder", path);
}
