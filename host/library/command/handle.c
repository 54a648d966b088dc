#include "host/library/command/handle.h"

#include "base/scope.h"

#include <poll.h>
#include <string.h>
#include <sys/epoll.h>

enum { SIGNAL_END = 32 };

void *handle_create(const struct command_kind *kind, size_t size)
{
    AUTO_FD poller = epoll_create1(EPOLL_CLOEXEC);
    glovebox_command *command = poller < 0 ? NULL : calloc(1, size);
    if (command)
        *command = (glovebox_command){.kind = kind, .poller = take_fd(&poller)};
    return command;
}

bool handle_poll(glovebox_command *command, size_t slot, int fd, short events)
{
    struct polled *polled = &command->polled[slot];
    if (polled->events == events && (!events || polled->fd == fd))
        return true;
    if (polled->events && (!events || polled->fd != fd)) {
        epoll_ctl(command->poller, EPOLL_CTL_DEL, polled->fd, NULL);
        polled->events = 0;
    }
    int change = polled->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (events && epoll_ctl(command->poller, change, fd, &(struct epoll_event){.events = (uint32_t)events}))
        return false;
    *polled = (struct polled){fd, events};
    return true;
}

bool time_from_seconds(double seconds, nanoseconds *time)
{
    bool finite = seconds > 0 && seconds < (double)(NEVER / SECOND);
    *time = finite ? MAX((nanoseconds)(seconds * SECOND + 0.5), 1) : NEVER;
    return seconds > 0 || seconds < 0;
}

static int start(const glovebox_options *options, int kind, const char *const *arguments,
                 glovebox_command **command, struct problem *problem)
{
    struct order order;
    if (order_create(&order, options, kind, arguments, problem) < 0 ||
        options_refuse_extras(options, order.request.sandbox ? SCOPE_COMMAND : 0, problem) < 0) {
        order_free(&order);
        return -EINVAL;
    }
    if (order.request.sandbox)
        return lasting_start(&order, &options->extras, command, problem);
    order_free(&order);
    return one_shot_start(options, kind, arguments, command, problem);
}

int glovebox_command_start(const glovebox_options *options, int kind, const char *const *arguments,
                           glovebox_command **command, glovebox_error *error)
{
    struct problem problem = {0};
    *command = NULL;
    int result = start(options_or_none(options), kind, arguments, command, &problem);
    if (result < 0)
        glovebox_command_free(TAKE(*command));
    return error_from(error, result, &problem);
}

void glovebox_command_free(glovebox_command *command)
{
    if (!command)
        return;
    command->kind->destroy(command);
    close(command->poller);
    free(command->report);
    free(command->message);
    free(command);
}

void glovebox_command_disown(glovebox_command *command)
{
    if (command->tether && *command->tether >= 0)
        close(take_fd(command->tether));
}

int glovebox_command_fd(const glovebox_command *command)
{
    return command->poller;
}

bool await_poller(int fd, nanoseconds deadline)
{
    nanoseconds left = deadline - monotonic_now();
    struct timespec timeout = to_timespec(MAX(left, 0));
    struct pollfd poller = {.fd = fd, .events = POLLIN};
    return left > 0 && ppoll(&poller, 1, deadline == NEVER ? NULL : &timeout, NULL) > 0;
}

int glovebox_command_next(glovebox_command *command, int milliseconds, const void **data, size_t *size)
{
    nanoseconds deadline = milliseconds < 0 ? NEVER : deadline_after(milliseconds * MILLISECOND);
    const void *output = NULL;
    size_t output_size = 0;
    enum glovebox_event event = command->last;
    while (!event && !(event = command->kind->next(command, &output, &output_size)) &&
           await_poller(command->poller, deadline))
        continue;
    if (event >= GLOVEBOX_ENDED)
        command->last = event;
    if (data)
        *data = output;
    if (size)
        *size = output_size;
    return (int)event;
}

size_t glovebox_command_write(glovebox_command *command, const void *data, size_t size)
{
    return command->last || !size ? size : command->kind->write(command, data, size);
}

void glovebox_command_close_input(glovebox_command *command)
{
    if (!command->last)
        command->kind->close_input(command);
}

int glovebox_command_signal(glovebox_command *command, int signal, glovebox_error *error)
{
    if (signal <= 0 || signal >= SIGNAL_END)
        return error_set(error, GLOVEBOX_INVALID, "a signal is from 1 to %d, not %d", SIGNAL_END - 1, signal);
    if (command->last == GLOVEBOX_DETACHED)
        return error_set(error, GLOVEBOX_PAUSED, "the command is detached; attach to it again");
    if (!command->last)
        command->kind->signal(command, signal);
    return 0;
}

int glovebox_command_pid(const glovebox_command *command)
{
    return command->pid;
}

uint64_t glovebox_command_id(const glovebox_command *command)
{
    return command->id;
}

int glovebox_command_exit_status(const glovebox_command *command)
{
    return command->last == GLOVEBOX_ENDED ? command->exit_status : -1;
}

const char *glovebox_command_report(const glovebox_command *command)
{
    if (command->last != GLOVEBOX_ENDED)
        return NULL;
    return command->report ? command->report : "{\"status\":\"error\",\"error\":\"out of memory\"}\n";
}

const char *glovebox_command_message(const glovebox_command *command)
{
    if (!command->last)
        return NULL;
    return command->message ? command->message : "glovebox: out of memory\n";
}
