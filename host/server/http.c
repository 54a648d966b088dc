#include "host/server/http.h"

#include "base/scope.h"
#include "host/server/exchange_state.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

enum {
    CONNECTION_MEMORY = 64 * 1024, /* holds the request's head, and buffers both bodies */
    THREAD_STACK_BYTES = 256 * 1024,
    SEND_BUFFER_BYTES = 256 * 1024,
    DRAINED_BYTES = 64 * 1024, /* of a body that a handler had no use for, to keep the connection */
    SLOWEST_RATE = 16 * 1024,  /* in bytes a second */
    READER_PATIENCE = 3,       /* times --request-timeout */
    TRUSTED_IDLE_PATIENCE = 6, /* likewise */
    LINGER_MILLISECONDS = 1000,
};

static void await_client(struct exchange *exchange)
{
    exchange->waiting_since = monotonic_now();
    exchange->connection->deadline = exchange->waiting_since + exchange->patience;
}

/* The server's own time is never held against the client. */
static void stop_waiting(struct exchange *exchange)
{
    exchange->connection->deadline = NEVER;
    exchange->patience -= monotonic_now() - exchange->waiting_since;
}

static void credit(struct exchange *exchange, size_t bytes, int times)
{
    exchange->patience = MIN(exchange->patience + (nanoseconds)bytes * SECOND / SLOWEST_RATE,
                             times * exchange->server->settings.request_timeout);
}

static ssize_t take_from_stream(struct exchange *exchange, char *buffer, size_t capacity)
{
    if (!exchange->piece_size && exchange->state != FIBER_DONE)
        exchange_resume(exchange);
    if (exchange->state == FIBER_DONE)
        return exchange->aborted || exchange->gone || exchange->reply_size != CHUNKED
                   ? MHD_CONTENT_READER_END_WITH_ERROR
                   : MHD_CONTENT_READER_END_OF_STREAM;
    size_t count = MIN(capacity, exchange->piece_size);
    memcpy(buffer, exchange->piece, count);
    exchange->piece += count;
    exchange->piece_size -= count;
    return (ssize_t)count;
}

static ssize_t on_writable(void *context, uint64_t position, char *buffer, size_t capacity)
{
    struct exchange *exchange = context;
    stop_waiting(exchange);
    ssize_t count = (ssize_t)MIN(capacity, exchange->reply_size - exchange->sent);
    if (exchange->reply)
        memcpy(buffer, exchange->reply + exchange->sent, (size_t)count);
    else
        count = take_from_stream(exchange, buffer, (size_t)count);
    exchange->sent += (size_t)MAX(count, 0);
    credit(exchange, (size_t)MAX(count, 0), READER_PATIENCE);
    await_client(exchange);
    return count;
}

static enum MHD_Result queue_reply(struct exchange *exchange)
{
    struct MHD_Response *response;
    if (exchange->reply_size <= DRAINED_BYTES && exchange->state == FIBER_DONE) {
        response = microhttpd.create_response_from_buffer(exchange->reply_size, exchange->reply,
                                                          MHD_RESPMEM_PERSISTENT);
        exchange->sent = exchange->reply_size;
    } else {
        response = microhttpd.create_response_from_callback(exchange->reply_size, CONNECTION_MEMORY,
                                                            on_writable, exchange, NULL);
    }
    if (!response)
        return MHD_NO;
    if (exchange->type)
        microhttpd.add_response_header(response, "Content-Type", exchange->type);
    microhttpd.add_response_header(response, "X-Content-Type-Options", "nosniff");
    for (size_t i = 0; i < exchange->headers.count; i += 2)
        microhttpd.add_response_header(response, exchange->headers.items[i], exchange->headers.items[i + 1]);
    enum MHD_Result result = microhttpd.queue_response(exchange->peer, (unsigned)exchange->status, response);
    microhttpd.destroy_response(response);
    exchange->patience = READER_PATIENCE * exchange->server->settings.request_timeout;
    return result;
}

/* libmicrohttpd cannot reply in the middle of a body. Closing at once would reset the connection, and a
 * client that is still sending would lose the reply, so what it sends is dropped for a moment. */
static enum MHD_Result reply_early(struct exchange *exchange)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return MHD_NO;
    fprintf(stream, "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %lu\r\n", exchange->status,
            microhttpd.get_reason_phrase_for((unsigned)exchange->status), exchange->reply_size);
    if (exchange->type)
        fprintf(stream, "Content-Type: %s\r\n", exchange->type);
    for (size_t i = 0; i < exchange->headers.count; i += 2)
        fprintf(stream, "%s: %s\r\n", exchange->headers.items[i], exchange->headers.items[i + 1]);
    fputs("\r\n", stream);
    if (exchange->reply)
        fwrite(exchange->reply, 1, exchange->reply_size, stream);
    struct pollfd peer = {.fd = exchange->connection->socket, .events = POLLIN};
    if (fclose(stream) || send(peer.fd, text, size, MSG_NOSIGNAL | MSG_DONTWAIT) < 0)
        return MHD_NO;
    exchange->sent = exchange->reply_size;
    shutdown(peer.fd, SHUT_WR);
    char dropped[16 * 1024];
    for (nanoseconds end = deadline_after(LINGER_MILLISECONDS * MILLISECOND); monotonic_now() < end;)
        if (poll(&peer, 1, LINGER_MILLISECONDS) <= 0 ||
            recv(peer.fd, dropped, sizeof dropped, MSG_DONTWAIT) <= 0)
            break;
    return MHD_NO;
}

