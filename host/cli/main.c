/* The glovebox command. All that belongs to the process, such as its signals, is handled here. */
#include "base/scope.h"
#include "host/broker/broker.h"
#include "host/broker/sink.h"
#include "host/cli/messages.h"
#include "host/cli/options.h"
#include "host/doctor/doctor.h"
#include "host/job/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

static const int standard_streams[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

/* Otherwise the next file to be opened would become a standard stream. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            _exit(STATUS_FAILED);
}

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

/* The sentry starts first, so that it gets ready while the job does. */
static void run(const struct request *request, struct run_result *result)
{
    struct launched_sentry sentry;
    const char *cause = "cannot start the sentry";
    int error = sentry_launch(&sentry, &cause);
    if (error < 0) {
        (void)PROBLEM(&result->problem, "%s: %s", cause, strerror(-error));
        return;
    }
    CLEANUP(close_terminal) struct caller_terminal terminal;
    struct console_setup console = terminal_open(&terminal, request, standard_streams);
    broker_configure(&sentry, request, &console);
    CLEANUP(job_free) struct job job;
    if (job_prepare(&job, request, &result->problem) < 0) {
        sentry_finish(&sentry);
        return;
    }
    for (size_t i = 0; i < job.warnings.count; i++)
        say("warning: %s", job.warnings.items[i]);
    AUTO_FD signals = catch_signals(request->terminal);
    terminal_take_over(&terminal);
    broker_run(&sentry, &job,
               &(struct caller_fds){{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                    signals,
                                    &terminal,
                                    request->terminal,
                                    warn_at_once},
               result);
}

static void note_report_error(const char *path, int error, struct problem *problem)
{
    problem_with_status(problem, STATUS_FAILED, "cannot write --report %s: %s", path, strerror(error));
}

/* Appending suits a report that shares a file with the output, as /dev/stdout does. */
static int open_report(const char *path, struct problem *problem)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd < 0)
        note_report_error(path, errno, problem);
    return fd;
}

static void write_report(int fd, const char *path, struct run_result *result)
{
    AUTO_FREE char *report = result_report(result);
    int error = report ? write_patiently(fd, report, strlen(report), MESSAGE_PATIENCE) : -ENOMEM;
    if (error < 0)
        note_report_error(path, -error, &result->problem);
}

/* Gives `status`, unless the output was lost. */
static int finish_output(int status)
{
    if (!fflush(stdout) && !ferror(stdout))
        return status;
    say("cannot write standard output: %s", strerror(errno));
    return STATUS_FAILED;
}

static int command_help(char *const *words);

static int command_run(char *const *words)
{
    static struct run_result result;
    CLEANUP(request_free) struct request request = request_create();
    int action = options_parse(words, &request, &result.problem);
    if (action == ACTION_HELP)
        return command_help(words);

    if (action == ACTION_RUN)
        request_note_terminal(&request, standard_streams);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    result.outcome.platform = request.platform;
    AUTO_FD report = request.report ? open_report(request.report, &result.problem) : -1;
    if (!result.problem.status)
        run(&request, &result);
    if (report >= 0)
        write_report(report, request.report, &result);

    struct limits limits = request_limits(&request);
    say_how_it_ended(&result, &limits);
    result_free(&result);
    return result_exit_status(&result);
}

static int command_doctor(char *const *words)
{
    bool json = false;
    while (*++words) {
        if (asks_for_help(*words))
            return command_help(words);
        json = !strcmp(*words, "--json");
        if (!json) {
            say("doctor takes only --json, not '%s'", *words);
            return STATUS_FAILED;
        }
    }
    struct problem problem = {0};
    int can_run = doctor_examine(stdout, json, &problem);
    if (can_run < 0)
        say("%s", problem.message);
    return finish_output(can_run > 0 ? EXIT_SUCCESS : STATUS_FAILED);
}

static int command_version(char *const *words)
{
    puts("glovebox " GLOVEBOX_VERSION);
    return finish_output(EXIT_SUCCESS);
}

static const struct subcommand {
    const char *name;
    int (*main)(char *const *words); /* they start at the command's name; gives the exit status */
    const char *usage;               /* NULL keeps it out of the help */
} commands[] = {
    {"run", command_run, "run  [OPTIONS] [SCRIPT.py | - | -c CODE | -m MODULE] [ARG...]"},
    {"exec", command_run, "exec [OPTIONS] -- PROGRAM [ARG...]"},
    {"doctor", command_doctor, "doctor [--json]"},
    {"--help", command_help, "--help | --version"},
    {"-h", command_help, NULL},
    {"help", command_help, NULL},
    {"--version", command_version, NULL},
};

static int command_help(char *const *words)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (commands[i].usage)
            printf("%-6s glovebox %s\n", i ? "" : "Usage:", commands[i].usage);
    puts("\nRuns untrusted Python, or any program, on a kernel of its own. It has no\n"
         "network but the names that you allow. doctor shows what this host offers.\n");
    options_print_help(stdout);
    return finish_output(EXIT_SUCCESS);
}

int main(int count, char **words)
{
    fill_closed_streams();
    signal(SIGCHLD, SIG_DFL);
    if (count < 2) {
        say("a command is needed, such as run or exec; see glovebox --help");
        return STATUS_FAILED;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(words[1], commands[i].name))
            return commands[i].main(words + 1);
    say("unknown command %s; see glovebox --help", words[1]);
    return STATUS_FAILED;
}
