/* `glovebox serve`, from its start to its stop. */
#include "base/scope.h"
#include "host/cli/commands.h"
#include "host/cli/messages.h"
#include "host/server/chores.h"
#include "host/server/http.h"
#include "host/server/listener.h"
#include "host/server/log.h"
#include "host/server/log_queue.h"
#include "host/server/microhttpd.h"
#include "host/text/programs.h"

#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>

enum { TICK_MILLISECONDS = 100, GRACE_MILLISECONDS = 2000, ARENAS = 4, MAPPED_BYTES = 256 * 1024 };

/* Gives a descriptor for the signals that stop the server. */
static int prepare_process(void)
{
    allow_many_descriptors();
    /* Otherwise the heap of each thread would keep the size of the largest body that it ever held. */
    mallopt(M_ARENA_MAX, ARENAS);
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    signal(SIGPIPE, SIG_IGN);
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    return signalfd(-1, &stops, SFD_CLOEXEC);
}

/* Standard output has what a client needs. The log, which others may read, never has the key. */
static void announce(const struct server *server, const struct listener *listener)
{
    log_queue_flush();
    printf("export E2B_API_URL=%s\nexport E2B_SANDBOX_URL=%s\nexport E2B_HTTP_VERSION=1.1\n", listener->url,
           listener->url);
    if (server->settings.made_key)
        printf("export E2B_API_KEY=%s\n", server->settings.key);
    fflush(stdout);
    char message[256];
    snprintf(message, sizeof message, "%s, for up to %lu running sandboxes", listener->url,
             server->settings.max_sandboxes);
    log_event("info", "listening", NULL, message);
    if (!listener->is_loopback)
        log_event(
            "warning", "exposed", NULL,
            "this address is not loopback, and keys cross it in the clear; put a proxy with TLS in front");
}

static void await_signal(struct server *server, int signals)
{
    while (poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, TICK_MILLISECONDS) <= 0)
        connections_cut_overdue(&server->connections);
    log_event("info", "stopping", NULL, NULL);
}

static void stop_requests(struct server *server, struct MHD_Daemon *daemon)
{
    server->stopping = true;
    eventfd_write(server->stop_event, 1);
    for (int waited = 0; server->requests && waited < GRACE_MILLISECONDS; waited++)
        poll(NULL, 0, 1);
    if (daemon)
        http_stop(daemon);
}

static int serve(struct server *server, struct problem *problem)
{
    struct listener listener;
    AUTO_FD signals = prepare_process();
    AUTO_FD stop_event = server->stop_event = eventfd(0, EFD_CLOEXEC);
    if (signals < 0 || stop_event < 0)
        return PROBLEM(problem, "cannot start the server: %s", strerror(errno));
    TRY(microhttpd_load(problem));
    TRY(listener_open(&listener, server->settings.listen, problem));
    TRY(chores_adopt(server, problem));
    pthread_t chores;
    int failure = log_queue_start() ?: pthread_create(&chores, NULL, chores_run, server);
    if (failure)
        return PROBLEM(problem, "cannot start a thread: %s", strerror(failure));
    struct MHD_Daemon *daemon = http_start(server, listener.socket, problem);
    if (daemon) {
        announce(server, &listener);
        await_signal(server, signals);
    }
    stop_requests(server, daemon);
    pthread_join(chores, NULL);
    bool saved = chores_put_away(server);
    log_event("info", "stopped", NULL, NULL);
    log_queue_flush();
    return daemon && saved ? 0 : -1;
}

int command_server(char *const *words)
{
    for (char *const *word = words; *word; word++)
        if (asks_for_help(*word))
            return print_command_help(words[0]);
    static struct server server = {.connections.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .registry.lock = PTHREAD_MUTEX_INITIALIZER};
    struct problem problem = {0};
    int result = server_settings_parse(&server.settings, words + 1, &problem);
    if (result >= 0)
        result = serve(&server, &problem);
    if (problem.status)
        say("%s", problem.message);
    server_settings_free(&server.settings);
    return result < 0 ? STATUS_FAILED : 0;
}
