#include "host/broker/broker.h"

#include "base/scope.h"
#include "host/broker/feeder.h"
#include "host/broker/receiver.h"
#include "host/broker/relay.h"
#include "host/egress/service.h"

#include <poll.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* How long the sentry has to end its guests and say so, once they are due to stop. */
#define STOP_GRACE (2 * SECOND)

/* How long it has to start on the files, on top of what each earns. */
#define COLLECT_GRACE (10 * SECOND)

/* How long it has to unwind the guest's stacks. */
#define STACKS_GRACE (2 * SECOND)

/* How long a reader may take nothing once the run's time is up. */
#define READER_GRACE (500 * MILLISECOND)

/* How long the upstreams have to take what the guests sent before they ended. */
#define UPSTREAM_GRACE (2 * SECOND)

struct broker {
    struct launched_sentry *sentry;
    const struct job *job;
    struct run_result *result;
    struct loop loop;
    struct watch files, processes, signals, death;
    nanoseconds due;   /* when the guests are to stop */
    nanoseconds ended; /* when the outcome came, or 0 */
    int signal;        /* the first that the caller sent */
    bool impatient;    /* the caller sent another */
    bool timed_out;

    struct feeder feeder;
    struct relay relay;
    struct receiver receiver;
    struct egress_service egress;
};

static int channel_of(const struct broker *broker, int channel)
{
    return broker->sentry->channels[channel - CHANNEL_FIRST];
}

static void files_ready(struct watch *watch, short events)
{
    struct broker *broker = CONTAINER_OF(watch, struct broker, files);
    if (view_serve(broker->job->view, watch->fd) == -EPIPE)
        watch->events = 0;
}

static void processes_ready(struct watch *watch, short events)
{
    struct broker *broker = CONTAINER_OF(watch, struct broker, processes);
    if (sentry_serve_introduction(broker->sentry) == -EPIPE)
        watch->events = 0;
}

/* Guest processes share the sentry's descriptors, so the channels close only when all of them have gone. */
static void sentry_died(struct watch *watch, short events)
{
    watch->events = 0;
    sentry_kill(CONTAINER_OF(watch, struct broker, death)->sentry);
}

/* Deals with a signal that concerns the terminal. False if it is one to end the run. */
static bool pass_on(struct relay *relay, int signal, bool from_key)
{
    struct caller_terminal *terminal = relay->terminal;
    if (signal == SIGTSTP && !(from_key && terminal->interaction == INTERACTION_SHELL)) {
        relay_signal(relay, SIGSTOP);
        terminal_suspend(terminal);
        relay_signal(relay, SIGCONT);
    } else if (signal == SIGCONT || signal == SIGWINCH) {
        terminal_catch_up(terminal);
        relay_signal(relay, SIGWINCH);
    } else if (from_key && terminal->interaction != INTERACTION_NONE) {
        relay_signal(relay, signal);
    } else {
        return false;
    }
    return true;
}

static void signals_ready(struct watch *watch, short events)
{
    struct broker *broker = CONTAINER_OF(watch, struct broker, signals);
    struct signalfd_siginfo received;
    if (read(watch->fd, &received, sizeof received) != sizeof received)
        return;
    int signal = (int)received.ssi_signo;
    bool from_key =
        received.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP);
    bool running = broker->feeder.finished && !broker->ended && !broker->signal;
    if (broker->relay.terminal && pass_on(&broker->relay, signal, from_key && running))
        return;
    broker->impatient = broker->signal || !broker->feeder.finished;
    if (broker->signal)
        return;
    broker->signal = signal;
    broker->due = MIN(broker->due, monotonic_now());
    relay_request_stop(&broker->relay, broker->signal);
}

