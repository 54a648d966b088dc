#include "host/broker/receiver.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* What the sentry may take over each message of files, apart from the time spent writing it here. */
#define MESSAGE_ALLOWANCE (5 * MILLISECOND)

static void write_trace(struct receiver *receiver)
{
    const struct control_message *message = &receiver->message;
    long written = 0;
    while (written >= 0 && receiver->trace_written < message->body_size) {
        written = sink_write(&receiver->trace, message->body + receiver->trace_written,
                             message->body_size - receiver->trace_written);
        receiver->trace_written += (size_t)MAX(written, 0);
    }
    receiver->trace_room.events = written == -EAGAIN ? POLLOUT : 0;
    receiver->channel.events = written == -EAGAIN ? 0 : POLLIN;
    if (written < 0 && written != -EAGAIN && written != -EPIPE)
        problem_with_status(&receiver->result->problem, STATUS_FAILED, "cannot write the trace: %s",
                            strerror((int)-written));
}

static void trace_has_room(struct watch *watch, short events)
{
    write_trace(CONTAINER_OF(watch, struct receiver, trace_room));
}

static int accept_trace(struct receiver *receiver)
{
    struct control_message *message = &receiver->message;
    /* A job that is taken up again may have been started with --trace. */
    if (receiver->trace.fd < 0)
        return receiver->in_visit ? 0 : -EPROTO;
    for (size_t i = 0; i < message->body_size; i++)
        if ((unsigned char)message->body[i] < ' ' && message->body[i] != '\n')
            return -EPROTO;
    receiver->trace_written = 0;
    write_trace(receiver);
    return 0;
}

static int accept_note(struct receiver *receiver)
{
    const struct control_message *message = &receiver->message;
    struct tally_entry entry;
    if (message->body_size != sizeof entry || message->header.detail >= NOTE_LISTS)
        return -EPROTO;
    memcpy(&entry, message->body, sizeof entry);
    entry.kind[sizeof entry.kind - 1] = entry.target[sizeof entry.target - 1] = '\0';
    tally_add(&receiver->result->notes[message->header.detail], entry.kind, entry.target, entry.count);
    return 0;
}

static int accept_calls(struct receiver *receiver)
{
    struct run_result *result = receiver->result;
    struct call_totals row;
    if (receiver->message.body_size != sizeof row || result->call_count == CALL_ROWS)
        return -EPROTO;
    memcpy(&row, receiver->message.body, sizeof row);
    row.name[sizeof row.name - 1] = '\0';
    if (row.name[strspn(row.name, "abcdefghijklmnopqrstuvwxyz0123456789_()")])
        return -EPROTO;
    if (!result->calls)
        result->calls = calloc(CALL_ROWS, sizeof row);
    if (!result->calls)
        return OUT_OF_MEMORY(&result->problem);
    size_t place = result->call_count++;
    for (; place && result->calls[place - 1].serving < row.serving; place--)
        result->calls[place] = result->calls[place - 1];
    result->calls[place] = row;
    return 0;
}

static bool is_possible(const struct outcome *outcome)
{
    if (outcome->platform > PLATFORM_PTRACE || outcome->cpu < 0 || outcome->guest_cpu < 0)
        return false;
    switch (outcome->status) {
    case RUN_EXITED:
        return outcome->code >= 0 && outcome->code <= UINT8_MAX;
    case RUN_SIGNALED:
        return outcome->code > 0 && outcome->code < NSIG;
    case RUN_ERROR:
        return outcome->code >= STATUS_FAILED && outcome->code <= STATUS_NOT_FOUND;
    default:
        return outcome->status < RUN_ERROR;
    }
}

static int accept_outcome(struct receiver *receiver)
{
    struct outcome outcome;
    if (receiver->message.body_size != sizeof outcome)
        return -EPROTO;
    memcpy(&outcome, receiver->message.body, sizeof outcome);
    outcome.message[sizeof outcome.message - 1] = '\0';
    if (!is_possible(&outcome))
        return -EPROTO;
    receiver->result->outcome = outcome;
    if (outcome.status == RUN_ERROR)
        problem_with_status(&receiver->result->problem, outcome.code, "%s", outcome.message);
    receiver->has_outcome = true;
    receiver->phase = PHASE_COLLECTING;
    return 0;
}

