#include "tests/fuzz/support/mock/broker.h"

#include "base/channel.h"
#include "base/control.h"
#include "base/panic.h"
#include "base/scope.h"
#include "host/broker/view.h"
#include "tests/fuzz/support/mock/wrap.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

enum { SENTRY_END, BROKER_END, MAX_LINKS = 8 };

struct far_end {
    int fd, pipes[LINK_PIPE_COUNT];
    unsigned splices;
    bool ended;
};

static struct broker {
    bool started, heard;
    unsigned placeholders; /* a bit for each descriptor */
    int channels[CHANNEL_END][2];
    struct far_end links[MAX_LINKS];
    size_t link_count;
    struct stream_status status;
    bool input_requested, input_waiting;
    char input[STREAM_TYPED_MAX];
    size_t input_size;
} broker;

static struct control_message message;

static int own_end(int channel)
{
    return broker.channels[channel][BROKER_END];
}

/* Clear of the numbers that stand for channels. */
static void make_pair(int ends[2])
{
    int made[2];
    ASSERT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, made) == 0);
    for (size_t i = 0; i < 2; i++) {
        ends[i] = fcntl(made[i], F_DUPFD_CLOEXEC, CHANNEL_END);
        close(made[i]);
    }
}

static void send_control(struct control_header header, const void *body, size_t size)
{
    control_fill(&message, header, body, size);
    ASSERT(control_send(own_end(CHANNEL_CONTROL), &message, 0) == 0);
}

static void send_record(enum stream_record_kind kind, const void *data, size_t size)
{
    char bytes[sizeof(struct stream_record) + STREAM_TYPED_MAX];
    struct stream_record record = {kind, (uint32_t)size};
    memcpy(mempcpy(bytes, &record, sizeof record), data, size);
    channel_send(own_end(CHANNEL_STREAMS), bytes, sizeof record + size, NULL, MSG_DONTWAIT);
}

static void offer_input(void)
{
    if (!broker.input_requested || !broker.input_waiting)
        return;
    broker.input_requested = broker.input_waiting = false;
    send_record(STREAM_STDIN, broker.input, broker.input_size);
}

static void serve_streams(const char *bytes, size_t size)
{
    struct stream_cursor cursor = {bytes, size};
    for (struct stream_record record; stream_next_record(&cursor, &record);) {
        if (record.kind == STREAM_REQUEST)
            broker.input_requested = true;
        else if (record.kind == STREAM_CHANGE)
            broker.status.changes++;
        else
            broker.status.acknowledged += sizeof record + record.size;
    }
    ASSERT(!cursor.remaining);
    send_record(STREAM_STATUS, &broker.status, sizeof broker.status);
    offer_input();
}

/* Sends the message with a new link, if there is room for one. */
static struct far_end *send_link(int channel, const void *bytes, size_t size)
{
    if (broker.link_count == MAX_LINKS)
        return NULL;
    int ends[2];
    make_pair(ends);
    channel_send(own_end(channel), bytes, size, &(struct channel_fds){{ends[SENTRY_END]}, 1}, MSG_DONTWAIT);
    close(ends[SENTRY_END]);
    struct far_end *link = &broker.links[broker.link_count++];
    *link = (struct far_end){.fd = ends[BROKER_END], .pipes = {-1, -1}};
    return link;
}

static void serve_network(const struct egress_request *request)
{
    static const char policy[] = "{\"allow\": [\"a*\"]}\n";
    struct egress_answer answer = {0};
    size_t size = offsetof(struct egress_answer, text);
    if (request->operation == EGRESS_POLICY) {
        size_t offset = MIN(request->offset, strlen(policy));
        size += (size_t)(stpcpy(answer.text, policy + offset) - answer.text);
    } else if (request->name[0] != 'a') {
        answer.error = -EACCES;
    } else if (request->operation == EGRESS_CONNECT) {
        const struct far_end *link = send_link(CHANNEL_NETWORK, &answer, size);
        if (link) {
            channel_send(link->fd, &(char){LINK_CONNECTED}, 1, NULL, MSG_DONTWAIT);
            return;
        }
        answer.error = -ENOBUFS;
    }
    channel_send(own_end(CHANNEL_NETWORK), &answer, size, NULL, MSG_DONTWAIT);
}

static bool is_channel(int fd)
{
    return broker.started && fd >= CHANNEL_FIRST && fd < CHANNEL_END;
}

static int translate(int fd)
{
    return is_channel(fd) ? broker.channels[fd][SENTRY_END] : fd;
}

WRAP(int, channel_send, int channel, const void *bytes, size_t size, const struct channel_fds *fds, int flags)
{
    if (!is_channel(channel))
        return real_channel_send(channel, bytes, size, fds, flags);
    if (channel == CHANNEL_STREAMS)
        serve_streams(bytes, size);
    if (channel == CHANNEL_NETWORK)
        serve_network(bytes);
    if (channel != CHANNEL_FILES)
        return 0;
    TRY(real_channel_send(translate(channel), bytes, size, fds, flags));
    return view_serve(mock_view(), own_end(channel));
}

WRAP(long, channel_receive, int channel, void *bytes, size_t capacity, struct channel_fds *fds, int flags)
{
    return real_channel_receive(translate(channel), bytes, capacity, fds, flags);
}

/* It never sleeps, as time is virtual. */
WRAP(int, ppoll, struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    if (!broker.started)
        return real_ppoll(fds, count, timeout, mask);
    struct pollfd translated[CHANNEL_COUNT + MAX_LINKS];
    ASSERT(count <= COUNT_OF(translated));
    for (nfds_t i = 0; i < count; i++)
        translated[i] = (struct pollfd){.fd = translate(fds[i].fd), .events = fds[i].events};
    int ready = (int)TEMP_FAILURE_RETRY(poll(translated, count, 0));
    for (nfds_t i = 0; i < count; i++)
        fds[i].revents = translated[i].revents;
    broker.heard = ready;
    return ready;
}