static void start_network(struct broker *broker, const struct caller_fds *caller)
{
    struct egress_service *egress = &broker->egress;
    egress->gateway = (struct gateway){.loop = &broker->loop,
                                       .setup = broker->job->network,
                                       .record = &broker->result->network,
                                       .denied = &broker->result->notes[NOTE_DENIED]};
    egress->requests_channel = channel_of(broker, CHANNEL_NETWORK);
    egress->arrivals_channel = channel_of(broker, CHANNEL_ARRIVALS);
    egress->warn = caller->warn;
    egress_start(egress);
}

static void start(struct broker *broker, const struct caller_fds *caller)
{
    const struct job *job = broker->job;
    struct loop *loop = &broker->loop;
    int control = channel_of(broker, CHANNEL_CONTROL);
    feeder_start(&broker->feeder, loop, control, job, caller->streams[0], &broker->result->problem);
    receiver_start(&broker->receiver, loop, control, job, broker->result);

    int streams[] = {job->stdin_fd >= 0 ? job->stdin_fd : caller->streams[0], caller->streams[1],
                     caller->streams[2]};
    relay_start(&broker->relay, loop, channel_of(broker, CHANNEL_STREAMS), streams, job->limits.output);
    if (caller->terminal_streams)
        relay_use_terminal(&broker->relay, caller->terminal, caller->terminal_streams);

    broker->files = (struct watch){channel_of(broker, CHANNEL_FILES), POLLIN, files_ready};
    broker->processes = (struct watch){channel_of(broker, CHANNEL_PROCESSES), POLLIN, processes_ready};
    broker->signals = (struct watch){caller->signals, POLLIN, signals_ready};
    broker->death = (struct watch){broker->sentry->pidfd, POLLIN, sentry_died};
    loop_watch(loop, &broker->death);
    loop_watch(loop, &broker->files);
    loop_watch(loop, &broker->processes);
    loop_watch(loop, &broker->signals);
    start_network(broker, caller);
}

static bool must_end(const struct broker *broker)
{
    /* A file that cannot be written is no reason to drop the others. */
    bool failed = broker->result->problem.status && !broker->receiver.has_outcome;
    return broker->receiver.phase >= PHASE_DONE || failed || broker->impatient || broker->timed_out ||
           broker->relay.violated || broker->relay.over_limit;
}

static nanoseconds current_deadline(const struct broker *broker)
{
    if (broker->ended)
        return broker->ended + COLLECT_GRACE + broker->receiver.earned;
    return time_add(broker->due, STOP_GRACE);
}

static void serve(struct broker *broker)
{
    broker->due = deadline_after(broker->job->limits.timeout);
    bool feeding = true;
    while (!must_end(broker)) {
        /* Copying the inputs and running the guests have the timeout each. */
        if (feeding && broker->feeder.finished) {
            feeding = false;
            broker->due = broker->signal ? broker->due : deadline_after(broker->job->limits.timeout);
        }
        /* Only a wait that began after the deadline settles it, as this process may have been stopped. */
        bool late = monotonic_now() >= current_deadline(broker);
        loop_wait(&broker->loop, current_deadline(broker));
        if (broker->receiver.has_outcome && !broker->ended) {
            broker->ended = monotonic_now();
            relay_detach(&broker->relay);
        }
        broker->timed_out = late && monotonic_now() >= current_deadline(broker);
    }
}

static void await_stacks(struct broker *broker)
{
    nanoseconds deadline = deadline_after(STACKS_GRACE);
    while (broker->receiver.stacks_due && !broker->impatient && monotonic_now() < deadline)
        loop_wait(&broker->loop, deadline);
}

static void deliver_rest(struct broker *broker)
{
    nanoseconds started = monotonic_now();
    while (!relay_idle(&broker->relay) && !broker->impatient) {
        nanoseconds progress = broker->signal ? started : MAX(started, broker->relay.last_progress);
        nanoseconds deadline = MAX(broker->due, progress + READER_GRACE);
        if (monotonic_now() >= deadline)
            return;
        loop_wait(&broker->loop, deadline);
    }
}

