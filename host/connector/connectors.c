/* The broker's side. Each connector has at most one process, started on first use, so a run that calls no
 * connector pays nothing for it. */
#include "host/connector/connectors.h"

#include "base/channel.h"
#include "base/scope.h"
#include "host/connector/briefing.h"
#include "host/connector/file.h"
#include "host/text/programs.h"

#include <ctype.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

/* A connector that floods us must not hold the broker's loop. */
enum { DENIALS_AT_ONCE = 1024 };

struct worker {
    pid_t pid; /* 0 if there is none */
    int channel;
};

struct connectors {
    struct bindings bindings;
    struct route_flags route;
    struct path program;
    struct worker workers[CONNECTORS_MAX];
};

static bool append(char *text, size_t capacity, const char *value, const char *ending)
{
    size_t used = strlen(text);
    return !value || (size_t)snprintf(text + used, capacity - used, "%s%s", value, ending) < capacity - used;
}

static int copy_route(struct route_flags *flags, const struct connector_route *route, struct problem *problem)
{
    bool fits = append(flags->dns, sizeof flags->dns, route->dns, "") &&
                append(flags->proxy, sizeof flags->proxy, route->proxy, "");
    for (size_t i = 0; fits && route->pins && i < route->pins->count; i++)
        fits = append(flags->pins, sizeof flags->pins, route->pins->items[i], ",");
    return fits ? 0 : PROBLEM(problem, "--resolve, --dns or --proxy is too long to use with --connectors");
}

