#include "host/library/foreground.h"

#include "base/scope.h"
#include "host/broker/broker.h"
#include "host/broker/sink.h"
#include "host/job/terminal.h"
#include "host/library/alone.h"
#include "host/library/messages.h"
#include "host/library/order.h"
#include "host/library/report.h"
#include "host/library/visiting.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

/* One that the caller ignores stays ignored. */
static void add_signals(sigset_t *set, const int *signals, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (!sigaction(signals[i], NULL, &action) && action.sa_handler != SIG_IGN)
            sigaddset(set, signals[i]);
    }
}

/* Gives a signalfd, or -1 if the signals must keep their usual effect. With a terminal to restore, no signal
 * that another process is likely to send may kill this one outright. */
static int catch_signals(bool terminal)
{
    static const int stoppers[] = {SIGINT, SIGTERM, SIGHUP};
    static const int with_terminal[] = {SIGTSTP, SIGCONT, SIGWINCH, SIGQUIT, SIGABRT,
                                        SIGUSR1, SIGUSR2, SIGALRM,  SIGXCPU};
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGNAL_FOR_GUESTS);
    add_signals(&set, stoppers, COUNT_OF(stoppers));
    if (terminal)
        add_signals(&set, with_terminal, COUNT_OF(with_terminal));
    int fd = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

/* A guest that ended with modes of its own in force had no chance to tidy the screen either. */
static void close_terminal(struct caller_terminal *terminal)
{
    /* Plain text, a visible cursor, the main screen, and no reports of pastes or of the mouse. */
    static const char reset[] = "\033[m\033[?25h\033[?1047l\033[?2004l\033[?1000l";
    if (terminal_close(terminal) && strcmp(terminal_type(), "dumb") != 0)
        write_patiently(terminal->output, reset, strlen(reset), MESSAGE_PATIENCE);
}

/* The caller closes `signals`. */
static struct caller_fds take_over(const struct request *request, const int streams[3],
                                   struct caller_terminal *terminal, const struct strings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        say_line("warning: ", warnings->items[i]);
    struct caller_fds caller = {.streams = {streams[0], streams[1], streams[2]},
                                .signals = catch_signals(request->terminal),
                                .terminal = terminal,
                                .terminal_streams = request->terminal,
                                .warn = warn_at_once};
    terminal_take_over(terminal);
    return caller;
}

static void run_alone(const struct request *request, const int streams[3], struct run_result *result)
{
    CLEANUP(close_terminal) struct caller_terminal terminal;
    struct console_setup console = terminal_open(&terminal, request, streams);
    CLEANUP(alone_free) struct alone alone;
    if (alone_start(&alone, request, &console, &result->problem) < 0)
        return;
    struct caller_fds caller = take_over(request, streams, &terminal, &alone.job.warnings);
    broker_run(&alone.sentry, &alone.job, &caller, result);
    scope_close(&caller.signals);
}

static void run_visiting(struct request *request, const int streams[3], struct run_result *result)
{
    CLEANUP(close_terminal) struct caller_terminal terminal;
    struct console_setup console = terminal_open(&terminal, request, streams);
    CLEANUP(visiting_free) struct visiting *visiting = NULL;
    if (visiting_open(&visiting, request->sandbox, result) < 0 ||
        visiting_ask_to_start(visiting, request, &console, 0, NULL) < 0)
        return;
    struct caller_fds caller = take_over(request, streams, &terminal, &visiting->job.warnings);
    command_start(&visiting->command, &caller);
    while (command_turn(&visiting->command, NEVER))
        continue;
    visiting_leave(visiting);
    visiting_conclude(visiting);
    scope_close(&caller.signals);
}

void foreground_run(struct request *request, const int streams[3], struct run_result *result)
{
    if (!result->problem.status)
        request_note_terminal(request, streams);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    result->outcome.platform = request->platform;
    AUTO_FD report = report_open(request->report, &result->problem);
    if (!result->problem.status && request->sandbox)
        run_visiting(request, streams, result);
    else if (!result->problem.status)
        run_alone(request, streams, result);
    report_write(report, request->report, result);

    struct limits limits = request_limits(request);
    say_how_it_ended(result, &limits);
}

int glovebox_run_foreground(const glovebox_options *options, int kind, const char *const *arguments,
                            const char *misuse)
{
    struct run_result *result = calloc(1, sizeof *result);
    if (!result) {
        say_line("", "out of memory");
        return STATUS_FAILED;
    }
    if (misuse)
        (void)PROBLEM(&result->problem, "%s", misuse);
    CLEANUP(order_free) struct order order;
    order_create(&order, options, kind, arguments, &result->problem);
    if (options)
        options_refuse_extras(options, 0, &result->problem);
    foreground_run(&order.request, (int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, result);
    int status = result_exit_status(result);
    result_free(result);
    free(result);
    return status;
}
