#include "base/scope.h"
#include "host/keeper/process/keeper.h"
#include "host/store/entries.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum { EVENTS_PER_TURN = 32 };

#define FOR_EACH_CLIENT(client, keeper) LIST_FOR_EACH(client, &(keeper)->clients, struct client, node)

static void drop(struct keeper *keeper, struct client *client)
{
    epoll_ctl(keeper->links.fd, EPOLL_CTL_DEL, client->link, NULL);
    close(client->link);
    list_remove(&client->node);
    free(client->mark);
    free(client);
}

/* A client that leaves its answers unread gets no more. */
static void reply(struct client *client, const struct keeper_answer *answer, const struct channel_fds *fds)
{
    if (channel_send(client->link, answer, sizeof *answer, fds, MSG_DONTWAIT) < 0)
        shutdown(client->link, SHUT_RDWR);
    client->request = 0;
    client->in_hand = false;
}

static void take_request(struct keeper *keeper, struct client *client)
{
    struct keeper_request request;
    long size = channel_receive(client->link, &request, sizeof request, NULL, MSG_DONTWAIT);
    if (size == -EAGAIN)
        return;
    if (size != sizeof request || client->request) {
        drop(keeper, client);
    } else if (!request.kind || request.kind > KEEPER_NETWORK ||
               (request.kind > KEEPER_PAUSE && request.protocol != KEEPER_PROTOCOL)) {
        struct keeper_answer answer = {.error = -EPROTO};
        (void)PROBLEM(&answer.problem,
                      "another version of Glovebox woke sandbox %s; run glovebox pause %s first",
                      keeper->place.name, keeper->place.name);
        reply(client, &answer, NULL);
    } else {
        client->request = request.kind;
    }
}

static void links_ready(struct watch *watch, short events)
{
    struct epoll_event ready[EVENTS_PER_TURN];
    int count = epoll_wait(watch->fd, ready, EVENTS_PER_TURN, 0);
    for (int i = 0; i < count; i++)
        take_request(CONTAINER_OF(watch, struct keeper, links), ready[i].data.ptr);
}

void clients_add(struct keeper *keeper, int link)
{
    struct client *client = calloc(1, sizeof *client);
    if (!client ||
        epoll_ctl(keeper->links.fd, EPOLL_CTL_ADD, link, &(struct epoll_event){EPOLLIN, {client}})) {
        free(client);
        close(link);
        return;
    }
    client->link = link;
    list_append(&keeper->clients, &client->node);
    take_request(keeper, client);
}

/* With no descriptor to spare it rests, until the next tick. */
static void listener_ready(struct watch *watch, short events)
{
    int link = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
    if (link >= 0)
        clients_add(CONTAINER_OF(watch, struct keeper, listener), link);
    else if (errno != EAGAIN)
        watch->events = 0;
}

int clients_listen(struct keeper *keeper)
{
    int links = TRY((int)host_result(epoll_create1(EPOLL_CLOEXEC)));
    int listener = TRY((int)host_result(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
    keeper->links = (struct watch){links, POLLIN, links_ready};
    keeper->listener = (struct watch){listener, POLLIN, listener_ready};
    struct sockaddr_un address = keeper_address(keeper->place.folder);
    TRY(delete_entry(keeper->place.folder, SOCKET_FILE));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, SOMAXCONN))
        return -errno;
    loop_watch(&keeper->loop, &keeper->listener);
    loop_watch(&keeper->loop, &keeper->links);
    return 0;
}

void clients_give_status(struct keeper *keeper)
{
    struct keeper_answer answer = {
        .keeper_pid = getpid(), .sentry_pid = keeper->sentry.pid, .status = keeper->status};
    FOR_EACH_CLIENT(client, keeper)
    if (client->request == KEEPER_STATUS)
        reply(client, &answer, NULL);
}

bool clients_await_save(struct keeper *keeper)
{
    FOR_EACH_CLIENT(client, keeper)
    if (client->in_hand)
        return true;
    return false;
}

void clients_saved(struct keeper *keeper, int error, const struct problem *problem)
{
    bool told = clients_await_save(keeper);
    FOR_EACH_CLIENT(client, keeper)
    {
        if (client->in_hand)
            reply(client, &(struct keeper_answer){.error = error, .problem = *problem}, NULL);
    }
    if (error && error != -EBUSY && !told)
        notice(keeper, "%s", problem->message);
    if (error)
        life_stir(keeper);
}

/* A visit that comes while the sandbox is going to sleep waits to see whether it does. */
static void serve(struct keeper *keeper, struct client *client)
{
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    struct keeper_answer answer = {0};
    if (client->request == KEEPER_STOP) {
        keeper->ending = ENDING_STOPPED;
    } else if (client->request == KEEPER_STATUS) {
        orders_ping(keeper);
    } else if (client->request == KEEPER_RELOAD) {
        answer.error = life_reload(keeper, &answer.problem);
        reply(client, &answer, NULL);
    } else if (client->request == KEEPER_NETWORK) {
        client->request = 0;
        if (network_tell(keeper, client) < 0)
            shutdown(client->link, SHUT_RDWR);
    } else if (client->request == KEEPER_VISIT && !(keeper->save.active && keeper->save.flags)) {
        answer.error =
            place_explain(&keeper->place, visit_open(keeper, client, &answer, &fds), "use", &answer.problem);
        reply(client, &answer, answer.error ? NULL : &fds);
    }
}

static void save_if_wanted(struct keeper *keeper)
{
    bool save = false, pause = keeper->pause_wanted, sleep = keeper->sleep_wanted;
    FOR_EACH_CLIENT(client, keeper)
    {
        client->in_hand = client->request == KEEPER_SAVE || client->request == KEEPER_PAUSE;
        save |= client->in_hand;
        pause |= client->request == KEEPER_PAUSE;
    }
    keeper->pause_wanted = keeper->sleep_wanted = false;
    if (save || pause || sleep)
        save_begin(keeper, pause ? SAVE_AND_STAY : save ? 0 : SAVE_AND_STAY | SAVE_IF_UNVISITED);
}

void clients_advance(struct keeper *keeper)
{
    if (!keeper->ending && keeper->sentry_gone)
        keeper->ending = ENDING_LOST;
    if (!keeper->ending && life_is_over(keeper))
        keeper->ending = ENDING_EXPIRED;
    FOR_EACH_CLIENT(client, keeper)
    if (client->request && !keeper->ending)
        serve(keeper, client);
    if (!keeper->ending && !keeper->save.active)
        save_if_wanted(keeper);
}

/* Those who are answered wait for this process to end, which it is about to. The others try again. */
void clients_dismiss(struct keeper *keeper, const struct problem *loss)
{
    FOR_EACH_CLIENT(client, keeper)
    {
        struct keeper_answer answer = {0};
        bool saves = client->request == KEEPER_SAVE || client->request == KEEPER_PAUSE;
        if (saves && keeper->ending == ENDING_LOST)
            answer.error =
                FAILURE(&answer.problem, -EIO, "cannot save sandbox %s: %s; its latest changes were lost",
                        keeper->place.name, loss->message);
        if (answer.error || (client->request == KEEPER_PAUSE && keeper->ending == ENDING_PAUSED) ||
            (client->request == KEEPER_STOP && keeper->ending != ENDING_EXPIRED))
            reply(client, &answer, NULL);
        else
            drop(keeper, client);
    }
}