static int accept_done(struct receiver *receiver)
{
    uint32_t error = receiver->message.header.detail;
    if (error)
        problem_with_status(&receiver->result->problem, STATUS_FAILED,
                            "cannot collect the files for --out: %s", strerror((int)error));
    else if (!writer_between_files(&receiver->writer))
        return -EPROTO;
    receiver->phase = PHASE_DONE;
    receiver->stacks_due = receiver->message.header.size != 0;
    return 0;
}

static int accept_entry(struct receiver *receiver)
{
    if (receiver->in_visit && receiver->writer.root < 0)
        return 0;
    nanoseconds started = monotonic_now();
    TRY(writer_accept(&receiver->writer, &receiver->message));
    receiver->earned += MESSAGE_ALLOWANCE + monotonic_now() - started;
    return 0;
}

static int accept_job(struct receiver *receiver)
{
    const struct control_message *message = &receiver->message;
    if (message->header.kind == VISIT_REFUSED) {
        receiver->refusal = (int)MIN(message->header.detail, INT16_MAX);
        return PROBLEM(&receiver->result->problem, "%s", message->body);
    }
    if (message->header.kind != VISIT_JOB || message->body_size != sizeof receiver->job)
        return -EPROTO;
    memcpy(&receiver->job, message->body, sizeof receiver->job);
    return receiver->job.id && receiver->job.pid >= 0 ? 0 : -EPROTO;
}

static int accept_parting(struct receiver *receiver)
{
    if (receiver->message.header.detail > PARTED_RESTING)
        return -EPROTO;
    receiver->parting = (enum parting_reason)receiver->message.header.detail;
    receiver->phase = PHASE_PARTED;
    return 0;
}

static int accept_message(struct receiver *receiver)
{
    uint32_t kind = receiver->message.header.kind;
    if (receiver->in_visit && kind == VISIT_PARTED)
        return accept_parting(receiver);
    if (receiver->in_visit && !receiver->job.id)
        return accept_job(receiver);
    if (receiver->phase == PHASE_COLLECTING)
        return kind == CONTROL_DONE ? accept_done(receiver) : accept_entry(receiver);
    switch (kind) {
    case CONTROL_TRACE:
        return accept_trace(receiver);
    case CONTROL_NOTE:
        return accept_note(receiver);
    case CONTROL_CALLS:
        return accept_calls(receiver);
    case CONTROL_OUTCOME:
        return accept_outcome(receiver);
    default:
        return -EPROTO;
    }
}

/* However the stacks end, even by a crash of the sentry, the outcome stands. */
static void stacks_ready(struct watch *watch, short events)
{
    struct receiver *receiver = CONTAINER_OF(watch, struct receiver, channel);
    int result = control_receive(watch->fd, &receiver->message, MSG_DONTWAIT);
    if (result == -EAGAIN || (result == 0 && stacks_accept(&receiver->result->stacks, &receiver->message)))
        return;
    receiver->stacks_due = false;
    watch->events = 0;
}

static void channel_ready(struct watch *watch, short events)
{
    struct receiver *receiver = CONTAINER_OF(watch, struct receiver, channel);
    int result = control_receive(watch->fd, &receiver->message, MSG_DONTWAIT);
    if (result == 0)
        result = accept_message(receiver);
    if (result == -EPROTO)
        problem_with_status(&receiver->result->problem, STATUS_FAILED, "the sentry sent a malformed message");
    if (result < 0 && result != -EAGAIN)
        receiver->phase = PHASE_BROKEN;
    if (receiver->stacks_due)
        watch->ready = stacks_ready;
    else if (receiver->phase >= PHASE_DONE)
        watch->events = 0;
}

void receiver_start(struct receiver *receiver, struct loop *loop, int channel, const struct job *job,
                    struct run_result *result)
{
    receiver->loop = loop;
    receiver->result = result;
    receiver->in_visit = job->in_visit;
    receiver->trace = sink_open(job->trace_fd);
    receiver->channel = (struct watch){channel, POLLIN, channel_ready};
    receiver->trace_room = (struct watch){receiver->trace.fd, 0, trace_has_room};
    writer_start(&receiver->writer, job->out_fd, job->out_path, &job->limits, result);
    loop_watch(loop, &receiver->channel);
    loop_watch(loop, &receiver->trace_room);
}

void receiver_finish(struct receiver *receiver)
{
    loop_unwatch(receiver->loop, &receiver->channel);
    loop_unwatch(receiver->loop, &receiver->trace_room);
    sink_close(&receiver->trace);
    writer_finish(&receiver->writer);
}
