/* glovebox-connector: serves one connector of one sandbox. It is a program apart because it parses hostile
 * requests, and because loading libcurl takes longer than starting a sandbox. */
#include "base/channel.h"
#include "base/scope.h"
#include "host/connector/worker/session.h"
#include "host/connector/worker/transfer.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define MEMORY_BYTES (512 * MIB)
#define STACK_BYTES (512 * KIB)

/* Further connections wait in the channel for their turn. */
enum { SESSIONS_MAX = 128 };

struct service {
    struct briefing briefing;
    pthread_attr_t attributes;
    int ended; /* an eventfd that counts the sessions that have */
};

struct assignment {
    const struct service *service;
    int connection;
};

static void *run_session(void *argument)
{
    AUTO_FREE struct assignment *assignment = argument;
    session_serve(&assignment->service->briefing, assignment->connection);
    close(assignment->connection);
    eventfd_write(assignment->service->ended, 1);
    return NULL;
}

static bool accept_session(const struct service *service)
{
    char byte;
    struct channel_fds fds;
    if (channel_receive(CONNECTOR_CHANNEL, &byte, 1, &fds, 0) <= 0 || !fds.count)
        return false;
    struct assignment *assignment = malloc(sizeof *assignment);
    if (assignment) {
        *assignment = (struct assignment){service, fds.fds[0]};
        pthread_t thread;
        if (pthread_create(&thread, &service->attributes, run_session, assignment) == 0)
            return true;
    }
    free(assignment);
    channel_close_fds(&fds);
    return false;
}

/* Returns when the broker has gone. */
static void serve(const struct service *service)
{
    for (eventfd_t sessions = 0;;) {
        struct pollfd watches[] = {{.fd = CONNECTOR_CHANNEL, .events = sessions < SESSIONS_MAX ? POLLIN : 0},
                                   {.fd = service->ended, .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(watches, COUNT_OF(watches), -1)) < 0 || watches[0].revents & ~POLLIN)
            return;
        if (watches[0].revents)
            sessions += accept_session(service);
        eventfd_t ended = 0;
        if (watches[1].revents && eventfd_read(service->ended, &ended) == 0)
            sessions -= ended;
    }
}

/* A session of its own keeps the terminal's signals, which are meant for the guest, away from it. */
static int confine(void)
{
    TRY(prctl(PR_SET_DUMPABLE, 0));
    TRY(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    struct rlimit memory;
    TRY(getrlimit(RLIMIT_DATA, &memory));
    memory.rlim_cur = memory.rlim_max = MIN(memory.rlim_max, MEMORY_BYTES);
    TRY(setrlimit(RLIMIT_DATA, &memory));
    mallopt(M_ARENA_MAX, 2);
    signal(SIGPIPE, SIG_IGN);
    setsid();
    return chdir("/");
}

int main(void)
{
    struct service service = {0};
    if (confine() < 0 || channel_receive(CONNECTOR_CHANNEL, &service.briefing, sizeof service.briefing, NULL,
                                         0) != sizeof service.briefing) {
        fputs(CONNECTOR_PROGRAM ": only glovebox starts this program; see its --connectors\n", stderr);
        return 1;
    }
    service.ended = eventfd(0, EFD_CLOEXEC);
    if (service.ended < 0 || !transfers_initialise() || pthread_attr_init(&service.attributes) ||
        pthread_attr_setdetachstate(&service.attributes, PTHREAD_CREATE_DETACHED) ||
        pthread_attr_setstacksize(&service.attributes, STACK_BYTES))
        return 1;
    serve(&service);
    /* Sessions may be running, so the libraries' exit handlers must not. */
    _exit(0);
}