static enum MHD_Result count_framing(void *count, enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    *(int *)count += !strcasecmp(name, "Content-Length") || !strcasecmp(name, "Transfer-Encoding");
    return MHD_YES;
}

/* A proxy in front might end such a body elsewhere. */
static bool find_body_size(struct exchange *exchange)
{
    const char *length = exchange_header(exchange, "Content-Length");
    const char *coding = exchange_header(exchange, "Transfer-Encoding");
    int count = 0;
    microhttpd.get_connection_values(exchange->peer, MHD_HEADER_KIND, count_framing, &count);
    exchange->body_size = count ? CHUNKED : 0;
    if (count != 1)
        return !count;
    return coding ? !strcasecmp(coding, "chunked") : parse_count(length, &exchange->body_size);
}

static void begin(struct exchange *exchange)
{
    exchange->patience = exchange->server->settings.request_timeout;
    if (!find_body_size(exchange))
        exchange_fail(exchange, 400, "a body needs one Content-Length, or else Transfer-Encoding: chunked");
    else if (exchange->has_nul)
        exchange_fail(exchange, 400, "the path or the query holds a NUL");
    if (exchange->status)
        exchange->state = FIBER_DONE;
    else if (exchange->body_size)
        exchange_resume(exchange);
}

static bool is_worth_draining(const struct exchange *exchange)
{
    uint64_t known = exchange->body_size == CHUNKED ? exchange->received : exchange->body_size;
    return !exchange->body_size || (exchange->status < 400 && known - exchange->consumed <= DRAINED_BYTES);
}

/* It is called for the head, for each piece of the body, and at the body's end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *peer, const char *path,
                                  const char *method, const char *version, const char *data, size_t *size,
                                  void **context)
{
    struct exchange *exchange = *context;
    if (!exchange)
        return MHD_NO;
    stop_waiting(exchange);
    if (!exchange->method) {
        exchange->method = method;
        exchange->path = path;
        snprintf(exchange->summary, sizeof exchange->summary, "%s %s", method, path);
        begin(exchange);
    } else {
        exchange->piece = data;
        exchange->piece_size = *size;
        exchange->received += *size;
        exchange->body_ended = !*size;
        credit(exchange, *size, 1);
        *size = 0;
        if (exchange->state != FIBER_DONE)
            exchange_resume(exchange);
    }
    if (exchange->gone)
        return MHD_NO;
    enum MHD_Result result = MHD_YES;
    if (exchange->body_ended)
        result = queue_reply(exchange);
    else if (exchange->status && !is_worth_draining(exchange))
        result = reply_early(exchange);
    await_client(exchange);
    return result;
}

/* libmicrohttpd does not report the end of every request that it refuses, so the connection owns the
 * exchange.
 */
static void end_exchange(struct server *server, struct connection *connection)
{
    if (connection->exchange)
        exchange_free(TAKE(connection->exchange));
    if (atomic_exchange(&connection->busy, false))
        server->requests--;
}

static void *on_request_line(void *context, const char *target, struct MHD_Connection *peer)
{
    struct server *server = context;
    struct connection *connection =
        microhttpd.get_connection_info(peer, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (!connection)
        return NULL;
    end_exchange(server, connection);
    struct exchange *exchange = connection->exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return NULL;
    exchange->server = server;
    exchange->connection = connection;
    exchange->peer = peer;
    exchange->has_nul = target && strstr(target, "%00");
    exchange->began = exchange->waiting_since = monotonic_now();
    connection->deadline = MIN(connection->deadline, exchange->began + server->settings.request_timeout);
    return exchange;
}

static void on_completed(void *context, struct MHD_Connection *peer, void **request,
                         enum MHD_RequestTerminationCode why)
{
    struct server *server = context;
    struct exchange *exchange = TAKE(*request);
    if (!exchange)
        return;
    struct connection *connection = exchange->connection;
    connection->deadline = NEVER;
    exchange->aborted |= why != MHD_REQUEST_TERMINATED_COMPLETED_OK && exchange->sent != exchange->reply_size;
    end_exchange(server, connection);
    connection->deadline =
        deadline_after((connection->trusted ? TRUSTED_IDLE_PATIENCE : 1) * server->settings.request_timeout);
}

static void on_connection(void *context, struct MHD_Connection *peer, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct server *server = context;
    struct connection *connection = *slot;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (!connection)
            return;
        connections_remove(&server->connections, connection);
        end_exchange(server, connection);
        fiber_stack_free(connection->stack);
        free(TAKE(*slot));
        return;
    }
    int socket = microhttpd.get_connection_info(peer, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *slot = connection = calloc(1, sizeof *connection);
    if (!connection) {
        shutdown(socket, SHUT_RDWR);
        return;
    }
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    connection->socket = socket;
    connection->deadline = deadline_after(server->settings.request_timeout);
    connections_add(&server->connections, connection);
}

struct MHD_Daemon *http_start(struct server *server, int listener, struct problem *problem)
{
    /* The library's limit leaves room for connections that were cut and have yet to close. */
    struct MHD_Daemon *daemon = microhttpd.start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
        server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, 2U * CONNECTIONS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY, MHD_OPTION_THREAD_STACK_SIZE,
        (size_t)THREAD_STACK_BYTES, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, server, MHD_OPTION_NOTIFY_COMPLETED, on_completed,
        server, MHD_OPTION_END);
    if (!daemon)
        (void)PROBLEM(problem, "libmicrohttpd could not start: %s", strerror(errno));
    return daemon;
}

void http_stop(struct MHD_Daemon *daemon)
{
    microhttpd.stop_daemon(daemon);
}
