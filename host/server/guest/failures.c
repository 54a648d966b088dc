#include "host/server/guest/failures.h"

#include "host/server/lock.h"
#include "host/server/registry.h"

#include <stdio.h>

const struct failure server_stopping = {503, "the server is stopping"};
const struct failure server_out_of_memory = {503, "the server is out of memory"};

static int status_of(const glovebox_error *error)
{
    switch (error->number) {
    case EACCES:
    case EPERM:
    case EROFS:
        return 403;
    case EISDIR:
    case ENOTDIR:
    case ENOTEMPTY:
    case ELOOP:
    case EXDEV:
    case EBUSY:
        return 400;
    case EFBIG:
        return 413;
    case ENOSPC:
    case ENOMEM:
        return 507;
    case ECONNRESET:
        return 502;
    case ETIMEDOUT:
        return 504;
    default:
        return error->code == GLOVEBOX_PAUSED ? 502 : status_of_code(error->code);
    }
}

bool sandbox_has_gone(struct sandbox *sandbox)
{
    HOLD(&sandbox->turn);
    return !sandbox_is_running(sandbox);
}

struct failure failure_of_absence(struct sandbox *sandbox)
{
    struct failure failure = {.status = 502};
    snprintf(failure.message, sizeof failure.message,
             "the running sandbox %s was not found: it has been paused or removed", sandbox_id(sandbox));
    return failure;
}

struct failure failure_of(struct sandbox *sandbox, const glovebox_error *error)
{
    struct failure failure = {.status = status_of(error)};
    if (failure.status == 502 || (failure.status == 404 && !error->number) || sandbox_has_gone(sandbox))
        return failure_of_absence(sandbox);
    snprintf(failure.message, sizeof failure.message, "%s", error->message);
    return failure;
}

int fail_for(struct exchange *exchange, struct failure failure)
{
    exchange_fail(exchange, failure.status, "%s", failure.message);
    return -1;
}

int fail_in(struct exchange *exchange, struct sandbox *sandbox, const glovebox_error *error)
{
    return fail_for(exchange, failure_of(sandbox, error));
}

int check_running(struct exchange *exchange, struct sandbox *sandbox)
{
    return sandbox_is_running(sandbox) ? 0 : fail_for(exchange, failure_of_absence(sandbox));
}

int await_readable(struct exchange *exchange, int fd, int milliseconds)
{
    enum wait_result result = exchange_wait(exchange, fd, milliseconds);
    if (result == WAIT_STOPPING)
        return fail_for(exchange, server_stopping);
    return result == WAIT_HUNG_UP ? -1 : 0;
}