bool mock_broker_was_heard(void)
{
    return broker.heard;
}

static void send_command(void)
{
    static const char strings[] = "tiny\0PATH=/bin";
    send_control((struct control_header){.kind = CONTROL_COMMAND, .size = sizeof strings},
                 &(struct command_body){.argument_count = 1, .environment_count = 1},
                 sizeof(struct command_body));
    send_control((struct control_header){.kind = CONTROL_DATA}, strings, sizeof strings);
    send_control((struct control_header){.kind = CONTROL_FILE, .detail = 0644}, "in", 2);
    send_control((struct control_header){.kind = CONTROL_DATA}, "input\n", 6);
}

void mock_broker_start(const struct config *config, int snapshot)
{
    broker = (struct broker){.started = true};
    (void)signal(SIGPIPE, SIG_IGN);
    for (int channel = CHANNEL_FIRST; channel < CHANNEL_END; channel++)
        make_pair(broker.channels[channel]);
    /* No descriptor that the sentry receives may pass for a channel. */
    for (int fd; (fd = dup(own_end(CHANNEL_CONTROL))) >= 0;) {
        if (fd >= CHANNEL_END) {
            close(fd);
            break;
        }
        broker.placeholders |= 1U << fd;
    }

    struct config_body body = {.limits = config->limits,
                               .trace = config->trace,
                               .collect = config->collect,
                               .console = config->console,
                               .mode = snapshot < 0 ? SENTRY_ONE_SHOT : SENTRY_LASTING};
    control_fill(&message, (struct control_header){.kind = CONTROL_CONFIG}, &body, sizeof body);
    ASSERT(!control_send_fds(own_end(CHANNEL_CONTROL), &message,
                             &(struct channel_fds){{snapshot}, snapshot >= 0}, 0));
    if (snapshot < 0)
        send_command();
    else
        send_control((struct control_header){.kind = CONTROL_COMMAND}, &(struct command_body){0},
                     sizeof(struct command_body));
    send_control((struct control_header){.kind = CONTROL_DONE}, NULL, 0);
}

void mock_broker_stop(void)
{
    for (int fd = 0; fd < CHANNEL_END; fd++)
        if (broker.placeholders & 1U << fd)
            close(fd);
    for (int channel = CHANNEL_FIRST; channel < CHANNEL_END; channel++) {
        close(broker.channels[channel][SENTRY_END]);
        close(own_end(channel));
    }
    for (size_t i = 0; i < broker.link_count; i++) {
        close(broker.links[i].fd);
        for (size_t pipe = 0; pipe < LINK_PIPE_COUNT; pipe++)
            scope_close(&broker.links[i].pipes[pipe]);
    }
    broker.started = false;
}

void mock_broker_type(const void *text, size_t size)
{
    broker.input_size = MIN(size, sizeof broker.input);
    memcpy(broker.input, text, broker.input_size);
    broker.input_waiting = true;
    offer_input();
}

void mock_broker_signal(int32_t signal)
{
    send_record(STREAM_RESIZE, &(struct winsize){.ws_col = (unsigned short)signal}, sizeof(struct winsize));
    send_record(STREAM_SIGNAL, &signal, sizeof signal);
}

void mock_broker_arrive(uint16_t port)
{
    send_link(CHANNEL_ARRIVALS, &(struct egress_arrival){port}, sizeof(struct egress_arrival));
}

static void feed_through_pipe(struct far_end *link, const void *data, uint32_t size)
{
    if (!link->splices) {
        CLEANUP(channel_close_fds) struct channel_fds read_ends = {.count = LINK_PIPE_COUNT};
        for (size_t i = 0; i < LINK_PIPE_COUNT; i++) {
            int ends[2];
            ASSERT(pipe2(ends, O_NONBLOCK | O_CLOEXEC) == 0);
            read_ends.fds[i] = ends[0];
            link->pipes[i] = ends[1];
        }
        channel_send(link->fd, &(char){LINK_PIPES}, 1, &read_ends, MSG_DONTWAIT);
    }
    char bytes[1 + sizeof size] = {LINK_SPLICED};
    memcpy(bytes + 1, &size, sizeof size);
    if (write(link->pipes[link->splices++ % LINK_PIPE_COUNT], data, size) == size)
        channel_send(link->fd, bytes, sizeof bytes, NULL, MSG_DONTWAIT);
}

void mock_broker_feed(enum link_message kind, const void *data, size_t size)
{
    struct far_end *link = broker.link_count ? &broker.links[broker.link_count - 1] : NULL;
    if (!link || link->ended)
        return;
    while (recv(link->fd, message.body, sizeof message.body, MSG_DONTWAIT) > 0)
        ;
    size = MIN(size, PIPE_BUF);
    char bytes[1 + PIPE_BUF] = {(char)kind};
    if (kind == LINK_SPLICED && size) {
        feed_through_pipe(link, data, (uint32_t)size);
    } else if (kind == LINK_DATA && size) {
        memcpy(bytes + 1, data, size);
        channel_send(link->fd, bytes, 1 + size, NULL, MSG_DONTWAIT);
    } else {
        link->ended = true;
        const char failure[] = {LINK_FAILED, ECONNRESET};
        channel_send(link->fd, kind == LINK_END ? bytes : failure, kind == LINK_END ? 1 : 2, NULL,
                     MSG_DONTWAIT);
    }
}
