/* The channel to the client. Only a one-shot sentry, which has nobody else to serve, ever waits for it. */
#include "sentry/jobs/streams/state.h"
#include "sentry/jobs/visits.h"

#include <sys/socket.h>

/* More than a client can have sent, unless it goes on sending. */
enum { CATCH_UP_MESSAGES = 1024 };

/* False if it has to be sent again. A client that has gone is noticed when the channel is next read. */
static bool try_send(struct standard_streams *all, const void *message, size_t size)
{
    return channel_send(all->watch.fd, message, size, NULL, job_is_main(all->job) ? 0 : MSG_DONTWAIT) == 0 ||
           job_is_main(all->job);
}

static size_t first_message_size(const struct standard_streams *all)
{
    if (all->pending <= STREAM_MESSAGE_MAX)
        return all->pending;
    struct stream_cursor cursor = {all->outgoing, STREAM_MESSAGE_MAX};
    for (struct stream_record record; stream_next_record(&cursor, &record);)
        ;
    return STREAM_MESSAGE_MAX - cursor.remaining;
}

static bool send_output(struct standard_streams *all)
{
    while (all->pending) {
        size_t size = first_message_size(all);
        if (!try_send(all, all->outgoing, size))
            return false;
        backlog_remove(all, size);
    }
    return true;
}

/* Few are in flight, so that a broker which has been stopped never blocks the sentry. */
static bool send_change(struct standard_streams *all)
{
    if (!all->change_due || all->changes - all->status.changes >= STREAM_CHANGES_AHEAD)
        return true;
    struct {
        struct stream_record header;
        struct console_change change;
    } message = {{STREAM_CHANGE, sizeof message.change}, all->change};
    if (!try_send(all, &message, sizeof message))
        return false;
    all->changes++;
    all->change_due = false;
    all->change.discard = false;
    return true;
}

static bool send_request(struct standard_streams *all)
{
    if (!all->input_wanted || all->request_sent)
        return true;
    return all->request_sent = try_send(all, &(struct stream_record){.kind = STREAM_REQUEST}, HEADER_BYTES);
}

/* It holds back the outcome until the output has gone, or cannot. */
static void wake_visit_if_ended(struct standard_streams *all)
{
    if (all->ended && all->job->visit)
        caller_wake(&all->job->visit->caller);
}

bool streams_flush(struct standard_streams *all)
{
    timer_stop(&all->kernel->loop, &all->flush_timer);
    if (!attached(all))
        return true;
    bool sent = send_output(all) && send_change(all) && send_request(all);
    if (sent && all->watch.events & POLLOUT)
        wake_visit_if_ended(all);
    all->watch.events = sent ? POLLIN : POLLIN | POLLOUT;
    return sent;
}

static void flush_due(struct timer *timer)
{
    streams_flush(CONTAINER_OF(timer, struct standard_streams, flush_timer));
}

void link_want_input(struct standard_streams *all)
{
    all->input_wanted = !all->input_ended;
    if (!(all->watch.events & POLLOUT))
        streams_flush(all);
}

void link_announce_room(struct standard_streams *all)
{
    if (all->master)
        pty_pump_soon(all);
    else if (all->terminal)
        console_announce_room(all->terminal);
    for (int kind = STREAM_STDOUT; kind < STREAM_COUNT; kind++)
        wait_queue_wake(&all->queues[kind], POLLOUT | POLLWRNORM | (reader_gone(all, kind) ? POLLERR : 0));
}

/* Input that was not asked for is dropped. */
static void accept_input(struct standard_streams *all, const char *data, size_t size)
{
    if (!all->input_wanted)
        return;
    all->input_wanted = all->request_sent = false;
    all->inputs_taken++;
    if (all->on_console & 1U << STREAM_STDIN) {
        console_deliver(all->terminal, data, MIN(size, STREAM_TYPED_MAX));
        return;
    }
    memcpy(all->input, data, size);
    all->input_start = 0;
    all->input_end = size;
    if (all->master) {
        if (!size)
            all->input[all->input_end++] = (char)terminal_eof_key(all->terminal);
        pty_pump_soon(all);
        return;
    }
    all->input_ended = size == 0;
    wait_queue_wake(&all->queues[STREAM_STDIN], POLLIN | POLLRDNORM | (size ? 0 : POLLHUP));
}

