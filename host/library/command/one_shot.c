/* A command in a sandbox of its own. Its broker is a child process, so that the caller's threads, signals and
 * descriptors have nothing to do with the sentry. */
#include "base/scope.h"
#include "host/broker/command.h"
#include "host/library/broker/protocol.h"
#include "host/library/command/handle.h"
#include "host/text/programs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The guest's first process, after its init. */
enum { COMMAND_PID = 2 };

/* The poller's first slots are for the streams. */
enum { SLOT_BROKER = STREAM_STDERR + 1 };

struct one_shot {
    glovebox_command handle;
    int ends[BROKER_FDS]; /* ours, by the broker's numbers; -1 once closed */
    int broker;           /* a pidfd, or -1 */
    uint32_t turn;        /* the stream to read first */
    char output[STREAM_MESSAGE_MAX];
};

static struct one_shot *from_handle(glovebox_command *command)
{
    return CONTAINER_OF(command, struct one_shot, handle);
}

static int *end_of(struct one_shot *run, uint32_t stream)
{
    return &run->ends[stream == STREAM_STDERR ? BROKER_GUEST_ERROR : stream];
}

/* A child that the caller has forked may have a copy, so closing is not enough. */
static void close_stream(struct one_shot *run, uint32_t stream)
{
    int *end = end_of(run, stream);
    handle_poll(&run->handle, stream, *end, 0);
    if (*end < 0)
        return;
    shutdown(*end, SHUT_RDWR);
    close(take_fd(end));
}

static size_t read_stream(struct one_shot *run, uint32_t stream)
{
    int end = *end_of(run, stream);
    long size = end < 0 ? 0 : recv(end, run->output, sizeof run->output, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        close_stream(run, stream);
    return (size_t)MAX(size, 0);
}

static char *read_file(int fd, off_t from)
{
    struct stat status;
    size_t size = fstat(fd, &status) ? 0 : (size_t)MAX(status.st_size - from, 0);
    char *text = calloc(size + 1, 1);
    if (text && pread(fd, text, size, from) < 0)
        text[0] = '\0';
    return text;
}

static void note_lost_broker(glovebox_command *command)
{
    command->exit_status = STATUS_FAILED;
    free(command->report);
    free(command->message);
    command->message = strdup("glovebox: the broker died\n");
    AUTO_FREE struct run_result *result = calloc(1, sizeof *result);
    if (result)
        (void)PROBLEM(&result->problem, "the broker died");
    command->report = result ? result_report(result) : NULL;
}

/* The status comes through the file, because the caller may reap its children itself. */
static void collect(struct one_shot *run)
{
    glovebox_command *command = &run->handle;
    uint8_t status;
    char first;
    command->report = read_file(run->ends[BROKER_ORDER], 1);
    if (pread(run->ends[BROKER_ORDER], &status, 1, 0) != 1 || !command->report ||
        !starts_with(command->report, "{") || !ends_with(command->report, "}\n")) {
        note_lost_broker(command);
        return;
    }
    command->exit_status = status;
    bool after_output = pread(run->ends[STDERR_FILENO], &first, 1, 0) == 1 && first == '\n';
    command->message = read_file(run->ends[STDERR_FILENO], after_output);
}

static bool is_ready(int fd, short events)
{
    return poll(&(struct pollfd){.fd = fd, .events = events}, 1, 0) > 0;
}

static void reap(struct one_shot *run)
{
    TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)run->broker, &(siginfo_t){0}, WEXITED));
}

static enum glovebox_event next(glovebox_command *command, const void **data, size_t *size)
{
    struct one_shot *run = from_handle(command);
    if (!command->id) {
        command->id = 1;
        command->pid = COMMAND_PID;
        handle_poll(command, STREAM_STDIN, run->ends[STDIN_FILENO], command->wants_room ? POLLOUT : 0);
        return GLOVEBOX_STARTED;
    }
    if (command->wants_room && is_ready(run->ends[STDIN_FILENO], POLLOUT)) {
        command->wants_room = false;
        handle_poll(command, STREAM_STDIN, -1, 0);
        return GLOVEBOX_WRITABLE;
    }
    /* Asked first, so that all that it wrote is read below. */
    bool ended = is_ready(run->broker, POLLIN);
    for (int tries = 0; tries < 2; tries++) {
        uint32_t stream = run->turn = run->turn == STREAM_STDOUT ? STREAM_STDERR : STREAM_STDOUT;
        if ((*size = read_stream(run, stream))) {
            *data = run->output;
            return stream == STREAM_STDOUT ? GLOVEBOX_STDOUT : GLOVEBOX_STDERR;
        }
    }
    if (!ended)
        return GLOVEBOX_NOTHING;
    reap(run);
    collect(run);
    return GLOVEBOX_ENDED;
}

static size_t write_input(glovebox_command *command, const void *data, size_t size)
{
    int end = from_handle(command)->ends[STDIN_FILENO];
    long sent = end < 0 ? -EPIPE : host_result(send(end, data, size, MSG_DONTWAIT | MSG_NOSIGNAL));
    size_t taken = sent == -EAGAIN ? 0 : sent < 0 ? size : (size_t)sent;
    if (taken < size) {
        command->wants_room = true;
        handle_poll(command, STREAM_STDIN, end, POLLOUT);
    }
    return taken;
}

