/* A cell in progress: its events, and stopping it. */
#include "host/cells/state.h"

#include <cJSON.h>
#include <signal.h>
#include <string.h>

void cell_kill(glovebox_context *context)
{
    context->run.killed = true;
    context->run.deadline = NEVER;
    context_set_timer(context, NEVER);
    glovebox_command_signal(context->runner, SIGKILL, NULL);
}

static void send_interrupt(glovebox_context *context)
{
    context->run.signalled = context->run.begun;
    glovebox_command_signal(context->runner, SIGINT, NULL);
}

/* A cell that has not begun may be waiting behind one that was abandoned. Both are interrupted. */
void cell_stop(glovebox_context *context, enum stop reason)
{
    struct cell_run *run = &context->run;
    if (run->stop || run->killed)
        return;
    run->stop = reason;
    run->deadline = deadline_after(GRACE);
    context_set_timer(context, run->deadline);
    if (run->begun || !run->fresh)
        send_interrupt(context);
}

/* 0 if it is missing or out of range. */
static int message_number(const char *message, const char *name)
{
    cJSON *parsed = cJSON_Parse(message);
    double number = cJSON_GetNumberValue(cJSON_GetObjectItem(parsed, name));
    cJSON_Delete(parsed);
    return number >= 0 && number <= INT32_MAX ? (int)number : 0;
}

static void cell_began(glovebox_context *context, const char *message)
{
    struct cell_run *run = &context->run;
    run->count = message_number(message, "execution_count");
    run->begun = true;
    outbox_free(&run->request);
    if (run->stop && !run->signalled)
        send_interrupt(context);
}

/* What was printed before the cell began is not the cell's, unless it tells why a new runner fails. */
static bool shows_output(const glovebox_context *context)
{
    return context->run.begun || context->run.fresh;
}

static int take_frame(glovebox_context *context, const void **data, size_t *size)
{
    struct cell_run *run = &context->run;
    const char *bytes = NULL;
    enum frame_kind kind = frames_next(&context->frames, &bytes, size);
    *data = bytes;
    if (kind == FRAME_OUTPUT)
        return shows_output(context) ? GLOVEBOX_CELL_STDOUT : 0;
    /* Before the cell begins, the output may start in the middle of an earlier one's frame. */
    if (kind == FRAME_MALFORMED && run->begun) {
        run->malformed = true;
        frames_give(&context->frames, NULL, 0);
        cell_kill(context);
    } else if (kind == FRAME_BEGIN && !run->begun) {
        cell_began(context, bytes);
    } else if (kind == FRAME_END && !run->killed) {
        cell_ended(context, message_number(bytes, "interrupts") > 0);
    }
    run->failed |= kind == FRAME_ERROR;
    return kind == FRAME_RESULT  ? GLOVEBOX_CELL_RESULT
           : kind == FRAME_CALL  ? GLOVEBOX_CELL_CALL
           : kind == FRAME_ERROR ? GLOVEBOX_CELL_ERROR
                                 : 0;
}

/* The caller may only have been slow, so what the runner has already sent comes before a kill. */
static void meet_deadline(glovebox_context *context, enum glovebox_event event, size_t size)
{
    enum { EVENT_WEIGHT = 1024, MOST_OVERDUE = 4 * STREAM_WINDOW };
    struct cell_run *run = &context->run;
    if (!run->stop)
        cell_stop(context, STOP_TIMEOUT);
    else if (event == GLOVEBOX_NOTHING || (run->overdue += size + EVENT_WEIGHT) > MOST_OVERDUE)
        cell_kill(context);
}

/* Gives an event, 0 after other progress, or -EAGAIN. */
static int advance(glovebox_context *context, const void **data, size_t *size)
{
    struct cell_run *run = &context->run;
    if (context->frames.left)
        return take_frame(context, data, size);
    enum glovebox_event event = glovebox_command_next(context->runner, 0, data, size);
    if (event == GLOVEBOX_STDOUT && !run->malformed)
        frames_give(&context->frames, *data, *size);
    else if (event == GLOVEBOX_WRITABLE)
        outbox_send(&context->outbox, context->runner);
    else if (event == GLOVEBOX_ENDED)
        runner_ended(context);
    else if (event == GLOVEBOX_DETACHED)
        runner_parted(context);

    if (context->state == RUNNING && monotonic_now() >= run->deadline)
        meet_deadline(context, event, *size);
    if (event == GLOVEBOX_STDERR && shows_output(context))
        return GLOVEBOX_CELL_STDERR;
    return event == GLOVEBOX_NOTHING ? -EAGAIN : 0;
}

/* Whether the event is for the caller. Output is cut at the limit, and nothing follows. */
static bool fits_limit(glovebox_context *context, int event, size_t *size)
{
    /* The caller keeps results parsed, and there the three bytes of "{}," take seventy. */
    enum { VALUE_WEIGHT = 16 };
    struct cell_run *run = &context->run;
    if (run->overflowed || event == GLOVEBOX_CELL_CALL)
        return !run->overflowed;
    uint64_t room = run->limits.output - run->given;
    uint64_t cost = *size + (event == GLOVEBOX_CELL_RESULT ? VALUE_WEIGHT * context->frames.values : 0);
    if (cost <= room) {
        run->given += cost;
        return true;
    }
    run->overflowed = true;
    cell_stop(context, STOP_OUTPUT);
    *size = room;
    return room && (event == GLOVEBOX_CELL_STDOUT || event == GLOVEBOX_CELL_STDERR);
}

static int take_ending(glovebox_context *context, const void **data, size_t *size)
{
    bool error = context->error_due;
    context->error_due = false;
    const char *text = error ? context->error : context->ending;
    *data = text = text ? text : "{\"status\":\"died\",\"message\":\"out of memory\"}";
    *size = strlen(text);
    if (error)
        return GLOVEBOX_CELL_ERROR;
    if (context->state == CONCLUDED)
        context_set_timer(context, NEVER);
    context->state = IDLE;
    return GLOVEBOX_CELL_ENDED;
}

int glovebox_context_next(glovebox_context *context, int milliseconds, const void **data, size_t *size)
{
    enum { MOST_STEPS = 256 };
    int steps = 0;
    nanoseconds deadline = milliseconds < 0 ? NEVER : deadline_after(milliseconds * MILLISECOND);
    while (context->state == RUNNING) {
        int event = advance(context, data, size);
        if (event > 0 && fits_limit(context, event, size))
            return event;
        /* Frames that make no event may come without end. The descriptor is readable while there is work. */
        bool spent = event >= 0 && !context->frames.left && ++steps >= MOST_STEPS &&
                     monotonic_now() >= deadline && context->state == RUNNING;
        if (spent || (event < 0 && !await_poller(context->poller, deadline)))
            return GLOVEBOX_CELL_NOTHING;
    }
    return take_ending(context, data, size);
}