static void finish_network(struct broker *broker)
{
    nanoseconds deadline = deadline_after(UPSTREAM_GRACE);
    while (!egress_idle(&broker->egress) && !broker->impatient && monotonic_now() < deadline)
        loop_wait(&broker->loop, deadline);
    egress_finish(&broker->egress);
}

static void explain_silence(struct problem *problem, int wait_status)
{
    if (WIFSIGNALED(wait_status))
        problem_with_status(problem, STATUS_FAILED, "the sentry died: %s", strsignal(WTERMSIG(wait_status)));
    else
        problem_with_status(problem, STATUS_FAILED, "the sentry ended early, with status %d",
                            WEXITSTATUS(wait_status));
}

static void note_stream_errors(const struct relay *relay, struct problem *problem)
{
    static const char *const actions[] = {"read standard input", "write standard output",
                                          "write standard error"};
    for (size_t stream = 0; stream < COUNT_OF(actions); stream++)
        if (relay->errors[stream])
            problem_with_status(problem, STATUS_FAILED, "cannot %s: %s", actions[stream],
                                strerror(relay->errors[stream]));
    if (relay->violated)
        problem_with_status(problem, STATUS_FAILED, "the sentry sent malformed output");
}

/* What the broker saw for itself comes before what the sentry said. */
static void conclude(struct broker *broker, int wait_status)
{
    struct run_result *result = broker->result;
    struct outcome *outcome = &result->outcome;
    const struct receiver *receiver = &broker->receiver;
    note_stream_errors(&broker->relay, &result->problem);
    result->stderr_mid_line = broker->relay.mid_line;

    bool output_dropped =
        receiver->phase == PHASE_DONE && outcome->status <= RUN_SIGNALED && !relay_idle(&broker->relay);
    if (broker->signal) {
        outcome->status = RUN_SIGNALED;
        outcome->code = broker->signal;
    } else if (broker->relay.over_limit) {
        outcome->status = RUN_OUTPUT_LIMIT;
    } else if (broker->timed_out && receiver->phase == PHASE_COLLECTING) {
        problem_with_status(&result->problem, STATUS_FAILED, "the sentry stalled while sending its files");
    } else if (output_dropped || (broker->timed_out && receiver->phase == PHASE_RUNNING)) {
        outcome->status = RUN_WALL_LIMIT;
    } else if (receiver->phase != PHASE_DONE) {
        explain_silence(&result->problem, wait_status);
    }
}

void broker_configure(const struct launched_sentry *sentry, const struct request *request,
                      const struct console_setup *console)
{
    struct config_body body = {.limits = request_limits(request),
                               .platform = request->platform,
                               .console = *console,
                               .trace = request->trace != NULL,
                               .summary = request->summary,
                               .collect = request->out != NULL};
    struct control_message message;
    control_fill(&message, (struct control_header){.kind = CONTROL_CONFIG}, &body, sizeof body);
    control_send(sentry->channels[CHANNEL_CONTROL - CHANNEL_FIRST], &message, 0);
}

void broker_run(struct launched_sentry *sentry, const struct job *job, const struct caller_fds *caller,
                struct run_result *result)
{
    nanoseconds started = monotonic_now();
    AUTO_FREE struct broker *broker = calloc(1, sizeof *broker);
    if (!broker) {
        sentry_finish(sentry);
        (void)OUT_OF_MEMORY(&result->problem);
        return;
    }
    broker->sentry = sentry;
    broker->job = job;
    broker->result = result;
    start(broker, caller);
    serve(broker);
    result->wall = (broker->ended ? broker->ended : monotonic_now()) - started;

    await_stacks(broker);
    feeder_finish(&broker->feeder);
    receiver_finish(&broker->receiver);
    relay_detach(&broker->relay);
    egress_detach(&broker->egress);
    broker->files.events = broker->processes.events = broker->death.events = 0;
    int wait_status = sentry_finish(sentry);

    finish_network(broker);
    deliver_rest(broker);
    conclude(broker, wait_status);
    relay_finish(&broker->relay);
}
