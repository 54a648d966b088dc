#include "host/egress/pump.h"

#include "base/channel.h"
#include "base/scope.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>

/* How long an upstream has to take what a guest left behind. */
#define LINGER (30 * SECOND)

#define BYTES_BEFORE_PIPE (4 * MIB)

/* Messages moved each way before the loop's other work has its turn. */
enum { BURST = 16 };

void close_with_reset(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    close(fd);
}

static void close_pipes(struct pump *pump)
{
    *pump->pipes_in_use -= pump->pipe_count;
    while (pump->pipe_count) {
        const int *ends = pump->pipes[--pump->pipe_count];
        close(ends[0]);
        close(ends[1]);
    }
}

static void end(struct pump *pump, bool reset, bool failed)
{
    timer_stop(pump->loop, &pump->linger);
    loop_unwatch(pump->loop, &pump->link);
    loop_unwatch(pump->loop, &pump->upstream);
    loop_unwatch(pump->loop, &pump->full_pipe);
    close(pump->link.fd);
    close_pipes(pump);
    if (reset && pump->upstream.fd >= 0)
        close_with_reset(pump->upstream.fd);
    else
        scope_close(&pump->upstream.fd);
    pump->owner->ended(pump, failed);
}

/* If the link is too full for the reason, closing it is still a reset. */
void pump_abort(struct pump *pump, int error)
{
    channel_send(pump->link.fd, (uint8_t[]){LINK_FAILED, (uint8_t)-error}, 2, NULL, MSG_DONTWAIT);
    end(pump, true, true);
}

static void linger_expired(struct timer *timer)
{
    pump_abort(CONTAINER_OF(timer, struct pump, linger), -ETIMEDOUT);
}

static void note_guest_gone(struct pump *pump)
{
    if (!pump->guest_gone)
        timer_start(pump->loop, &pump->linger, deadline_after(LINGER));
    pump->guest_gone = true;
    pump->incoming_size = 0;
}

static void queue(struct pump *pump, enum link_message kind, size_t size)
{
    pump->incoming[0] = (char)kind;
    pump->incoming_size = 1 + size;
}

/* Each step gives 0 after progress, -EAGAIN when there is none to make, or the error that ends the pump.
 * -ESHUTDOWN means that the guest has reset the connection. */

static int read_guest(struct pump *pump)
{
    long size = channel_receive(pump->link.fd, pump->outgoing, sizeof pump->outgoing, NULL, MSG_DONTWAIT);
    if (size <= 0)
        return size == -EMSGSIZE ? -EPROTO : size ? (int)size : -ESHUTDOWN;
    if (pump->outgoing[0] != (size == 1 ? LINK_END : LINK_DATA))
        return -EPROTO;
    pump->guest_ended = size == 1;
    pump->unsent = pump->outgoing + 1;
    pump->unsent_size = (size_t)size - 1;
    return pump->owner->filter(pump, &pump->unsent, &pump->unsent_size);
}

static int write_upstream(struct pump *pump)
{
    long sent = host_result(send(pump->upstream.fd, pump->unsent, pump->unsent_size, MSG_NOSIGNAL));
    if (sent < 0) {
        pump->broken = sent == -EAGAIN ? 0 : (int)sent;
        return -EAGAIN;
    }
    pump->traffic->sent += (size_t)sent;
    pump->unsent += sent;
    pump->unsent_size -= (size_t)sent;
    return 0;
}

static int step_outward(struct pump *pump)
{
    if (pump->broken || pump->shut)
        return -EAGAIN;
    if (pump->unsent_size)
        return write_upstream(pump);
    if (!pump->guest_ended)
        return read_guest(pump);
    shutdown(pump->upstream.fd, SHUT_WR);
    pump->shut = true;
    return 0;
}

static int write_guest(struct pump *pump)
{
    int error = channel_send(pump->link.fd, pump->incoming, pump->incoming_size, NULL, MSG_DONTWAIT);
    if (error == -EPIPE || error == -ECONNRESET)
        note_guest_gone(pump);
    else if (error < 0)
        return error;
    pump->incoming_size = 0;
    return 0;
}

/* Without pipes the download is only slower. We keep the read ends too, so writing never raises SIGPIPE. */
static void offer_pipes(struct pump *pump)
{
    if (pump->pipe_count || *pump->pipes_in_use + LINK_PIPE_COUNT > EGRESS_MAX_PIPES)
        return;
    struct channel_fds fds = {0};
    while (fds.count < LINK_PIPE_COUNT && pipe2(pump->pipes[fds.count], O_NONBLOCK | O_CLOEXEC) == 0) {
        fds.fds[fds.count] = pump->pipes[fds.count][0];
        fcntl(fds.fds[fds.count++], F_SETPIPE_SZ, EGRESS_PIPE_SLOTS * PAGE_BYTES);
    }
    pump->pipe_count = fds.count;
    *pump->pipes_in_use += fds.count;
    if (fds.count < LINK_PIPE_COUNT ||
        channel_send(pump->link.fd, (uint8_t[]){LINK_PIPES}, 1, &fds, MSG_DONTWAIT) < 0)
        close_pipes(pump);
}

static void pipe_drained(struct watch *watch, short events);

/* A full pipe is what holds back an upstream. */
static bool await_pipe(struct pump *pump)
{
    struct pollfd next = {.fd = pump->pipes[pump->splices % LINK_PIPE_COUNT][1], .events = POLLOUT};
    if (!pump->pipe_count || poll(&next, 1, 0) != 0)
        return false;
    pump->full_pipe = (struct watch){next.fd, POLLOUT, pipe_drained};
    loop_watch(pump->loop, &pump->full_pipe);
    return true;
}