static void accept_status(struct standard_streams *all, const char *data)
{
    memcpy(&all->status, data, sizeof all->status);
    all->status.acknowledged = MIN(all->status.acknowledged, all->recorded);
    if (all->status.stop_signal > 0 && all->status.stop_signal < NSIG)
        job_stop(all->job, RUN_SIGNALED, all->status.stop_signal);
    if (all->change_due)
        streams_flush(all);
    link_announce_room(all);
}

static void accept_limits(struct standard_streams *all, const char *data)
{
    struct stream_limits limits;
    memcpy(&limits, data, sizeof limits);
    all->allowed = limits.output;
    all->job->out_of_memory &= all->job->command && all->job->command->exiting;
    allowance_arm(all->job, limits.timeout, limits.cpu_time);
    all->resting = limits.rests && !job_is_main(all->job);
    if (all->resting) {
        all->kernel->job_table.last_visit = monotonic_now();
        link_announce_room(all);
    }
}

static void accept_record(struct standard_streams *all, struct stream_record record, const char *data)
{
    int32_t signal;
    struct winsize size;
    if (record.kind == STREAM_STDIN) {
        accept_input(all, data, record.size);
    } else if (record.kind == STREAM_STATUS && record.size == sizeof all->status) {
        accept_status(all, data);
    } else if (record.kind == STREAM_REARM && record.size == sizeof(struct stream_limits)) {
        accept_limits(all, data);
    } else if (record.kind == STREAM_SIGNAL && record.size == sizeof signal) {
        memcpy(&signal, data, sizeof signal);
        job_signal(all->job, SIGNAL_GROUP, signal);
    } else if (record.kind == STREAM_RESIZE && record.size == sizeof size && all->terminal) {
        memcpy(&size, data, sizeof size);
        terminal_resize(all->terminal, size);
    }
}

/* False if there was no message. */
static bool receive(struct standard_streams *all)
{
    static char incoming[STREAM_MESSAGE_MAX];
    long size = channel_receive(all->watch.fd, incoming, sizeof incoming, NULL, MSG_DONTWAIT);
    if (size == -EAGAIN)
        return false;
    if (size <= 0) {
        streams_detach(all);
        wake_visit_if_ended(all);
        if (job_is_main(all->job))
            kernel_fail(all->kernel, STATUS_FAILED, "the broker has gone");
        return false;
    }
    struct stream_cursor cursor = {incoming, (size_t)size};
    struct stream_record record;
    for (const char *data; !all->ended && (data = stream_next_record(&cursor, &record));)
        accept_record(all, record, data);
    return true;
}

void streams_catch_up(struct standard_streams *all)
{
    for (size_t count = 0; count < CATCH_UP_MESSAGES && attached(all) && receive(all);)
        count++;
}

static void channel_ready(struct watch *watch, short events)
{
    struct standard_streams *all = CONTAINER_OF(watch, struct standard_streams, watch);
    if (events & ~POLLOUT)
        receive(all);
    if (events & POLLOUT)
        streams_flush(all);
}

void link_init(struct standard_streams *all)
{
    all->watch = (struct watch){.fd = -1, .ready = channel_ready};
    all->flush_timer.expired = flush_due;
}

void streams_attach(struct standard_streams *all, int channel)
{
    all->watch.fd = channel;
    all->recorded = all->pending;
    all->changes = all->inputs_taken = 0;
    all->request_sent = false;
    all->change_due = all->changed;
    loop_watch(&all->kernel->loop, &all->watch);
    streams_flush(all);
}

void streams_detach(struct standard_streams *all)
{
    if (!attached(all))
        return;
    timer_stop(&all->kernel->loop, &all->flush_timer);
    loop_unwatch(&all->kernel->loop, &all->watch);
    all->watch.fd = -1;
    all->watch.events = 0;
    all->status = (struct stream_status){0};
    all->resting = false;
    link_announce_room(all);
}

bool streams_resting(const struct standard_streams *all)
{
    return all && all->resting;
}

void streams_dismiss_resting(struct standard_streams *all)
{
    if (!streams_resting(all))
        return;
    streams_detach(all);
    client_part(client_of(all->job->visit), PARTED_RESTING);
}
