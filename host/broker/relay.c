#include "host/broker/relay.h"

#include "base/channel.h"
#include "base/scope.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define HEADER_BYTES sizeof(struct stream_record)

/* More messages than the channel can hold, so that a sentry which keeps sending cannot hold the broker. */
enum { DETACH_MESSAGES = STREAM_WINDOW / HEADER_BYTES };

static bool attached(const struct relay *relay)
{
    return relay->channel.events != 0;
}

static void stop_listening(struct relay *relay)
{
    relay->channel.events = 0;
    relay->watches[STREAM_STDIN].events = 0;
}

/* True if the message is still due. */
static bool try_send(struct relay *relay, const void *message, size_t size)
{
    return channel_send(relay->channel.fd, message, size, NULL, MSG_DONTWAIT) == -EAGAIN;
}

/* True if the record is still due. */
static bool try_send_small(struct relay *relay, uint32_t kind, const void *data, uint32_t size)
{
    _Static_assert(sizeof(struct stream_status) <= sizeof(struct stream_limits), "the largest");
    char message[HEADER_BYTES + sizeof(struct stream_limits)];
    memcpy(mempcpy(message, &(struct stream_record){kind, size}, HEADER_BYTES), data, size);
    return try_send(relay, message, HEADER_BYTES + size);
}

/* The highest goes first, so that a SIGSTOP never follows the SIGCONT that was to undo it. */
static void send_signals(struct relay *relay)
{
    if (relay->size_due)
        relay->size_due = try_send_small(relay, STREAM_RESIZE, &relay->size, sizeof relay->size);
    while (relay->signals_due) {
        int32_t signal = 31 - __builtin_clz(relay->signals_due);
        if (try_send_small(relay, STREAM_SIGNAL, &signal, sizeof signal))
            return;
        relay->signals_due &= ~(1U << signal);
    }
}

/* The first `size` bytes after the header in `input` become the answer to the guest's request. */
static void seal_input(struct relay *relay, size_t size)
{
    memcpy(relay->input, &(struct stream_record){STREAM_STDIN, (uint32_t)size}, HEADER_BYTES);
    relay->input_size = size;
    relay->input_wanted = false;
    relay->input_due = true;
}

static void send_input(struct relay *relay)
{
    if (relay->input_wanted && (relay->input_size || relay->input_ending)) {
        relay->input_ending &= relay->input_size != 0;
        seal_input(relay, relay->input_size);
    }
    if (!relay->input_due || try_send(relay, relay->input, HEADER_BYTES + relay->input_size))
        return;
    relay->input_due = false;
    relay->input_size = 0;
}

static void send_due(struct relay *relay)
{
    if (!attached(relay))
        return;
    if (relay->status_due || relay->delivered - relay->status.acknowledged >= STREAM_ACKNOWLEDGE_AFTER) {
        relay->status.acknowledged = relay->delivered;
        relay->status_due = try_send_small(relay, STREAM_STATUS, &relay->status, sizeof relay->status);
    }
    send_signals(relay);
    if (relay->limits_due)
        relay->limits_due = try_send_small(relay, STREAM_REARM, &relay->limits, sizeof relay->limits);
    if (!relay->limits_due)
        send_input(relay);
    bool due =
        relay->status_due || relay->input_due || relay->size_due || relay->signals_due || relay->limits_due;
    relay->channel.events = due ? POLLIN | POLLOUT : POLLIN;
}

static bool is_closed(const struct relay *relay, uint32_t stream)
{
    return relay->status.closed & (1U << stream);
}

static void close_stream(struct relay *relay, uint32_t stream, int error)
{
    bool hung_up = error == EIO && relay->terminal && relay->sinks[stream].kind != SINK_PLAIN;
    relay->errors[stream] = hung_up || error == EPIPE || error == ECONNRESET ? 0 : error;
    relay->watches[stream].events = 0;
    relay->status.closed |= 1U << stream;
    relay->status_due = true;
}

/* False if the reader has no room for the rest. */
static bool deliver_record(struct relay *relay, uint32_t stream, const char *data, size_t size)
{
    while (relay->written < size && !is_closed(relay, stream)) {
        long written = sink_write(&relay->sinks[stream], data + relay->written, size - relay->written);
        relay->watches[stream].events = written == -EAGAIN ? POLLOUT : POLLERR;
        if (written == -EAGAIN)
            return false;
        if (written <= 0) {
            close_stream(relay, stream, written ? (int)-written : EIO);
            break;
        }
        relay->written += (size_t)written;
        relay->delivered += (size_t)written;
        relay->last_progress = monotonic_now();
        if (relay->shares_error & (1U << stream))
            relay->mid_line = data[relay->written - 1] != '\n';
    }
    relay->delivered += HEADER_BYTES + size - relay->written;
    relay->written = 0;
    return true;
}