static long splice_upstream(struct pump *pump)
{
    if (!pump->pipe_count)
        return -EAGAIN;
    uint32_t size = 0;
    long moved;
    do {
        moved = host_result(splice(pump->upstream.fd, NULL, pump->pipes[pump->splices % LINK_PIPE_COUNT][1],
                                   NULL, EGRESS_SPLICE_MAX - size, SPLICE_F_NONBLOCK));
        size += (uint32_t)MAX(moved, 0);
    } while (moved > 0 && size < EGRESS_SPLICE_MAX);
    if (!size)
        return moved;
    /* A socket gives its error only once. */
    if (moved < 0 && moved != -EAGAIN && !pump->broken)
        pump->broken = (int)moved;
    memcpy(pump->incoming + 1, &size, sizeof size);
    pump->splices++;
    queue(pump, LINK_SPLICED, sizeof size);
    return size;
}

static long copy_upstream(struct pump *pump)
{
    long size = TRY(host_result(recv(pump->upstream.fd, pump->incoming + 1, EGRESS_DATA_MAX, 0)));
    if (size)
        queue(pump, LINK_DATA, (size_t)size);
    pump->copied_bytes += (uint64_t)size;
    if (pump->copied_bytes >= BYTES_BEFORE_PIPE)
        offer_pipes(pump);
    return size;
}

static int read_upstream(struct pump *pump)
{
    long size = splice_upstream(pump);
    if (size == -EAGAIN && !pump->broken && await_pipe(pump))
        return -EAGAIN;
    /* A splice also stops at urgent data, so only a copy can tell the end of the stream. */
    if (size == -EAGAIN || size == 0)
        size = copy_upstream(pump);
    if (size > 0) {
        pump->traffic->received += (size_t)size;
        return 0;
    }
    if (size == -EAGAIN && !pump->broken)
        return -EAGAIN;
    if (!pump->broken)
        pump->broken = (int)size;
    pump->upstream_ended = true;
    /* EPIPE is a reset that came after an orderly end. */
    if (!pump->broken || pump->broken == -EPIPE)
        queue(pump, LINK_END, 0);
    return 0;
}

static int step_inward(struct pump *pump)
{
    if (pump->incoming_size)
        return write_guest(pump);
    if (pump->full_pipe.events && !pump->broken)
        return -EAGAIN;
    if (!pump->upstream_ended && !pump->guest_gone)
        return read_upstream(pump);
    return pump->broken ? pump->broken : -EAGAIN;
}

static int run(struct pump *pump, int (*step)(struct pump *pump))
{
    int error = 0;
    for (int i = 0; i < 2 * BURST && !error; i++)
        error = step(pump);
    return error == -EAGAIN ? 0 : error;
}

/* A step that is due with nothing to wait for asks for POLLOUT, which comes at once. */
static void choose_events(struct pump *pump)
{
    bool outward = !pump->broken && !pump->shut;
    bool writing = outward && (pump->unsent_size || pump->guest_ended);
    bool reading =
        !pump->incoming_size && !pump->full_pipe.events && !pump->upstream_ended && !pump->guest_gone;
    pump->link.events =
        (short)((outward && !writing ? POLLIN : 0) | (pump->incoming_size || pump->broken ? POLLOUT : 0) |
                (pump->guest_gone ? 0 : POLLHUP));
    pump->upstream.events = (short)((writing ? POLLOUT : 0) | (reading ? POLLIN : 0));
}

static void move(struct pump *pump, bool outward, bool inward)
{
    int error = outward ? run(pump, step_outward) : 0;
    if (!error && (inward || pump->broken))
        error = run(pump, step_inward);
    if (error == -ESHUTDOWN)
        end(pump, true, false);
    else if (error)
        pump_abort(pump, error);
    else if (pump->shut && !pump->broken && !pump->incoming_size &&
             (pump->upstream_ended || pump->guest_gone))
        end(pump, false, false);
    else
        choose_events(pump);
}

static void link_ready(struct watch *watch, short events)
{
    struct pump *pump = CONTAINER_OF(watch, struct pump, link);
    /* The events may be those of an earlier link with the same number. */
    if ((events & (POLLHUP | POLLERR)) && poll(&(struct pollfd){.fd = watch->fd}, 1, 0) > 0)
        note_guest_gone(pump);
    if (pump->upstream.fd >= 0)
        move(pump, events & ~POLLOUT, events & POLLOUT);
    else if (pump->guest_gone)
        end(pump, true, true);
}

static void upstream_ready(struct watch *watch, short events)
{
    move(CONTAINER_OF(watch, struct pump, upstream), events & ~POLLIN, events & ~POLLOUT);
}

static void pipe_drained(struct watch *watch, short events)
{
    struct pump *pump = CONTAINER_OF(watch, struct pump, full_pipe);
    watch->events = 0;
    loop_unwatch(pump->loop, watch);
    move(pump, false, true);
}

void pump_start(struct pump *pump, int link)
{
    pump->link = (struct watch){link, POLLHUP, link_ready};
    pump->upstream = (struct watch){-1, 0, upstream_ready};
    pump->linger.expired = linger_expired;
    loop_watch(pump->loop, &pump->link);
    loop_watch(pump->loop, &pump->upstream);
}

void pump_attach(struct pump *pump, int upstream, bool announce)
{
    /* The guest has already chosen how to group its bytes. */
    setsockopt(upstream, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    pump->upstream.fd = upstream;
    if (announce)
        queue(pump, LINK_CONNECTED, 0);
    choose_events(pump);
}
