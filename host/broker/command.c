#include "host/broker/command.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long the sentry has to end its guests and say so, once they are due to stop. */
#define STOP_GRACE (2 * SECOND)

/* How long it has to start on the files, on top of what each earns. */
#define COLLECT_GRACE (10 * SECOND)

/* How long it has to unwind the guest's stacks. */
#define STACKS_GRACE (2 * SECOND)

/* How long a reader may take nothing once the run's time is up. */
#define READER_GRACE (500 * MILLISECOND)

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

static void stop(struct command *command, int signal)
{
    if (command->signal)
        return;
    command->signal = signal;
    command->due = MIN(command->due, monotonic_now());
    relay_request_stop(&command->relay, command->signal);
}

void command_signal(struct command *command, int signal)
{
    if (command->ended)
        return;
    if (signal == SIGKILL) {
        command->impatient |= !command->feeder.finished;
        stop(command, signal);
    } else if (signal > 0 && signal < 32) {
        relay_signal(&command->relay, signal);
    }
}

void command_rearm(struct command *command, struct stream_limits limits)
{
    if (command->ended || command->signal)
        return;
    command->due = deadline_after(limits.timeout);
    relay_rearm(&command->relay, limits);
}

static void signals_ready(struct watch *watch, short events)
{
    struct command *command = CONTAINER_OF(watch, struct command, signals);
    struct signalfd_siginfo received;
    if (read(watch->fd, &received, sizeof received) != sizeof received)
        return;
    int signal = (int)received.ssi_signo;
    if (signal == SIGNAL_FOR_GUESTS) {
        command_signal(command, received.ssi_int);
        return;
    }
    bool from_key =
        received.ssi_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP);
    bool running = command->feeder.finished && !command->ended && !command->signal;
    if (command->relay.terminal && pass_on(&command->relay, signal, from_key && running))
        return;
    command->impatient = command->signal || !command->feeder.finished;
    stop(command, signal);
}

void command_start(struct command *command, const struct caller_fds *caller)
{
    const struct job *job = command->job;
    struct loop *loop = command->loop;
    command->started = monotonic_now();
    command->due = deadline_after(job->limits.timeout);
    feeder_start(&command->feeder, loop, command->control, job, caller->streams[0],
                 &command->result->problem);
    receiver_start(&command->receiver, loop, command->control, job, command->result);

    int streams[] = {job->stdin_fd >= 0 ? job->stdin_fd : caller->streams[0], caller->streams[1],
                     caller->streams[2]};
    command->fed = command->feeder.finished;
    if (caller->held)
        relay_start_held(&command->relay, loop, command->streams, job->stdin_fd, job->limits.output);
    else
        relay_start(&command->relay, loop, command->streams, streams, job->limits.output);
    if (caller->terminal_streams)
        relay_use_terminal(&command->relay, caller->terminal, caller->terminal_streams);

    command->signals = (struct watch){caller->signals, POLLIN, signals_ready};
    loop_watch(loop, &command->signals);
}

static bool must_end(const struct command *command)
{
    /* A file that cannot be written is no reason to drop the others. */
    bool failed = command->result->problem.status && !command->receiver.has_outcome;
    return command->receiver.phase >= PHASE_DONE || failed || command->impatient || command->timed_out ||
           command->relay.violated || command->relay.over_limit;
}

/* However the stacks end, the outcome stands. */
static bool awaits_stacks(const struct command *command)
{
    return command->receiver.stacks_due && !command->impatient && monotonic_now() < command->stacks_deadline;
}

nanoseconds command_deadline(const struct command *command)
{
    if (command->stacks_deadline)
        return command->stacks_deadline;
    nanoseconds deadline = command->ended ? command->ended + COLLECT_GRACE + command->receiver.earned
                                          : time_add(command->due, STOP_GRACE);
    return MAX(deadline, command->reprieve);
}

static void serve(struct command *command, nanoseconds until)
{
    /* Only a wait that began after the deadline settles it, as this process may have been stopped. */
    bool late = monotonic_now() >= command_deadline(command);
    loop_wait(command->loop, MIN(until, command_deadline(command)));
    /* Copying the inputs and running the guests have the timeout each. */
    if (!command->fed && command->feeder.finished) {
        command->fed = true;
        command->due = command->signal ? command->due : deadline_after(command->job->limits.timeout);
    }
    if (command->receiver.has_outcome && !command->ended) {
        command->ended = monotonic_now();
        relay_detach(&command->relay);
    }
    command->timed_out = late && monotonic_now() >= command_deadline(command);
}

bool command_turn(struct command *command, nanoseconds until)
{
    if (command->stacks_deadline)
        loop_wait(command->loop, MIN(until, command->stacks_deadline));
    else if (!must_end(command))
        serve(command, until);
    if (!command->stacks_deadline && must_end(command))
        command->stacks_deadline = deadline_after(STACKS_GRACE);
    return !command->stacks_deadline || awaits_stacks(command);
}

void command_close(struct command *command)
{
    command->result->wall = (command->ended ? command->ended : monotonic_now()) - command->started;
    feeder_finish(&command->feeder);
    receiver_finish(&command->receiver);
    relay_detach(&command->relay);
}

void command_serve(struct command *command)
{
    while (command_turn(command, NEVER))
        continue;
    command_close(command);
}

static void deliver_rest(struct command *command)
{
    nanoseconds started = monotonic_now();
    while (!relay_idle(&command->relay) && !command->relay.held && !command->impatient) {
        nanoseconds progress = command->signal ? started : MAX(started, command->relay.last_progress);
        nanoseconds deadline = MAX(command->due, progress + READER_GRACE);
        if (monotonic_now() >= deadline)
            return;
        loop_wait(command->loop, deadline);
    }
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
static bool conclude(struct command *command)
{
    struct run_result *result = command->result;
    struct outcome *outcome = &result->outcome;
    const struct receiver *receiver = &command->receiver;
    note_stream_errors(&command->relay, &result->problem);
    result->stderr_mid_line = command->relay.mid_line;

    bool output_dropped =
        receiver->phase == PHASE_DONE && outcome->status <= RUN_SIGNALED && !relay_idle(&command->relay);
    if (command->signal) {
        outcome->status = RUN_SIGNALED;
        outcome->code = command->signal;
    } else if (command->relay.over_limit) {
        outcome->status = RUN_OUTPUT_LIMIT;
    } else if (command->timed_out && receiver->phase == PHASE_COLLECTING) {
        problem_with_status(&result->problem, STATUS_FAILED, "the sentry stalled while sending its files");
    } else if (output_dropped || (command->timed_out && receiver->phase == PHASE_RUNNING)) {
        outcome->status = RUN_WALL_LIMIT;
    } else if (receiver->phase != PHASE_DONE) {
        return false;
    }
    return true;
}

bool command_finish(struct command *command)
{
    deliver_rest(command);
    bool explained = conclude(command);
    relay_finish(&command->relay);
    loop_unwatch(command->loop, &command->signals);
    return explained;
}
