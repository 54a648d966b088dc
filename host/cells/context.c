/* A context's handle, and the start of a cell. */
#include "base/scope.h"
#include "host/cells/bundle.h"
#include "host/cells/state.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/timerfd.h>

void context_set_timer(const glovebox_context *context, nanoseconds deadline)
{
    struct itimerspec setting = {.it_value = to_timespec(deadline == NEVER ? 0 : MAX(deadline, 1))};
    timerfd_settime(context->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

void context_let_go(glovebox_context *context)
{
    if (context->runner)
        epoll_ctl(context->poller, EPOLL_CTL_DEL, glovebox_command_fd(context->runner), NULL);
    glovebox_command_free(TAKE(context->runner));
    frames_free(&context->frames);
    outbox_free(&context->outbox);
}

/* The sentry can only kill, and would do so even to an idle runner after a cell that nobody saw end. So it
 * keeps the CPU limit alone. */
void context_arm(glovebox_context *context, bool rests)
{
    lasting_rearm(context->runner,
                  (struct stream_limits){NEVER, context->run.limits.cpu_time, UINT64_MAX, rests});
}

int context_connect_runner(glovebox_context *context, glovebox_error *error)
{
    if (context->runner)
        return 0;
    TRY(context_connect(&context->place, &context->runner, error));
    lasting_take_notices(context->runner, &context->run.notices);
    context->run.fresh = !lasting_joined(context->runner);
    if (context->run.fresh)
        outbox_add(&context->outbox, runner_bundle, runner_bundle_size());
    if (epoll_ctl(context->poller, EPOLL_CTL_ADD, glovebox_command_fd(context->runner),
                  &(struct epoll_event){.events = EPOLLIN}) == 0)
        return 0;
    error_set(error, GLOVEBOX_FAILED, "cannot wait for a context: %s", strerror(errno));
    context_let_go(context);
    return GLOVEBOX_FAILED;
}

int context_send_cell(glovebox_context *context, glovebox_error *error)
{
    struct cell_run *run = &context->run;
    memcpy(context->frames.cell, run->id, CELL_ID_DIGITS);
    outbox_add(&context->outbox, run->request.data, run->request.size);
    if (context->outbox.error) {
        context_let_go(context);
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    }
    context_arm(context, false);
    outbox_send(&context->outbox, context->runner);
    return 0;
}

static void forget_cell(glovebox_context *context)
{
    outbox_free(&context->run.request);
    free(context->run.earlier_loss);
    strings_free(&context->run.notices);
    free(TAKE(context->error));
    free(TAKE(context->ending));
    context->run = (struct cell_run){0};
}

static void choose_limits(glovebox_context *context, const glovebox_cell *cell)
{
    struct stream_limits *limits = &context->run.limits;
    struct limits usual = lasting_usual_limits(context->runner);
    limits->output = cell->max_output ? cell->max_output : usual.output;
    if (!time_from_seconds(cell->timeout, &limits->timeout))
        limits->timeout = usual.timeout;
    if (time_from_seconds(cell->cpu_time, &limits->cpu_time))
        return;
    /* A busy cell is to be interrupted at its time limit, not killed for its CPU time just before. */
    limits->cpu_time = usual.cpu_time;
    if (usual.cpu_time == LIMIT_DERIVED &&
        __builtin_mul_overflow(time_add(limits->timeout, 2 * GRACE), usual.cpus, &limits->cpu_time))
        limits->cpu_time = NEVER;
}

/* Drops what has come since the last cell, and lets go of a runner that has ended or been parted from. */
static void catch_up(glovebox_context *context)
{
    enum { MOST_EVENTS = 256 };
    frames_free(&context->frames);
    int event = GLOVEBOX_STARTED;
    for (int i = 0; context->runner && event && event < GLOVEBOX_ENDED && i < MOST_EVENTS; i++)
        event = glovebox_command_next(context->runner, 0, NULL, NULL);
    if (event == GLOVEBOX_ENDED)
        runner_note_loss(context);
    if (event >= GLOVEBOX_ENDED)
        context_let_go(context);
}

int glovebox_context_run(glovebox_context *context, const glovebox_cell *cell, glovebox_error *error)
{
    if (context->state != IDLE)
        return error_set(error, GLOVEBOX_BUSY, "the context's last cell has not ended");
    forget_cell(context);
    struct cell_run *run = &context->run;
    uint64_t noise = (uint64_t)monotonic_now();
    (void)!getrandom(&noise, sizeof noise, 0);
    snprintf(run->id, sizeof run->id, "%016" PRIx64, noise);
    outbox_add_cell(&run->request, run->id, context->place.sandbox, cell);
    if (run->request.error == -EILSEQ)
        return error_set(error, GLOVEBOX_INVALID,
                         "a cell's code, variables and function names must be UTF-8");
    if (run->request.error)
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    if (isnan(cell->timeout) || isnan(cell->cpu_time))
        return error_set(error, GLOVEBOX_INVALID, "a time limit must be a number");

    catch_up(context);
    TRY(context_connect_runner(context, error));
    choose_limits(context, cell);
    TRY(context_send_cell(context, error));
    run->deadline = deadline_after(run->limits.timeout);
    context_set_timer(context, run->deadline);
    context->state = RUNNING;
    return 0;
}

int glovebox_context_is_ready(glovebox_context *context)
{
    return context->runner && !lasting_is_ending(context->runner);
}

int glovebox_context_answer(glovebox_context *context, const char *json, glovebox_error *error)
{
    if (strchr(json, '\n'))
        return error_set(error, GLOVEBOX_INVALID, "an answer is one line of JSON");
    if (context->state != RUNNING)
        return 0;
    /* An honest runner reads each answer before it calls again. */
    if (context->outbox.size > FRAME_MESSAGE_MAX) {
        context->run.malformed = true;
        cell_kill(context);
        return 0;
    }
    outbox_add(&context->outbox, json, strlen(json));
    outbox_add(&context->outbox, "\n", 1);
    if (context->outbox.error) {
        cell_kill(context);
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    }
    outbox_send(&context->outbox, context->runner);
    return 0;
}

void glovebox_context_interrupt(glovebox_context *context)
{
    if (context->state == RUNNING)
        cell_stop(context, STOP_INTERRUPT);
}

void glovebox_context_release(glovebox_context *context)
{
    if (context->state == RUNNING) {
        /* If it goes on, the next cell waits behind it. */
        glovebox_command_signal(context->runner, SIGINT, NULL);
        cell_conclude(context, "interrupted", "the cell was abandoned", false);
    }
    context_let_go(context);
}

int glovebox_context_open(const char *sandbox, const char *name, const char *folder,
                          glovebox_context **context, glovebox_error *error)
{
    glovebox_context *made = *context = calloc(1, sizeof *made);
    if (!made)
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    made->poller = epoll_create1(EPOLL_CLOEXEC);
    made->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    int result = epoll_ctl(made->poller, EPOLL_CTL_ADD, made->timer, &(struct epoll_event){.events = EPOLLIN})
                     ? error_set(error, GLOVEBOX_FAILED, "cannot open a context: %s", strerror(EMFILE))
                     : context_place_init(&made->place, sandbox, name, folder, error);
    if (result < 0)
        glovebox_context_free(TAKE(*context));
    return result;
}

size_t glovebox_context_memory(const glovebox_context *context)
{
    return context->frames.message_capacity;
}

int glovebox_context_fd(const glovebox_context *context)
{
    return context->poller;
}

void glovebox_context_free(glovebox_context *context)
{
    if (!context)
        return;
    glovebox_context_release(context);
    forget_cell(context);
    context_place_free(&context->place);
    scope_close(&context->poller);
    scope_close(&context->timer);
    free(context);
}
