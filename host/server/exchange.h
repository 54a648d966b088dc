/* One HTTP request and its reply, as a handler sees them.
 *
 * A handler is straight-line code on its connection's own thread, with a stack of 1 MiB. It may block, and
 * should wait with exchange_wait so that it hears when to give up. It reads what it wants of the body, and
 * then replies once: whole, or as a stream. No body can be read after the reply has begun, and no lock may be
 * held while reading or writing, since these wait for the client.
 *
 * Functions that give an int give -1 once there is nothing more for the handler to do but clean up: an error
 * has been replied, or the client is gone. So TRY passes them up. */
#pragma once

#include "host/library/glovebox.h"
#include "host/text/json.h"

#include <poll.h>
#include <sys/types.h>

struct exchange;

/* The request. Texts are decoded, hold no NUL, may not be UTF-8, and last until the handler returns. */

const char *exchange_method(const struct exchange *exchange);
const char *exchange_path(const struct exchange *exchange);

/* What matched the {NAME} in the route's path. */
const char *exchange_argument(const struct exchange *exchange);

/* NULL if absent. A header's name may be in either case. */
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_query(const struct exchange *exchange, const char *name);

/* For a name that is repeated in the query: NULL past the last. */
const char *exchange_query_at(const struct exchange *exchange, const char *name, size_t index);

/* The Content-Length; 0 with no body, and UINT64_MAX for a chunked one. */
uint64_t exchange_body_size(const struct exchange *exchange);

/* The next piece of the body, at `*data` until the next call; 0 at its end. -1 if the client left or was too
 * slow. The caller bounds the total. */
ssize_t exchange_read(struct exchange *exchange, const void **data);

/* For a body that is a stream of messages: the next piece may take this many nanoseconds. */
void exchange_allow_silence(struct exchange *exchange, int64_t time);

/* For an ordinary JSON body, and for one that carries code or files. */
#define BODY_MAX MIB
#define LARGE_BODY_MAX (16 * MIB)

/* The whole body with a NUL after it, or NULL after an error such as 413. The exchange owns it. */
const char *exchange_read_all(struct exchange *exchange, size_t most, size_t *size);

/* The body as a JSON object, which is empty if there is no body; or NULL after an error. The exchange owns
 * it. Its strings are whole and UTF-8: one with \u0000 is refused, as are deep nesting and too many values.
 */
const cJSON *exchange_read_json(struct exchange *exchange, size_t most);

/* The same checks for text from elsewhere in a body. The caller owns the object. NULL sets `*reason`. */
cJSON *parse_json_object(const char *text, size_t size, const char **reason);

/* The reply. Its `type` must outlast the handler, as a literal does. */

/* Before the reply. A byte of the value that is not printable ASCII is sent as %XX. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* These copy the body and do not wait. Any reply but the first is ignored. `type` is NULL for no body. */
int exchange_reply(struct exchange *exchange, int status, const char *type, const void *data, size_t size);

/* Deletes `json`. NULL, as when memory was short, gives a 500. */
int exchange_reply_json(struct exchange *exchange, int status, cJSON *json);

/* {"code": STATUS, "message": TEXT}, whatever bytes the text has. Always -1. */
int exchange_fail(struct exchange *exchange, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same for a failure of the library's, with the status that suits its code. */
int exchange_fail_with(struct exchange *exchange, const glovebox_error *error);
int status_of_code(int code);

/* Gives such errors another form, from now on. `reply` calls exchange_reply or exchange_reply_json. */
typedef void error_form(struct exchange *exchange, int status, const char *message);
void exchange_set_error_form(struct exchange *exchange, error_form *reply);

#define CHUNKED UINT64_MAX

/* Sends the head of a stream of `size` bytes, or CHUNKED. It ends when the handler returns. */
int exchange_begin(struct exchange *exchange, int status, const char *type, uint64_t size);

/* Sends the bytes at once, and waits while the client is behind. -1 if it left or was too slow. */
int exchange_write(struct exchange *exchange, const void *data, size_t size);

/* Makes a stream end with a closed connection, so that the client cannot take it for whole. Always -1. */
int exchange_abort(struct exchange *exchange);

/* Waiting */

enum wait_result {
    WAIT_READY,
    WAIT_TIMED_OUT,
    WAIT_HUNG_UP,  /* the client is gone */
    WAIT_STOPPING, /* the server is: finish the reply within a second, and return */
};

enum { WAIT_FDS_MAX = 8 };

/* Until `fd`, which may be -1, is readable. `milliseconds` may be -1 for no limit. The last two results win
 * over the first two, so a handler that is never idle can ask with a wait of 0. */
enum wait_result exchange_wait(struct exchange *exchange, int fd, int milliseconds);
enum wait_result exchange_poll(struct exchange *exchange, struct pollfd *fds, size_t count, int milliseconds);

/* For a handler that has work left after its client has gone. */
bool exchange_is_stopping(const struct exchange *exchange);
