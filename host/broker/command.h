/* One command, seen from outside: it feeds the sentry, relays the streams, takes the outcome and the files,
 * and keeps its own clock in case the sentry does not. Call the functions in the order given. */
#pragma once

#include "host/broker/feeder.h"
#include "host/broker/receiver.h"
#include "host/broker/relay.h"
#include "host/broker/terminal.h"

/* Sent with sigqueue, it asks for command_signal with its value. */
#define SIGNAL_FOR_GUESTS SIGRTMIN

/* The command borrows these. */
struct caller_fds {
    int streams[3];
    bool held;   /* in their place; see relay_start_held */
    int signals; /* a signalfd, or -1: the first signal stops the run in good order, and a second at once */
    struct caller_terminal *terminal;
    uint32_t terminal_streams;      /* if not 0, `signals` also carries those of the terminal */
    void (*warn)(const char *text); /* shows raw text while the guests run, without waiting */
};

struct command {
    /* Set by the caller, and borrowed. The rest starts zeroed. */
    struct loop *loop;
    const struct job *job;
    struct run_result *result;
    int control, streams; /* channels to the sentry */

    struct watch signals;
    nanoseconds started;
    nanoseconds due;   /* when the guests are to stop */
    nanoseconds ended; /* when the outcome came, or 0 */
    int signal;        /* the first that the caller sent */
    bool impatient;    /* the caller sent another */
    bool timed_out;
    bool fed;
    nanoseconds stacks_deadline; /* 0 until nothing else is awaited */
    nanoseconds reprieve;        /* the owner may set it: no deadline comes earlier */

    struct feeder feeder;
    struct relay relay;
    struct receiver receiver;
};

void command_start(struct command *command, const struct caller_fds *caller);

/* Runs the loop until the sentry has no more to say. The channels may then be closed. */
void command_serve(struct command *command);

/* The same in steps, for an owner with other things to do: a turn whenever a watch is ready or the deadline
 * comes, until one gives false; then command_close. A turn waits no later than `until`. */
bool command_turn(struct command *command, nanoseconds until);
nanoseconds command_deadline(const struct command *command);
void command_close(struct command *command);

/* While it runs. The signal is below 32, and SIGKILL ends all its processes. */
void command_signal(struct command *command, int signal);
void command_rearm(struct command *command, struct stream_limits limits);

/* Delivers the rest of the output and completes the result. False if the sentry fell silent for no reason
 * that is known here, which the caller must then give as the result's problem. */
bool command_finish(struct command *command);