static void deliver(struct relay *relay)
{
    if (relay->held)
        return;
    struct stream_cursor cursor = {relay->queue + relay->head, relay->tail - relay->head};
    struct stream_record record;
    for (const char *data; (data = stream_next_record(&cursor, &record));) {
        if (!deliver_record(relay, record.kind, data, record.size))
            return;
        relay->head += HEADER_BYTES + record.size;
    }
    relay->head = relay->tail = 0;
}

static int enqueue(struct relay *relay, struct stream_record record, const char *data)
{
    relay->received += HEADER_BYTES + record.size;
    if (!record.size || relay->received - relay->status.acknowledged > STREAM_WINDOW)
        return -EPROTO;
    relay->over_limit |= record.size > relay->allowance;
    record.size = (uint32_t)MIN(record.size, relay->allowance);
    relay->allowance -= record.size;

    /* The queue holds the window, and less than a message of the first record that has been acknowledged. */
    if (relay->tail + HEADER_BYTES + record.size > sizeof relay->queue) {
        memmove(relay->queue, relay->queue + relay->head, relay->tail - relay->head);
        relay->tail -= relay->head;
        relay->head = 0;
    }
    memcpy(mempcpy(relay->queue + relay->tail, &record, HEADER_BYTES), data, record.size);
    relay->tail += HEADER_BYTES + record.size;
    return 0;
}

static bool reads_terminal(const struct relay *relay)
{
    return relay->terminal && relay->terminal->input >= 0;
}

static void accept_change(struct relay *relay, const char *data)
{
    struct console_change change;
    memcpy(&change, data, sizeof change);
    terminal_change(relay->terminal, &change);
    relay->status.changes++;
    relay->status_due = true;
}

static void accept_request(struct relay *relay)
{
    if (relay->held && relay->watches[STREAM_STDIN].fd < 0)
        relay->input_wanted = true;
    else
        relay->watches[STREAM_STDIN].events = POLLIN;
}

static int accept_records(struct relay *relay, size_t size)
{
    struct stream_cursor cursor = {relay->incoming, size};
    struct stream_record record;
    for (const char *data; (data = stream_next_record(&cursor, &record));) {
        if (record.kind == STREAM_STDOUT || record.kind == STREAM_STDERR ||
            (record.kind == STREAM_TERMINAL && relay->terminal))
            TRY(enqueue(relay, record, data));
        else if (record.kind == STREAM_CHANGE && record.size == sizeof(struct console_change) &&
                 reads_terminal(relay))
            accept_change(relay, data);
        else if (record.kind == STREAM_REQUEST && !record.size && !relay->input_due)
            accept_request(relay);
        else
            return -EPROTO;
    }
    return cursor.remaining ? -EPROTO : 0;
}

/* False if no message was taken. */
static bool receive(struct relay *relay)
{
    long size =
        channel_receive(relay->channel.fd, relay->incoming, sizeof relay->incoming, NULL, MSG_DONTWAIT);
    if (size > 0 && accept_records(relay, (size_t)size) == 0)
        return true;
    if (size != -EAGAIN) {
        relay->violated = size != 0;
        stop_listening(relay);
    }
    return false;
}

static void channel_ready(struct watch *watch, short events)
{
    struct relay *relay = CONTAINER_OF(watch, struct relay, channel);
    if (attached(relay))
        receive(relay);
    deliver(relay);
    send_due(relay);
}

static void stdin_ready(struct watch *watch, short events)
{
    struct relay *relay = CONTAINER_OF(watch, struct relay, watches[STREAM_STDIN]);
    if (!watch->events)
        return;
    bool typed = reads_terminal(relay);
    /* A shell sends no signal when it brings a running job to the foreground. */
    if (typed)
        terminal_catch_up(relay->terminal);
    size_t capacity = typed ? STREAM_TYPED_MAX : sizeof relay->input - HEADER_BYTES;
    long size = host_result(read(watch->fd, relay->input + HEADER_BYTES, capacity));
    if (size == -EAGAIN || size == -EINTR)
        return;
    relay->errors[STREAM_STDIN] = typed && size == -EIO ? 0 : (int)-MIN(size, 0);
    seal_input(relay, (size_t)MAX(size, 0));
    watch->events = 0;
    send_due(relay);
}

static void output_ready(struct relay *relay, uint32_t stream, short events)
{
    if (events & (POLLERR | POLLHUP | POLLNVAL) && !is_closed(relay, stream))
        close_stream(relay, stream, EPIPE);
    deliver(relay);
    send_due(relay);
}

static void stdout_ready(struct watch *watch, short events)
{
    output_ready(CONTAINER_OF(watch, struct relay, watches[STREAM_STDOUT]), STREAM_STDOUT, events);
}

static void stderr_ready(struct watch *watch, short events)
{
    output_ready(CONTAINER_OF(watch, struct relay, watches[STREAM_STDERR]), STREAM_STDERR, events);
}

static void terminal_ready(struct watch *watch, short events)
{
    output_ready(CONTAINER_OF(watch, struct relay, watches[STREAM_TERMINAL]), STREAM_TERMINAL, events);
}

