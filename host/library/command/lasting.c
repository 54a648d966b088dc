#include "host/library/command/lasting.h"

#include "base/scope.h"
#include "host/library/messages.h"
#include "host/library/report.h"

#include <poll.h>
#include <string.h>
#include <sys/timerfd.h>

/* A caller that comes this long after a deadline was not watching, and the sentry may be waiting for it. */
#define OVERSLEPT (100 * MILLISECOND)
#define REPRIEVE (2 * SECOND)
enum { MAX_REPRIEVES = 16 };

enum slot { SLOT_CONTROL, SLOT_STREAMS, SLOT_SOURCE, SLOT_STDIN, SLOT_TIMER };

/* A deadline that has passed, and does not disarm a timer as 0 would. */
#define AT_ONCE 1

static struct lasting *from_handle(glovebox_command *command)
{
    return CONTAINER_OF(command, struct lasting, handle);
}

static struct relay *relay_of(const struct lasting *run)
{
    return &run->visiting->command.relay;
}

static bool drops_input(const struct lasting *run)
{
    const struct visiting *visiting = run->visiting;
    return run->input_closed || !visiting->connected || visiting->command.ended ||
           visiting->job.stdin_fd >= 0;
}

/* The event that needs no turn of the loop. GLOVEBOX_STDOUT stands for all output. */
static enum glovebox_event due_event(const struct lasting *run)
{
    const struct visiting *visiting = run->visiting;
    if (!run->handle.id && visiting->command.receiver.job.id)
        return GLOVEBOX_STARTED;
    /* Output can overtake the news of the start, which is on the other channel. */
    if (!relay_idle(relay_of(run)) && (run->handle.id || !visiting->connected))
        return GLOVEBOX_STDOUT;
    if (run->handle.wants_room && (drops_input(run) || relay_input_room(relay_of(run), run->has_pty)))
        return GLOVEBOX_WRITABLE;
    return visiting->connected ? GLOVEBOX_NOTHING : GLOVEBOX_ENDED;
}

static bool mirror_watches(struct lasting *run)
{
    glovebox_command *handle = &run->handle;
    const struct command *command = &run->visiting->command;
    const struct feeder *feeder = &command->feeder;
    const struct watch *input = &command->relay.watches[STREAM_STDIN];
    short control =
        (short)(command->receiver.channel.events | (feeder->finished ? 0 : feeder->channel.events));
    return handle_poll(handle, SLOT_CONTROL, command->control, control) &&
           handle_poll(handle, SLOT_STREAMS, command->streams, command->relay.channel.events) &&
           handle_poll(handle, SLOT_SOURCE, feeder->source.fd,
                       (short)(feeder->finished ? 0 : feeder->source.events)) &&
           handle_poll(handle, SLOT_STDIN, input->fd, input->events);
}

void lasting_refresh(struct lasting *run)
{
    bool can_wait = !due_event(run) && mirror_watches(run);
    nanoseconds alarm = can_wait ? command_deadline(&run->visiting->command) : AT_ONCE;
    if (alarm == run->alarm)
        return;
    struct itimerspec setting = {.it_value = to_timespec(alarm == NEVER ? 0 : alarm)};
    timerfd_settime(run->timer, TFD_TIMER_ABSTIME, &setting, NULL);
    run->alarm = alarm;
}

void lasting_turn(struct lasting *run, nanoseconds until)
{
    struct command *command = &run->visiting->command;
    nanoseconds now = monotonic_now();
    if (now - OVERSLEPT > command_deadline(command) && run->reprieves++ < MAX_REPRIEVES)
        command->reprieve = now + REPRIEVE;
    handle_poll(&run->handle, SLOT_SOURCE, -1, 0);
    if (command_turn(command, until))
        return;
    for (size_t slot = 0; slot < SLOT_TIMER; slot++)
        handle_poll(&run->handle, slot, -1, 0);
    visiting_leave(run->visiting);
}