/* The process has the channel, /dev/null as its standard streams, and nothing else of ours. */
static int spawn(const char *program, int channel, pid_t *pid)
{
    let_go_of_core();
    posix_spawn_file_actions_t actions;
    TRY(-posix_spawn_file_actions_init(&actions));
    int error = posix_spawn_file_actions_adddup2(&actions, channel, CONNECTOR_CHANNEL);
    for (int fd = 0; fd < CONNECTOR_CHANNEL && !error; fd++)
        error = posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&actions, CONNECTOR_CHANNEL + 1);
    if (!error)
        error =
            posix_spawn(pid, program, &actions, NULL, (char *[]){CONNECTOR_PROGRAM, NULL}, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

/* Loading libcurl is slow, so the program is tried only when the library is not in its usual place. */
static bool lacks_curl(const char *program)
{
    if (!access("/usr/lib/x86_64-linux-gnu/libcurl.so.4", R_OK))
        return false;
    AUTO_FD nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    pid_t pid = 0;
    int status = 0;
    if (nothing >= 0 && !spawn(program, nothing, &pid))
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFEXITED(status) && WEXITSTATUS(status) == LOADER_FAILED;
}

static int prepare(struct connectors *connectors, const char *path, const struct connector_route *route,
                   struct problem *problem)
{
    TRY(bindings_load(&connectors->bindings, path, problem));
    connectors->program = own_program(CONNECTOR_PROGRAM);
    if (!path_is_program(connectors->program.text))
        return PROBLEM(problem, "cannot find " CONNECTOR_PROGRAM " beside this program");
    if (lacks_curl(connectors->program.text))
        return PROBLEM(problem, "connectors need libcurl; install the Debian package libcurl4");
    return copy_route(&connectors->route, route, problem);
}

int connectors_load(const char *path, const struct connector_route *route, struct connectors **connectors,
                    struct problem *problem)
{
    *connectors = NULL;
    if (!path)
        return 0;
    struct connectors *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return OUT_OF_MEMORY(problem);
    int result = prepare(loaded, path, route, problem);
    if (result < 0)
        connectors_free(loaded);
    else
        *connectors = loaded;
    return result;
}

int connectors_load_paths(const char *path, struct connectors **connectors, struct problem *problem)
{
    *connectors = path ? calloc(1, sizeof **connectors) : NULL;
    if (!*connectors)
        return path ? OUT_OF_MEMORY(problem) : 0;
    (*connectors)->bindings.paths_only = true;
    return bindings_load(&(*connectors)->bindings, path, problem);
}

static void stop_worker(struct worker *worker)
{
    if (!worker->pid)
        return;
    kill(worker->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
    close(worker->channel);
    worker->pid = 0;
}

void connectors_free(struct connectors *connectors)
{
    if (!connectors)
        return;
    for (size_t i = 0; i < connectors->bindings.count; i++)
        stop_worker(&connectors->workers[i]);
    bindings_free(&connectors->bindings);
    free(connectors);
}

int connectors_add_environment(const struct connectors *connectors, struct strings *environment)
{
    for (size_t i = 0; connectors && i < connectors->bindings.count; i++) {
        const struct binding *binding = &connectors->bindings.items[i];
        char key[sizeof binding->name];
        for (size_t at = 0; at < sizeof key; at++)
            key[at] = (char)(binding->name[at] == '-' ? '_' : toupper((unsigned char)binding->name[at]));
        TRY(strings_add(environment, "GLOVEBOX_CONNECTOR_%s=http://%s" CONNECTOR_DOMAIN, key, binding->name));
    }
    return 0;
}

int connectors_check_exposure(const struct connectors *connectors, const char *path, struct problem *problem)
{
    for (size_t i = 0; connectors && i < connectors->bindings.secret_files.count; i++) {
        const char *file = connectors->bindings.secret_files.items[i];
        struct path real = path_real(path);
        if (*real.text && path_within(file, real.text))
            return PROBLEM(problem, "%s would show a connector's secret to the guest; move %s out of it",
                           path, file);
    }
    return 0;
}

static long find(const struct connectors *connectors, const char *name)
{
    for (size_t i = 0; connectors && i < connectors->bindings.count; i++) {
        const char *label = connectors->bindings.items[i].name;
        if (starts_with(name, label) && !strcmp(name + strlen(label), CONNECTOR_DOMAIN))
            return (long)i;
    }
    return -ECONNREFUSED;
}

bool connectors_serve(const struct connectors *connectors, const char *name, uint16_t port)
{
    return (port == 0 || port == 80) && find(connectors, name) >= 0;
}

static int start_worker(struct connectors *connectors, size_t index)
{
    int pair[2];
    TRY(host_result(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)));
    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    struct briefing briefing = {connectors->bindings.items[index], connectors->route};
    int error = channel_send(ours, &briefing, sizeof briefing, NULL, MSG_DONTWAIT);
    explicit_bzero(&briefing, sizeof briefing);
    TRY(error);
    pid_t pid = 0;
    TRY(spawn(connectors->program.text, theirs, &pid));
    connectors->workers[index] = (struct worker){pid, take_fd(&ours)};
    return 0;
}

/* A process that has died is replaced, once for each connection. */
static int hand_over(struct connectors *connectors, size_t index, int connection)
{
    struct worker *worker = &connectors->workers[index];
    const struct channel_fds fds = {{connection}, 1};
    if (worker->pid) {
        int error = channel_send(worker->channel, "c", 1, &fds, MSG_DONTWAIT);
        if (error != -EPIPE && error != -ECONNRESET)
            return error;
        stop_worker(worker);
    }
    TRY(start_worker(connectors, index));
    return channel_send(worker->channel, "c", 1, &fds, MSG_DONTWAIT);
}

int connectors_open(struct connectors *connectors, const char *name)
{
    size_t index = (size_t)TRY(find(connectors, name));
    int pair[2];
    TRY(host_result(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, pair)));
    AUTO_FD ours = pair[0];
    AUTO_FD theirs = pair[1];
    int error = hand_over(connectors, index, theirs);
    if (error < 0)
        return error == -EAGAIN ? -ECONNREFUSED : error;
    return take_fd(&ours);
}

void connectors_take_denials(struct connectors *connectors, void (*visit)(void *state, const char *target),
                             void *state)
{
    for (size_t i = 0; connectors && i < connectors->bindings.count; i++) {
        const struct worker *worker = &connectors->workers[i];
        for (int taken = 0; worker->pid && taken < DENIALS_AT_ONCE; taken++) {
            char target[DENIAL_BYTES];
            long length = channel_receive(worker->channel, target, sizeof target - 1, NULL, MSG_DONTWAIT);
            if (length <= 0)
                break;
            target[length] = '\0';
            visit(state, target);
        }
    }
}