static void close_input(glovebox_command *command)
{
    struct one_shot *run = from_handle(command);
    command->wants_room = false;
    if (command->id)
        close_stream(run, STREAM_STDIN);
    else
        shutdown(run->ends[STDIN_FILENO], SHUT_WR);
}

static void signal_broker(const struct one_shot *run, int signal, int value)
{
    siginfo_t details = {.si_signo = signal, .si_code = SI_QUEUE};
    details.si_int = value;
    syscall(SYS_pidfd_send_signal, run->broker, signal, &details, 0);
}

static void send_signal(glovebox_command *command, int signal)
{
    signal_broker(from_handle(command), SIGNAL_FOR_GUESTS, signal);
}

/* A second signal makes the broker drop everything. It is killed only if it cannot, as when it is stopped. */
static void end_broker(struct one_shot *run)
{
    enum { PATIENCE_MS = 2000 };
    signal_broker(run, SIGHUP, 0);
    signal_broker(run, SIGTERM, 0);
    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = run->broker, .events = POLLIN}, 1, PATIENCE_MS)) <= 0)
        signal_broker(run, SIGKILL, 0);
    reap(run);
}

static void destroy(glovebox_command *command)
{
    struct one_shot *run = from_handle(command);
    if (run->broker >= 0 && !command->last)
        end_broker(run);
    scope_close(&run->broker);
    for (size_t i = 0; i < BROKER_FDS; i++)
        scope_close(&run->ends[i]);
}

static const struct command_kind one_shot_kind = {next, write_input, close_input, send_signal, destroy};

struct their_ends {
    int fds[BROKER_FDS];
};

static void close_their_ends(struct their_ends *theirs)
{
    for (size_t i = 0; i < BROKER_FDS; i++)
        scope_close(&theirs->fds[i]);
}

/* Their end is put above the numbers that it is to take, so that no move overwrites another. */
static int make_ends(int number, int *ours, int *theirs)
{
    int pair[2] = {-1, -1};
    if (number == STDERR_FILENO || number == BROKER_ORDER)
        pair[1] = TRY((int)host_result(memfd_create(BROKER_NAME, MFD_CLOEXEC)));
    else if (number == BROKER_TETHER)
        TRY(host_result(pipe2(pair, O_CLOEXEC)));
    else
        TRY(host_result(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)));
    *ours = pair[1];
    AUTO_FD other = pair[0];
    return *theirs = (int)host_result(fcntl(other >= 0 ? other : *ours, F_DUPFD_CLOEXEC, BROKER_FDS));
}

static int spawn(const char *program, const struct their_ends *theirs, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all, blocked;
    sigfillset(&all);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGTERM);
    sigaddset(&blocked, SIGNAL_FOR_GUESTS);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int fd = 0; fd < BROKER_FDS && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, theirs->fds[fd], fd);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, BROKER_FDS);
    if (!error)
        error = posix_spawn(pid, program, &actions, &attributes, (char *[]){BROKER_NAME, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return -error;
}

static int launch(struct one_shot *run, const char *program, const glovebox_options *options, int kind,
                  const char *const *arguments)
{
    CLEANUP(close_their_ends) struct their_ends theirs;
    memset(&theirs, -1, sizeof theirs);
    for (int number = 0; number < BROKER_FDS; number++)
        TRY(make_ends(number, &run->ends[number], &theirs.fds[number]));
    TRY(order_write(run->ends[BROKER_ORDER], options, kind, arguments));
    pid_t pid;
    TRY(spawn(program, &theirs, &pid));
    run->broker = (int)host_result(syscall(SYS_pidfd_open, pid, 0));
    if (run->broker < 0) {
        if (run->broker != -ESRCH && !kill(pid, SIGKILL))
            TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        return run->broker;
    }
    /* The empty input makes the poller readable for GLOVEBOX_STARTED. */
    glovebox_command *command = &run->handle;
    bool polled = handle_poll(command, STREAM_STDIN, run->ends[STDIN_FILENO], POLLOUT) &&
                  handle_poll(command, STREAM_STDOUT, *end_of(run, STREAM_STDOUT), POLLIN) &&
                  handle_poll(command, STREAM_STDERR, *end_of(run, STREAM_STDERR), POLLIN) &&
                  handle_poll(command, SLOT_BROKER, run->broker, POLLIN);
    return polled ? 0 : -errno;
}

int one_shot_start(const glovebox_options *options, int kind, const char *const *arguments,
                   glovebox_command **command, struct problem *problem)
{
    struct path program = own_program(BROKER_NAME);
    if (!program.text[0])
        return PROBLEM(problem, "cannot find " BROKER_NAME ", which is installed with the library");
    struct one_shot *run = handle_create(&one_shot_kind, sizeof *run);
    if (!run)
        return PROBLEM(problem, "cannot start a command: %s", strerror(errno));
    *command = &run->handle;
    memset(run->ends, -1, sizeof run->ends);
    run->broker = -1;
    run->handle.tether = &run->ends[BROKER_TETHER];
    int error = launch(run, program.text, options, kind, arguments);
    return error < 0 ? PROBLEM(problem, "cannot start " BROKER_NAME ": %s", strerror(-error)) : 0;
}
