#include "base/scope.h"
#include "base/visit.h"
#include "host/keeper/process/keeper.h"
#include "host/store/entries.h"
#include "host/text/programs.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* How long the sentry has to part with its visitors. */
#define PARTING_GRACE SECOND

static void signal_ready(struct watch *watch, short events)
{
    struct signalfd_siginfo received;
    if (read(watch->fd, &received, sizeof received) > 0)
        CONTAINER_OF(watch, struct keeper, signals)->pause_wanted = true;
}

/* Nothing of the waker's holds here: neither what it ignored nor what it blocked. */
static void take_signals(struct keeper *keeper)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    sigprocmask(SIG_SETMASK, &set, NULL);
    keeper->signals = (struct watch){signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN, signal_ready};
    loop_watch(&keeper->loop, &keeper->signals);
}

static int start(struct keeper *keeper, int *lock, struct problem *problem)
{
    struct place *place = &keeper->place;
    for (int fd = KEEPER_CLIENT_FD; fd < KEEPER_END_FD; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    *lock =
        TRY(place_explain(place, store_lock(place->folder, KEEPER_FILE, CLIENT_PATIENCE), "lock", problem));
    /* The variable may be relative to the folder of the command that started this. */
    setenv(HOME_VARIABLE, path_real(path_format("/proc/self/fd/%d/../..", place->folder).text).text, true);
    TRY(wake(keeper, problem));
    allow_many_descriptors();
    TRY(place_explain(place, clients_listen(keeper), "listen for clients of", problem));
    close(KEEPER_TURN_FD);
    clients_add(keeper, KEEPER_CLIENT_FD);
    return 0;
}

static void serve(struct keeper *keeper)
{
    for (clients_advance(keeper); !keeper->ending; clients_advance(keeper))
        loop_wait(&keeper->loop, NEVER);
}

static void stop(struct keeper *keeper)
{
    const struct place *place = &keeper->place;
    enum ending ending = keeper->ending;
    keeper->listener.events = keeper->links.events = 0;
    close(keeper->listener.fd);
    save_abandon(keeper);
    order(keeper, ORDER_END, ending == ENDING_PAUSED ? PARTED_PAUSED : PARTED_ENDED, NULL);
    nanoseconds deadline = deadline_after(ending == ENDING_LOST ? 0 : PARTING_GRACE);
    while (!keeper->sentry_gone && !keeper->has_outcome && monotonic_now() < deadline)
        loop_wait(&keeper->loop, deadline);

    struct problem loss = {0};
    int wait_status = orders_finish(keeper);
    if (keeper->has_outcome && keeper->outcome.status == RUN_ERROR)
        (void)PROBLEM(&loss, "%s", keeper->outcome.message);
    sentry_explain_end(wait_status, &loss);
    if (ending == ENDING_LOST)
        notice(keeper, "sandbox %s stopped: %s", place->name, loss.message);
    network_store_usage(keeper, true);
    if (ending == ENDING_PAUSED && !unlinkat(place->folder, SOCKET_FILE, 0) && place_is_durable(place))
        fsync(place->folder);
    job_free(&keeper->job);
    clients_dismiss(keeper, &loss);
}

/* Claiming a sandbox that has expired removes it. */
static void remove_expired(struct place *place)
{
    place->section = open_folder(place->folder, "..", 0);
    place_claim(place, &(struct problem){0});
}

int main(int count, char **words)
{
    static struct keeper keeper;
    struct stat folder;
    if (count < 2 || fstat(KEEPER_FOLDER_FD, &folder) || !S_ISDIR(folder.st_mode)) {
        fputs(KEEPER_PROGRAM " is started by glovebox; see glovebox create\n", stderr);
        return STATUS_FAILED;
    }
    keeper.place = (struct place){.name = words[1], .section = -1, .folder = KEEPER_FOLDER_FD, .turn = -1};
    keeper.is_new = count > 2 && !strcmp(words[2], KEEPER_NEW);
    umask(077);
    take_signals(&keeper);

    int lock = -1;
    struct keeper_answer refusal = {0};
    refusal.error = start(&keeper, &lock, &refusal.problem);
    if (refusal.error) {
        orders_finish(&keeper);
        channel_send(KEEPER_CLIENT_FD, &refusal, sizeof refusal, NULL, MSG_DONTWAIT);
        return STATUS_FAILED;
    }
    serve(&keeper);
    stop(&keeper);
    if (keeper.ending == ENDING_EXPIRED) {
        store_unlock(&lock);
        remove_expired(&keeper.place);
    }
    return EXIT_SUCCESS;
}