static char *describe_ending(const struct lasting *run)
{
    char *message = NULL;
    size_t size;
    FILE *text = open_memstream(&message, &size);
    if (!text)
        return NULL;
    const struct strings *warnings = &run->visiting->job.warnings;
    for (size_t i = 0; i < warnings->count; i++)
        print_line(text, "warning: %s", warnings->items[i]);
    print_how_it_ended(text, &run->result, &run->limits);
    fclose(text);
    return message;
}

static enum glovebox_event conclude(struct lasting *run)
{
    visiting_conclude(run->visiting);
    const struct receiver *receiver = &run->visiting->command.receiver;
    bool detached = receiver->phase == PHASE_PARTED && receiver->parting != PARTED_ENDED && receiver->job.id;
    if (!detached)
        report_write(run->report, run->order.request.report, &run->result);
    run->handle.exit_status = result_exit_status(&run->result);
    run->handle.report = result_report(&run->result);
    run->handle.message = describe_ending(run);
    return detached ? GLOVEBOX_DETACHED : GLOVEBOX_ENDED;
}

static enum glovebox_event take_event(struct lasting *run, const void **data, size_t *size)
{
    enum glovebox_event event = due_event(run);
    uint32_t stream;
    switch (event) {
    case GLOVEBOX_STARTED:
        run->handle.id = run->visiting->command.receiver.job.id;
        run->handle.pid = run->visiting->command.receiver.job.pid;
        return event;
    case GLOVEBOX_STDOUT:
        if (!(*data = relay_take_output(relay_of(run), &stream, size)))
            return GLOVEBOX_NOTHING;
        return stream == STREAM_STDERR ? GLOVEBOX_STDERR : GLOVEBOX_STDOUT;
    case GLOVEBOX_WRITABLE:
        run->handle.wants_room = false;
        return event;
    case GLOVEBOX_ENDED:
        return conclude(run);
    default:
        return event;
    }
}

static enum glovebox_event next(glovebox_command *command, const void **data, size_t *size)
{
    struct lasting *run = from_handle(command);
    if (!due_event(run))
        lasting_turn(run, 0);
    enum glovebox_event event = take_event(run, data, size);
    lasting_refresh(run);
    return event;
}

static size_t write_input(glovebox_command *command, const void *data, size_t size)
{
    struct lasting *run = from_handle(command);
    if (drops_input(run))
        return size;
    size_t room = relay_input_room(relay_of(run), run->has_pty), taken = MIN(size, room);
    if (taken)
        relay_give_input(relay_of(run), data, taken);
    command->wants_room |= taken < size;
    lasting_refresh(run);
    return taken;
}

/* On a pty it is one Ctrl-D, and typing can go on. */
static void close_input(glovebox_command *command)
{
    struct lasting *run = from_handle(command);
    if (drops_input(run))
        return;
    run->input_closed = !run->has_pty;
    command->wants_room = false;
    relay_end_input(relay_of(run));
    lasting_refresh(run);
}

static void send_signal(glovebox_command *command, int signal)
{
    struct lasting *run = from_handle(command);
    if (!run->visiting->connected)
        return;
    command_signal(&run->visiting->command, signal);
    if (run->visiting->command.impatient)
        lasting_turn(run, 0);
    lasting_refresh(run);
}

static void destroy(glovebox_command *command)
{
    struct lasting *run = from_handle(command);
    visiting_free(&run->visiting);
    order_free(&run->order);
    result_free(&run->result);
    scope_close(&run->timer);
    scope_close(&run->report);
}

static const struct command_kind lasting_kind = {next, write_input, close_input, send_signal, destroy};

int lasting_create(struct lasting **created, struct problem *problem)
{
    struct lasting *run = *created = handle_create(&lasting_kind, sizeof *run);
    if (run) {
        run->order.source = run->report = -1;
        run->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    }
    if (!run || run->timer < 0 || !handle_poll(&run->handle, SLOT_TIMER, run->timer, POLLIN))
        return PROBLEM(problem, "cannot start a command: %s", strerror(errno));
    return 0;
}