static bool same_file(int one, int other)
{
    struct stat first, second;
    return !fstat(one, &first) && !fstat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void start(struct relay *relay, struct loop *loop, int channel, int input_fd, uint64_t output_limit)
{
    relay->loop = loop;
    relay->allowance = output_limit;
    relay->channel = (struct watch){channel, POLLIN, channel_ready};
    relay->watches[STREAM_STDIN] = (struct watch){input_fd, 0, stdin_ready};
    loop_watch(loop, &relay->channel);
    for (size_t stream = 0; stream < COUNT_OF(relay->watches); stream++)
        loop_watch(loop, &relay->watches[stream]);
}

void relay_start(struct relay *relay, struct loop *loop, int channel, const int fds[3], uint64_t output_limit)
{
    start(relay, loop, channel, fds[STREAM_STDIN], output_limit);
    for (int stream = STREAM_STDOUT; stream <= STREAM_STDERR; stream++) {
        relay->sinks[stream] = sink_open(fds[stream]);
        relay->watches[stream] = (struct watch){relay->sinks[stream].fd, POLLERR,
                                                stream == STREAM_STDOUT ? stdout_ready : stderr_ready};
    }
    relay->watches[STREAM_TERMINAL].fd = -1;
    relay->shares_error = 1U << STREAM_STDERR;
    if (same_file(fds[STREAM_STDOUT], fds[STREAM_STDERR]))
        relay->shares_error |= 1U << STREAM_STDOUT;
}

void relay_start_held(struct relay *relay, struct loop *loop, int channel, int input_fd,
                      uint64_t output_limit)
{
    relay->held = true;
    start(relay, loop, channel, input_fd, output_limit);
}

const char *relay_take_output(struct relay *relay, uint32_t *stream, size_t *size)
{
    struct stream_cursor cursor = {relay->queue + relay->head, relay->tail - relay->head};
    struct stream_record record = {0};
    const char *data;
    /* Those past the output limit are empty. */
    while ((data = stream_next_record(&cursor, &record))) {
        relay->head += HEADER_BYTES + record.size;
        relay->delivered += HEADER_BYTES + record.size;
        if (record.size)
            break;
    }
    if (relay_idle(relay))
        relay->head = relay->tail = 0;
    send_due(relay);
    *stream = record.kind;
    *size = record.size;
    return data;
}

size_t relay_input_room(const struct relay *relay, bool typed)
{
    if (relay->input_due || relay->input_ending)
        return 0;
    return (typed ? STREAM_TYPED_MAX : sizeof relay->input - HEADER_BYTES) - relay->input_size;
}

void relay_give_input(struct relay *relay, const void *data, size_t size)
{
    memcpy(relay->input + HEADER_BYTES + relay->input_size, data, size);
    relay->input_size += size;
    send_due(relay);
}

void relay_end_input(struct relay *relay)
{
    relay->input_ending = true;
    send_due(relay);
}

void relay_use_terminal(struct relay *relay, struct caller_terminal *terminal, uint32_t streams)
{
    relay->terminal = terminal;
    relay->sinks[STREAM_TERMINAL] = sink_open(terminal->output);
    relay->watches[STREAM_TERMINAL] =
        (struct watch){relay->sinks[STREAM_TERMINAL].fd, POLLERR, terminal_ready};
    if (reads_terminal(relay))
        relay->watches[STREAM_STDIN].fd = terminal->input;
    if (streams & relay->shares_error)
        relay->shares_error = streams | 1U << STREAM_TERMINAL;
    relay_resize(relay, terminal_size(terminal));
}

void relay_signal(struct relay *relay, int signal)
{
    if (signal == SIGWINCH && relay->terminal) {
        relay_resize(relay, terminal_size(relay->terminal));
        return;
    }
    relay->signals_due |= 1U << signal;
    send_due(relay);
}

void relay_resize(struct relay *relay, struct winsize size)
{
    relay->size = size;
    relay->size_due = true;
    send_due(relay);
}

void relay_rearm(struct relay *relay, struct stream_limits limits)
{
    /* A window of output that the old limit allowed may be on its way. */
    if (__builtin_add_overflow(limits.output, STREAM_WINDOW, &relay->allowance))
        relay->allowance = UINT64_MAX;
    relay->limits = limits;
    relay->limits_due = true;
    send_due(relay);
}

void relay_request_stop(struct relay *relay, int signal)
{
    relay->status.stop_signal = signal;
    relay->status_due = true;
    send_due(relay);
}

void relay_detach(struct relay *relay)
{
    for (size_t count = 0; count < DETACH_MESSAGES && attached(relay) && receive(relay);)
        count++;
    stop_listening(relay);
    deliver(relay);
}

void relay_finish(struct relay *relay)
{
    loop_unwatch(relay->loop, &relay->channel);
    for (size_t stream = 0; stream < COUNT_OF(relay->watches); stream++) {
        loop_unwatch(relay->loop, &relay->watches[stream]);
        sink_close(&relay->sinks[stream]);
    }
}
