#include "sentry/jobs/visits.h"

#include "base/egress.h"
#include "base/scope.h"
#include "sentry/jobs/allowance.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define TURN (1 * MILLISECOND)

_Static_assert(2 * MAX_VISITS + EGRESS_MAX_LINKS + CHANNEL_COUNT < LOOP_MAX_WATCHES, "the loop has room");

static struct client *client_calling(struct caller *caller)
{
    return CONTAINER_OF(caller, struct client, visit.caller);
}

static bool is_direct(const struct client *client)
{
    return !client->fiber.stack;
}

/* Without waiting, and without the visit's buffer. */
static void say_last(int channel, struct control_header header, const char *text)
{
    char message[sizeof header + 64];
    size_t size = MIN(strlen(text), sizeof message - sizeof header);
    char *end = mempcpy(mempcpy(message, &header, sizeof header), text, size);
    channel_send(channel, message, (size_t)(end - message), NULL, MSG_DONTWAIT);
}

static void destroy(struct client *client)
{
    struct kernel *kernel = client->visit.kernel;
    timer_stop(&kernel->loop, &client->wake_timer);
    loop_unwatch(&kernel->loop, &client->control);
    close(client->streams);
    close(client->control.fd);
    fiber_destroy(&client->fiber);
    if (client->visit.context)
        fs_context_put(client->visit.context);
    list_remove(&client->link);
    kernel->job_table.visit_count--;
    if (client->reason != PARTED_RESTING)
        kernel->job_table.last_visit = monotonic_now();
    free(client);
}

static void enter(struct client *client)
{
    struct kernel *kernel = client->visit.kernel;
    timer_stop(&kernel->loop, &client->wake_timer);
    client->control.events = 0;
    nanoseconds began = allowances_begin_turn(kernel, NULL);
    client->turn_ends = began + TURN;
    fiber_enter(&client->fiber);
    if (client->finished)
        destroy(client);
    allowances_end_turn(kernel, began);
}

static void resume(struct client *client)
{
    client->woken = true;
    client->control.events = 0;
    if (!client->visit.kernel->job_table.visits_held)
        enter(client);
}

static void wake_due(struct timer *timer)
{
    resume(CONTAINER_OF(timer, struct client, wake_timer));
}

static void control_ready(struct watch *watch, short events)
{
    struct client *client = CONTAINER_OF(watch, struct client, control);
    client->unread |= (events & POLLIN) != 0;
    client->hung_up |= (events & (POLLHUP | POLLRDHUP | POLLERR | POLLNVAL)) != 0;
    resume(client);
}

static void wake(struct caller *caller)
{
    struct client *client = client_calling(caller);
    client->woken = true;
    if (!is_direct(client))
        timer_start(&client->visit.kernel->loop, &client->wake_timer, monotonic_now());
}

static int await(struct client *client, short events, nanoseconds deadline)
{
    if (is_direct(client) || client->parting || client->hung_up)
        return -EINTR;
    if (deadline <= monotonic_now())
        return -ETIMEDOUT;
    client->woken = false;
    client->control.events = (short)(events | POLLRDHUP);
    if (deadline < timer_deadline(&client->wake_timer))
        timer_start(&client->visit.kernel->loop, &client->wake_timer, deadline);
    fiber_leave(&client->fiber);
    return client->parting ? -EINTR : 0;
}

static int block(struct caller *caller, nanoseconds deadline)
{
    struct client *client = client_calling(caller);
    return await(client, client->unread ? 0 : POLLIN, deadline);
}

static int yield(struct caller *caller)
{
    struct client *client = client_calling(caller);
    if (!is_direct(client) && !client->parting && monotonic_now() >= client->turn_ends) {
        wake(caller);
        client->control.events = client->hung_up ? 0 : POLLRDHUP;
        fiber_leave(&client->fiber);
    }
    return client->parting || client->hung_up ? -EINTR : 0;
}

static void ignore_signal(struct caller *caller, int number)
{
}

static int receive(struct client *client, int flags)
{
    client->unread = false;
    if (client->parting)
        return -EPIPE;
    int result = control_receive(client->control.fd, &client->visit.message, flags);
    return !result || result == -EAGAIN || result == -EPROTO ? result : -EPIPE;
}