/* 1 if the command is there to be told, and 0 if its last event is on its way. */
static int check_attached(glovebox_command *command, const char *action, glovebox_error *error)
{
    if (command->kind != &lasting_kind)
        return error_set(error, GLOVEBOX_INVALID, "only a command in a lasting sandbox can be %s", action);
    if (command->last == GLOVEBOX_DETACHED)
        return error_set(error, GLOVEBOX_PAUSED, "the command is detached; attach to it again");
    return from_handle(command)->visiting->connected;
}

int glovebox_command_holds_input(glovebox_command *command)
{
    if (command->kind != &lasting_kind || command->last)
        return 0;
    const struct lasting *run = from_handle(command);
    return run->visiting->connected && !run->visiting->command.ended &&
           (relay_of(run)->input_size || relay_of(run)->input_due || relay_of(run)->input_ending);
}

int glovebox_command_resize(glovebox_command *command, uint16_t rows, uint16_t columns, glovebox_error *error)
{
    if (!TRY(check_attached(command, "resized", error)))
        return 0;
    struct lasting *run = from_handle(command);
    if (!run->has_pty)
        return error_set(error, GLOVEBOX_INVALID, "the command has no pty to resize");
    relay_resize(relay_of(run), (struct winsize){.ws_row = rows, .ws_col = columns});
    lasting_refresh(run);
    return 0;
}

int glovebox_command_rearm(glovebox_command *command, double timeout, double cpu_time, uint64_t max_output,
                           glovebox_error *error)
{
    struct stream_limits limits = {.output = max_output};
    if (!time_from_seconds(timeout, &limits.timeout) || !time_from_seconds(cpu_time, &limits.cpu_time))
        return error_set(error, GLOVEBOX_INVALID, "a time limit is above zero, or GLOVEBOX_NO_LIMIT");
    TRY(check_attached(command, "given new limits", error));
    lasting_rearm(command, limits);
    return 0;
}

void lasting_rearm(glovebox_command *command, struct stream_limits limits)
{
    struct lasting *run = from_handle(command);
    if (!run->visiting->connected)
        return;
    run->limits.timeout = limits.timeout;
    run->limits.cpu_time = limits.cpu_time;
    run->limits.output = limits.output;
    run->reprieves = 0;
    command_rearm(&run->visiting->command, limits);
    lasting_refresh(run);
}

int glovebox_command_detach(glovebox_command *command, glovebox_error *error)
{
    if (!TRY(check_attached(command, "detached", error)))
        return 0;
    struct visiting *visiting = from_handle(command)->visiting;
    if (!visiting->command.feeder.finished ||
        visit_send(&visiting->visit, (struct control_header){.kind = VISIT_DETACH}, NULL, 0) == -EAGAIN)
        return error_set(error, GLOVEBOX_BUSY, "the command has not started yet");
    return 0;
}

struct limits lasting_usual_limits(glovebox_command *command)
{
    return from_handle(command)->visiting->usual;
}

bool lasting_joined(glovebox_command *command)
{
    return from_handle(command)->visiting->job.attaches;
}

bool lasting_is_ending(glovebox_command *command)
{
    const struct visiting *visiting = from_handle(command)->visiting;
    return !visiting->connected || poll(&(struct pollfd){visiting->visit.control, POLLIN, 0}, 1, 0);
}

enum parting_reason lasting_parting(glovebox_command *command)
{
    return from_handle(command)->visiting->command.receiver.parting;
}

void lasting_take_notices(glovebox_command *command, struct strings *notices)
{
    struct strings *warnings = &from_handle(command)->visiting->job.warnings;
    for (; warnings->count; strings_remove(warnings, 0))
        strings_add(notices, "%s", warnings->items[0]);
}
