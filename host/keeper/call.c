#include "host/keeper/call.h"

#include "base/scope.h"
#include "host/store/entries.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* For requests that nothing should hold up. */
#define SHORT_PATIENCE (5 * SECOND)

struct sockaddr_un keeper_address(int folder)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_FILE, folder);
    return address;
}

void call_close(struct call *call)
{
    scope_close(&(int){take_fd(&call->link)});
    channel_close_fds(&call->fds);
}

static bool await_readable(int fd, nanoseconds patience)
{
    nanoseconds deadline = deadline_after(patience);
    int ready;
    do {
        nanoseconds left = deadline - monotonic_now();
        struct timespec timeout = to_timespec(MAX(left, 0));
        ready = ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &timeout, NULL);
    } while (ready < 0 && errno == EINTR);
    return ready > 0;
}

long keeper_exchange(int link, enum keeper_request_kind kind, void *answer, size_t capacity,
                     struct channel_fds *fds)
{
    struct keeper_request request = {KEEPER_PROTOCOL, kind};
    bool brief = kind == KEEPER_STOP || kind == KEEPER_STATUS || kind == KEEPER_NETWORK;
    /* A keeper that could not start has answered already. */
    int sent = channel_send(link, &request, sizeof request, NULL, MSG_DONTWAIT);
    if (sent < 0 && sent != -EPIPE && sent != -ECONNRESET)
        return sent;
    if (!await_readable(link, brief ? SHORT_PATIENCE : CLIENT_PATIENCE))
        return -ETIMEDOUT;
    long size = channel_receive(link, answer, capacity, fds, MSG_DONTWAIT);
    return size ? size : ASLEEP;
}

static int connect_to_keeper(const struct place *place)
{
    AUTO_FD link = TRY((int)host_result(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
    struct sockaddr_un address = keeper_address(place->folder);
    if (connect(link, (struct sockaddr *)&address, sizeof address))
        return errno == ENOENT || errno == ECONNREFUSED ? ASLEEP : -errno;
    return take_fd(&link);
}

static int ask(const struct place *place, enum keeper_request_kind kind, struct call *call,
               struct problem *problem)
{
    struct keeper_answer *answer = &call->answer;
    long size =
        call->link < 0 ? call->link : keeper_exchange(call->link, kind, answer, sizeof *answer, &call->fds);
    if (size == ASLEEP)
        return ASLEEP;
    if (size == -ETIMEDOUT)
        return FAILURE(problem, -ETIMEDOUT, "the keeper of sandbox %s does not answer", place->name);
    TRY(place_explain(place, (int)size, "reach", problem));
    return answer->error ? FAILURE(problem, answer->error, "%s", answer->problem.message) : 0;
}

int keeper_call(const struct place *place, enum keeper_request_kind kind, struct call *call,
                struct problem *problem)
{
    call_close(call);
    call->link = connect_to_keeper(place);
    return ask(place, kind, call, problem);
}

/* A keeper stops answering a little before it has gone. */
static int await_no_keeper(const struct place *place, struct problem *problem)
{
    AUTO_LOCK lock = store_lock(place->folder, KEEPER_FILE, CLIENT_PATIENCE);
    return place_explain(place, MIN(lock, 0), "wait for the keeper of", problem);
}

static int call_or_find_none(const struct place *place, enum keeper_request_kind kind, struct call *call,
                             struct problem *problem)
{
    int result = keeper_call(place, kind, call, problem);
    if (result == ASLEEP)
        TRY(await_no_keeper(place, problem));
    return result;
}

int keeper_wake(const struct place *place, enum keeper_request_kind kind, struct call *call,
                struct problem *problem)
{
    int result = call_or_find_none(place, kind, call, problem);
    if (result != ASLEEP)
        return result;
    call_close(call);
    call->link = TRY(keeper_spawn(place, false, problem));
    return keeper_greet(place, kind, call, problem);
}

int keeper_greet(const struct place *place, enum keeper_request_kind kind, struct call *call,
                 struct problem *problem)
{
    int result = ask(place, kind, call, problem);
    if (result == ASLEEP && place_expired(place))
        return FAILURE(problem, -ENOENT, "sandbox %s has come to the end of its lifetime", place->name);
    if (result == ASLEEP)
        return FAILURE(problem, -EIO, "the keeper of sandbox %s ended as it started", place->name);
    return result;
}

static int open_peer(int link)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    TRY(getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size));
    int pidfd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
    /* Once it has hung up, its number may be another's. */
    if (pidfd >= 0 && poll(&(struct pollfd){.fd = link, .events = POLLRDHUP}, 1, 0))
        close(take_fd(&pidfd));
    return pidfd;
}

/* With no keeper, a save has nothing to do, but must not pass for one that kept what was lost. */
static int admit_loss(const struct place *place, struct problem *problem)
{
    if (!has_entry(place->folder, SOCKET_FILE))
        return 0;
    AUTO_FREE char *earlier = NULL;
    store_read(place->folder, NOTICES_FILE, &earlier);
    struct path notices = path_format(
        "%.2000s\nsandbox %s was killed; it is back at its last saved state, and later changes were lost\n",
        earlier ? earlier : "", place->name);
    if (!store_write(place->folder, NOTICES_FILE, notices.text, false))
        delete_entry(place->folder, SOCKET_FILE);
    return FAILURE(problem, -EIO,
                   "sandbox %s was killed after its last save, and later changes were lost; "
                   "repeat the command to go on from that save",
                   place->name);
}

int keeper_stop(const struct place *place, enum keeper_request_kind kind, struct problem *problem)
{
    AUTO_CALL(call);
    struct problem failure = {0};
    int result = call_or_find_none(place, kind, &call, &failure);
    if (result == ASLEEP)
        return kind == KEEPER_PAUSE ? admit_loss(place, problem) : 0;
    bool stuck = result == -ETIMEDOUT && kind == KEEPER_STOP;
    if (result < 0 && !stuck)
        return FAILURE(problem, result, "%s", failure.message);
    AUTO_FD keeper = open_peer(call.link);
    if (keeper >= 0 && stuck)
        syscall(SYS_pidfd_send_signal, keeper, SIGKILL, NULL, 0);
    if (keeper >= 0)
        await_readable(keeper, CLIENT_PATIENCE);
    return await_no_keeper(place, problem);
}

int keeper_save(const struct place *place, struct problem *problem)
{
    AUTO_CALL(call);
    int result = call_or_find_none(place, KEEPER_SAVE, &call, problem);
    if (result != ASLEEP)
        return result;
    TRY(admit_loss(place, problem));
    return has_entry(place->folder, STATE_FILE) ? 0 : keeper_wake(place, KEEPER_SAVE, &call, problem);
}

int keeper_reload(const struct place *place, struct problem *problem)
{
    AUTO_CALL(call);
    int result = call_or_find_none(place, KEEPER_RELOAD, &call, problem);
    return result == ASLEEP ? 0 : result;
}
