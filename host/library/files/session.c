#include "host/library/files/session.h"

#include "host/library/error.h"
#include "host/text/units.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int code_of(int failure)
{
    switch (-failure) {
    case 0:
        return GLOVEBOX_OK;
    case ENOENT:
        return GLOVEBOX_NOT_FOUND;
    case EEXIST:
        return GLOVEBOX_EXISTS;
    case EINVAL:
    case ENAMETOOLONG:
        return GLOVEBOX_INVALID;
    case EAGAIN:
        return GLOVEBOX_BUSY;
    case ESHUTDOWN:
        return GLOVEBOX_PAUSED;
    default:
        return GLOVEBOX_FAILED;
    }
}

int files_fail(glovebox_error *error, int failure, const char *format, ...)
{
    char text[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    error_set(error, code_of(failure), "%s", text);
    if (error)
        error->number = -failure;
    return code_of(failure);
}

/* Short enough that the cause still fits when every byte is escaped. */
#define CANNOT "cannot %s %.400s: "

int files_fail_on_host(int failure, const char *action, const char *path, glovebox_error *error)
{
    return files_fail(error, failure, CANNOT "%s", action, path, strerror(-failure));
}

static const char *cause_of(int failure, enum file_operation operation)
{
    switch (-failure) {
    case ESHUTDOWN:
        return "the sandbox was paused meanwhile; try again";
    case ECONNRESET:
        return "the sandbox was paused or ended meanwhile";
    case ETIMEDOUT:
        return "the time for it ran out";
    case EAGAIN:
        return "the sandbox has too many clients; try again";
    case ESTALE:
        return "it shrank while it was being read";
    case EPROTO:
        return "the sandbox broke the protocol";
    case EFBIG:
        return operation == FILES_WRITE ? "it is too large"
                                        : "it is over the size limit; raise it with --max-files";
    case EINVAL:
        return operation == FILES_READ || operation == FILES_WRITE ? "it is not a regular file"
                                                                   : strerror(EINVAL);
    default:
        return strerror(-failure);
    }
}

int file_session_fail(const struct file_session *session, int failure, const char *action, const char *path,
                      glovebox_error *error)
{
    if (failure == -ENOSPC)
        return files_fail(error, failure,
                          CANNOT
                          "the sandbox is full at its %s memory limit; remove files, or create one with "
                          "more --memory",
                          action, path, format_size(session->visit.limits.memory).text);
    return files_fail(error, failure, CANNOT "%s", action, path,
                      cause_of(failure, session->client.operation));
}

static nanoseconds deadline_of(double timeout)
{
    if (timeout == 0)
        return 0;
    return timeout < 0 || timeout > 1e9 ? NEVER : deadline_after((nanoseconds)(timeout * SECOND));
}

int file_session_open(struct file_session *session, const char *sandbox, double timeout,
                      glovebox_error *error)
{
    if (!sandbox || !(timeout >= 0 || timeout == GLOVEBOX_NO_LIMIT))
        return files_fail(error, -EINVAL, "%s",
                          sandbox ? "a timeout cannot be negative" : "a sandbox is needed");
    session->client.deadline = deadline_of(timeout);
    struct problem problem = {0};
    TRY(error_from(error, sandbox_visit((struct sandbox_name){NULL, sandbox}, &session->visit, &problem),
                   &problem));
    session->client.channel = session->visit.control;
    char notices[sizeof problem.message] = "";
    for (size_t i = 0; i < session->visit.notices.count; i++) {
        size_t used = strlen(notices);
        snprintf(notices + used, sizeof notices - used, "%s%s", i ? "; " : "",
                 session->visit.notices.items[i]);
    }
    return files_fail(error, 0, "%s", notices);
}
