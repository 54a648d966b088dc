#include "host/broker/broker.h"
#include "host/keeper/process/keeper.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

static bool take_body(const struct control_message *message, void *body, size_t size)
{
    if (message->body_size == size)
        memcpy(body, message->body, size);
    return message->body_size == size;
}

static bool take_status(struct keeper *keeper)
{
    if (!keeper->pinged || !take_body(&keeper->message, &keeper->status, sizeof keeper->status))
        return false;
    keeper->pinged = false;
    clients_give_status(keeper);
    life_review(keeper);
    return true;
}

static bool take_save_result(struct keeper *keeper)
{
    struct save_result result;
    if (!keeper->save.active || !take_body(&keeper->message, &result, sizeof result))
        return keeper->ending;
    result.problem[sizeof result.problem - 1] = '\0';
    save_conclude(keeper, &result);
    return true;
}

/* False for what the sentry had no business to say. */
static bool take_message(struct keeper *keeper)
{
    const struct control_message *message = &keeper->message;
    switch (message->header.kind) {
    case ANSWER_READY:
        return !keeper->ready && (keeper->ready = take_body(message, &keeper->status, sizeof keeper->status));
    case ANSWER_STATUS:
        return take_status(keeper);
    case ANSWER_SAVED:
        return take_save_result(keeper);
    case CONTROL_OUTCOME:
        keeper->has_outcome = take_body(message, &keeper->outcome, sizeof keeper->outcome);
        keeper->outcome.message[sizeof keeper->outcome.message - 1] = '\0';
        return false;
    default:
        return false;
    }
}

static void control_ready(struct watch *watch, short events)
{
    struct keeper *keeper = CONTAINER_OF(watch, struct keeper, control);
    int result = control_receive(watch->fd, &keeper->message, MSG_DONTWAIT);
    if (result == -EAGAIN)
        return;
    keeper->silence = 0;
    if (result < 0 || !take_message(keeper)) {
        keeper->sentry_gone = true;
        watch->events = 0;
    }
}

int orders_launch(struct keeper *keeper, int snapshot, bool files_only, struct problem *problem)
{
    const char *cause;
    int result = sentry_launch(&keeper->sentry, &cause);
    if (result < 0)
        return FAILURE(problem, -EIO, "%s: %s", cause, strerror(-result));
    keeper->sentry_gone = keeper->has_outcome = false;
    keeper->silence = 0;
    struct config_body config = {.limits = request_limits(&keeper->request),
                                 .platform = keeper->request.platform,
                                 .mode = SENTRY_LASTING,
                                 .files_only = files_only};
    sentry_configure(&keeper->sentry, &config, snapshot);
    return 0;
}

void orders_serve(struct keeper *keeper, struct problem *problem)
{
    keeper->services = (struct services){.loop = &keeper->loop,
                                         .sentry = &keeper->sentry,
                                         .job = &keeper->job,
                                         .record = &keeper->record,
                                         .denied = &keeper->denied};
    services_start(&keeper->services);
    network_load_usage(keeper);
    keeper->control = (struct watch){sentry_channel(&keeper->sentry, CHANNEL_CONTROL), POLLIN, control_ready};
    loop_watch(&keeper->loop, &keeper->control);
    memset(&keeper->feeder, 0, sizeof keeper->feeder);
    feeder_start(&keeper->feeder, &keeper->loop, keeper->control.fd, &keeper->job, -1, problem);
}

int order(struct keeper *keeper, enum order_kind kind, uint32_t detail, const struct channel_fds *fds)
{
    struct control_header header = {.kind = kind, .detail = detail};
    return channel_send(keeper->control.fd, &header, sizeof header, fds, MSG_DONTWAIT);
}

void orders_ping(struct keeper *keeper)
{
    if (keeper->ready && !keeper->pinged && !keeper->save.active)
        keeper->pinged = !order(keeper, ORDER_STATUS, 0, NULL);
}

int orders_finish(struct keeper *keeper)
{
    bool served = keeper->services.loop;
    if (served) {
        feeder_finish(&keeper->feeder);
        loop_unwatch(&keeper->loop, &keeper->control);
        services_detach(&keeper->services);
    }
    int wait_status = keeper->sentry.pid ? sentry_finish(&keeper->sentry) : 0;
    if (served)
        services_finish(&keeper->services, &(bool){keeper->ending != ENDING_PAUSED});
    keeper->services.loop = NULL;
    keeper->control.fd = -1;
    return wait_status;
}
