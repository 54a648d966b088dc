/* The ways in which a cell ends. */
#include "host/cells/state.h"
#include "host/text/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLES_LOST "the context's variables are lost, and the sandbox's files are kept"

enum { CAUSE_BYTES = 1600 };

static char *print_object(cJSON *object)
{
    char *text = object ? cJSON_PrintUnformatted(object) : NULL;
    cJSON_Delete(object);
    return text;
}

void cell_conclude(glovebox_context *context, const char *status, const char *message, bool lost)
{
    const struct cell_run *run = &context->run;
    cJSON *ending = cJSON_CreateObject();
    cJSON_AddStringToObject(ending, "status", status);
    cJSON_AddNumberToObject(ending, "execution_count", run->count);
    cJSON_AddStringToObject(ending, "message", message);
    cJSON_AddBoolToObject(ending, "variables_lost", lost);
    cJSON_AddBoolToObject(ending, "fresh", run->fresh);
    if (run->earlier_loss && run->fresh)
        cJSON_AddStringToObject(ending, "earlier_loss", run->earlier_loss);
    json_append_texts(cJSON_AddArrayToObject(ending, "notices"), &run->notices);
    context->ending = print_object(ending);
    context->state = CONCLUDED;
    context_set_timer(context, 0);
}

/* For an ending that the runner could not describe itself. */
static void conclude_with_error(glovebox_context *context, const char *status, const char *name,
                                const char *message, bool lost)
{
    cJSON *error = cJSON_CreateObject();
    cJSON_AddStringToObject(error, "name", name);
    cJSON_AddStringToObject(error, "value", message);
    cJSON_AddStringToObject(error, "traceback", "");
    context->error = print_object(error);
    context->error_due = context->error != NULL;
    cell_conclude(context, status, message, lost);
}

void cell_ended(glovebox_context *context, bool interrupted)
{
    const struct cell_run *run = &context->run;
    /* What the cell left running goes on under a CPU limit alone. */
    context_arm(context, true);
    char message[160];
    if (run->overflowed) {
        snprintf(message, sizeof message,
                 "the cell was interrupted at its limit of %" PRIu64
                 " bytes of output; its variables are kept",
                 run->limits.output);
        conclude_with_error(context, "output_limit", "OutputLimit", message, false);
    } else if (!interrupted || !run->stop) {
        cell_conclude(context, run->failed ? "error" : "ok", "", false);
    } else if (run->stop == STOP_INTERRUPT) {
        cell_conclude(context, "interrupted", "the cell was interrupted; its variables are kept", false);
    } else {
        snprintf(message, sizeof message,
                 "the cell was interrupted at its %gs time limit; its variables are kept",
                 in_seconds(run->limits.timeout));
        cell_conclude(context, "timeout", message, false);
    }
}

/* A hint is no cause: it may be about anything that the sandbox was denied meanwhile. */
static const char *last_finding(const char *said)
{
    const char *last = "";
    for (const char *line = said; (line = strstr(line, "glovebox: ")); line++)
        if ((line == said || line[-1] == '\n') && !starts_with(line, "glovebox: hint: "))
            last = line + strlen("glovebox: ");
    return last;
}

static void describe_death(const glovebox_context *context, char *text, size_t capacity)
{
    const struct cell_run *run = &context->run;
    const char *last = last_finding(glovebox_command_message(context->runner));
    int status = glovebox_command_exit_status(context->runner);
    if (run->malformed)
        snprintf(text, capacity, "the cell wrote a malformed or oversized message, and was killed");
    else if (run->killed && !run->begun && !run->fresh)
        snprintf(text, capacity, "an earlier cell was still running and did not stop, so it was killed");
    else if (run->stop == STOP_TIMEOUT)
        snprintf(text, capacity, "the cell did not stop at its %gs time limit, and was killed",
                 in_seconds(run->limits.timeout));
    else if (run->stop == STOP_OUTPUT)
        snprintf(text, capacity, "the cell did not stop at its limit on output, and was killed");
    else if (run->killed)
        snprintf(text, capacity, "the cell did not stop when it was interrupted, and was killed");
    else if (*last)
        snprintf(text, capacity, "%.*s", (int)strcspn(last, "\n"), last);
    else if (status > STATUS_SIGNAL_BASE && sigabbrev_np(status - STATUS_SIGNAL_BASE))
        snprintf(text, capacity, "Python ended with status %d, as after SIG%s", status,
                 sigabbrev_np(status - STATUS_SIGNAL_BASE));
    else
        snprintf(text, capacity, "Python exited with status %d", status);
}

static const char *status_of_death(const glovebox_context *context)
{
    static const char *const limits[] = {"cpu_limit", "memory_limit"};
    if (context->run.stop == STOP_TIMEOUT)
        return "timeout";
    if (context->run.stop == STOP_OUTPUT)
        return "output_limit";
    cJSON *report = cJSON_Parse(glovebox_command_report(context->runner));
    const char *reported = cJSON_GetStringValue(cJSON_GetObjectItem(report, "status")), *status = "died";
    for (size_t i = 0; reported && i < COUNT_OF(limits); i++)
        status = strcmp(reported, limits[i]) ? status : limits[i];
    cJSON_Delete(report);
    return status;
}

void runner_note_loss(glovebox_context *context)
{
    char cause[CAUSE_BYTES];
    describe_death(context, cause, sizeof cause);
    free(context->run.earlier_loss);
    context->run.earlier_loss = strdup(cause);
}

static void send_again(glovebox_context *context)
{
    context_let_go(context);
    glovebox_error error;
    int result = context_connect_runner(context, &error) ?: context_send_cell(context, &error);
    if (result == GLOVEBOX_BUSY)
        cell_conclude(context, "busy", error.message, false);
    else if (result < 0)
        conclude_with_error(context, "died", "ContextLost", error.message, true);
}

/* A runner may have ended since the last cell. Then this one has not run. */
static bool try_another_runner(glovebox_context *context)
{
    struct cell_run *run = &context->run;
    if (run->begun || run->fresh || run->stop || run->malformed || run->retried)
        return false;
    run->retried = true;
    runner_note_loss(context);
    send_again(context);
    return true;
}

void runner_ended(glovebox_context *context)
{
    if (try_another_runner(context))
        return;
    char cause[CAUSE_BYTES], message[sizeof cause + sizeof "; " VARIABLES_LOST];
    describe_death(context, cause, sizeof cause);
    snprintf(message, sizeof message, "%s; " VARIABLES_LOST, cause);
    conclude_with_error(context, status_of_death(context), "ContextLost", message, true);
    context_let_go(context);
}

void runner_parted(glovebox_context *context)
{
    enum parting_reason reason = lasting_parting(context->runner);
    struct cell_run *run = &context->run;
    if (reason == PARTED_RESTING && !run->begun && !run->resent) {
        run->resent = true;
        send_again(context);
        return;
    }
    if (reason == PARTED_REPLACED)
        conclude_with_error(context, "died", "ContextLost",
                            "the context was restarted, removed or taken over; " VARIABLES_LOST, true);
    else
        conclude_with_error(context, "paused", "SandboxPaused",
                            "the sandbox was paused before the cell had ended", false);
    context_let_go(context);
}