int visit_try_receive(struct visit *visit)
{
    return receive(client_of(visit), MSG_DONTWAIT);
}

int visit_receive(struct visit *visit)
{
    struct client *client = client_of(visit);
    (void)yield(&visit->caller);
    int result;
    while ((result = receive(client, is_direct(client) ? 0 : MSG_DONTWAIT)) == -EAGAIN)
        if (await(client, POLLIN, NEVER))
            return -EPIPE;
    return result;
}

int visit_send(struct visit *visit)
{
    struct client *client = client_of(visit);
    if (client->parting)
        return -EPIPE;
    int result;
    while ((result = control_send(client->control.fd, &visit->message,
                                  is_direct(client) ? 0 : MSG_DONTWAIT)) == -EAGAIN)
        if (await(client, POLLOUT, NEVER))
            return -EPIPE;
    if (result)
        return -EPIPE;
    (void)yield(&visit->caller);
    return 0;
}

int visit_reply(struct visit *visit, struct control_header header, const void *body, size_t size)
{
    control_fill(&visit->message, header, body, size);
    return visit_send(visit);
}

bool visit_body(const struct visit *visit, void *body, size_t size)
{
    if (visit->message.body_size != size)
        return false;
    memcpy(body, visit->message.body, size);
    return true;
}

void client_init_direct(struct client *client, struct kernel *kernel)
{
    static const struct caller_ops ops = {
        .block = block, .wake = wake, .yield = yield, .signal = ignore_signal};
    client->visit.kernel = kernel;
    client->visit.caller =
        (struct caller){.ops = &ops, .uid = GUEST_UID, .gid = GUEST_GID, .file_size_limit = UINT64_MAX};
    client->control.fd = CHANNEL_CONTROL;
    client->streams = CHANNEL_STREAMS;
}

/* A visit has to work in a full sandbox, and with a home that the guest has closed to itself. */
int client_enter_home(struct client *client)
{
    struct visit *visit = &client->visit;
    struct ledger *ledger = &visit->kernel->ledger;
    uint64_t limit = ledger->limit;
    ledger->limit = visit->kernel->config.mode == SENTRY_LASTING ? UINT64_MAX : limit;
    visit->context = fs_context_create(visit->kernel->fs);
    struct caller root = {0};
    int error =
        visit->context ? fs_chdir(&(struct path_request){&root, visit->context, NULL, GUEST_HOME}) : -ENOMEM;
    ledger->limit = limit;
    return error;
}

void client_part(struct client *client, enum parting_reason reason)
{
    if (!client->parting)
        client->reason = reason;
    client->parting = true;
    wake(&client->visit.caller);
}

static void run(void *argument)
{
    struct client *client = argument;
    client_serve(client);
    if (client->parting)
        say_last(client->control.fd,
                 (struct control_header){VISIT_PARTED, client->reason, client->inputs_taken}, "");
    client->finished = true;
    fiber_leave(&client->fiber);
    panic("a finished visit ran");
}

void visits_accept(struct kernel *kernel, int control, int streams)
{
    struct client *client = kernel->job_table.visit_count < MAX_VISITS ? calloc(1, sizeof *client) : NULL;
    if (!client || fiber_create(&client->fiber, run, client)) {
        say_last(control, (struct control_header){.kind = VISIT_REFUSED, .detail = EAGAIN},
                 "the sandbox has too many clients at once");
        free(client);
        close(control);
        close(streams);
        return;
    }
    client_init_direct(client, kernel);
    client->control = (struct watch){.fd = control, .ready = control_ready};
    client->streams = streams;
    client->wake_timer.expired = wake_due;
    loop_watch(&kernel->loop, &client->control);
    list_append(&kernel->job_table.visits, &client->link);
    kernel->job_table.visit_count++;
    kernel->job_table.visits_taken++;
    wake(&client->visit.caller);
}

void visits_hold(struct kernel *kernel, bool held)
{
    kernel->job_table.visits_held = held;
    LIST_FOR_EACH(client, &kernel->job_table.visits, struct client, link)
        if (!held && client->woken)
            wake(&client->visit.caller);
}

void visits_end(struct kernel *kernel, enum parting_reason reason)
{
    LIST_FOR_EACH(client, &kernel->job_table.visits, struct client, link) {
        client_part(client, reason);
        enter(client);
    }
}
