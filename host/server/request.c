/* What a handler learns from the client. */
#include "host/server/exchange_state.h"

#include <stdlib.h>
#include <string.h>

/* For all the bodies that are held whole, beyond the first bytes of each. */
#define BODY_ROOM (256 * MIB)
#define UNCOUNTED_BYTES (64 * KIB)

const char *exchange_method(const struct exchange *exchange)
{
    return exchange->method;
}

const char *exchange_path(const struct exchange *exchange)
{
    return exchange->path;
}

const char *exchange_argument(const struct exchange *exchange)
{
    return exchange->argument;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return microhttpd.lookup_connection_value(exchange->peer, MHD_HEADER_KIND, name);
}

struct search {
    const char *name, *found;
    size_t to_skip;
};

static enum MHD_Result consider(void *context, enum MHD_ValueKind kind, const char *name, const char *value)
{
    struct search *search = context;
    if (strcmp(name, search->name) != 0 || search->to_skip--)
        return MHD_YES;
    search->found = value ? value : "";
    return MHD_NO;
}

const char *exchange_query_at(const struct exchange *exchange, const char *name, size_t index)
{
    struct search search = {.name = name, .to_skip = index};
    microhttpd.get_connection_values(exchange->peer, MHD_GET_ARGUMENT_KIND, consider, &search);
    return search.found;
}

const char *exchange_query(const struct exchange *exchange, const char *name)
{
    return exchange_query_at(exchange, name, 0);
}

uint64_t exchange_body_size(const struct exchange *exchange)
{
    return exchange->body_size;
}

ssize_t exchange_read(struct exchange *exchange, const void **data)
{
    if (exchange->status)
        return -1;
    if (!exchange->body_ended && !exchange->gone)
        exchange_yield(exchange, FIBER_READING);
    if (exchange->gone)
        return -1;
    exchange->consumed = exchange->received;
    *data = exchange->piece;
    return exchange->body_ended ? 0 : (ssize_t)exchange->piece_size;
}

void exchange_allow_silence(struct exchange *exchange, int64_t time)
{
    exchange->patience = MAX(exchange->patience, time);
}

static int grow_body(struct exchange *exchange, size_t capacity)
{
    size_t more = MAX(capacity, UNCOUNTED_BYTES) - UNCOUNTED_BYTES - exchange->reserved;
    exchange->reserved += more;
    if (more && atomic_fetch_add(&exchange->server->body_bytes, more) + more > BODY_ROOM)
        return exchange_fail(exchange, 429, "too many large requests are in progress");
    char *grown = realloc(exchange->body, capacity + 1);
    if (!grown)
        return exchange_fail(exchange, 503, "the server is out of memory");
    exchange->body = grown;
    return 0;
}

static ssize_t gather(struct exchange *exchange, size_t most)
{
    size_t size = 0, capacity = 0;
    bool fits = exchange->body_size <= most || exchange->body_size == CHUNKED;
    TRY(grow_body(exchange, 0));
    while (fits) {
        const void *data;
        size_t count = (size_t)TRY(exchange_read(exchange, &data));
        if (!count)
            return (ssize_t)size;
        fits = count <= most - size;
        if (!fits)
            break;
        if (size + count > capacity) {
            capacity = MIN(2 * (size + count), MIN(most, exchange->body_size));
            TRY(grow_body(exchange, capacity));
        }
        memcpy(exchange->body + size, data, count);
        size += count;
    }
    return exchange_fail(exchange, 413, "the body is larger than the limit of %zu bytes", most);
}

const char *exchange_read_all(struct exchange *exchange, size_t most, size_t *size)
{
    ssize_t gathered = gather(exchange, most);
    if (gathered < 0)
        return NULL;
    *size = (size_t)gathered;
    exchange->body[*size] = 0;
    return exchange->body;
}

const cJSON *exchange_read_json(struct exchange *exchange, size_t most)
{
    size_t size;
    const char *text = exchange_read_all(exchange, most, &size), *reason;
    if (!text)
        return NULL;
    exchange->json = size ? parse_json_object(text, size, &reason) : parse_json_object("{}", 2, &reason);
    if (!exchange->json)
        exchange_fail(exchange, 400, "the body %s", reason);
    return exchange->json;
}

enum wait_result exchange_poll(struct exchange *exchange, struct pollfd *fds, size_t count, int milliseconds)
{
    struct pollfd all[2 + WAIT_FDS_MAX] = {{.fd = exchange->connection->socket, .events = POLLRDHUP},
                                           {.fd = exchange->server->stop_event, .events = POLLIN}};
    count = MIN(count, WAIT_FDS_MAX);
    for (size_t i = 0; i < count; i++)
        all[2 + i] = fds[i];
    int ready = exchange->gone ? 0 : poll(all, 2 + count, milliseconds);
    for (size_t i = 0; i < count; i++)
        fds[i].revents = all[2 + i].revents;
    exchange->gone |= all[0].revents != 0;
    if (exchange->gone)
        return WAIT_HUNG_UP;
    if (all[1].revents)
        return WAIT_STOPPING;
    return ready > 0 ? WAIT_READY : WAIT_TIMED_OUT;
}

enum wait_result exchange_wait(struct exchange *exchange, int fd, int milliseconds)
{
    return exchange_poll(exchange, &(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds);
}

bool exchange_is_stopping(const struct exchange *exchange)
{
    return exchange->server->stopping;
}
