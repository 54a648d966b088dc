/* Starts a command in a lasting sandbox, or attaches to one. */
#include "host/job/terminal.h"
#include "host/library/command/lasting.h"
#include "host/library/report.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* How long the sentry has to say which job it is, when it has nothing to copy in first. */
#define ANSWER_PATIENCE (60 * SECOND)

static void begin(struct lasting *run)
{
    run->limits = run->visiting->job.limits;
    command_start(&run->visiting->command,
                  &(struct caller_fds){.streams = {-1, -1, -1}, .held = true, .signals = -1});
    lasting_refresh(run);
}

/* So that a refusal is the call's failure. */
static int await_job(struct lasting *run, nanoseconds deadline)
{
    struct visiting *visiting = run->visiting;
    const struct receiver *receiver = &visiting->command.receiver;
    while (visiting->connected && !receiver->job.id && monotonic_now() < deadline)
        lasting_turn(run, deadline);
    lasting_refresh(run);
    if (receiver->job.id)
        return 0;
    if (visiting->connected)
        return PROBLEM(&run->result.problem, "the sandbox %s does not answer", visiting->sandbox);
    visiting_conclude(visiting);
    if (receiver->phase == PHASE_PARTED)
        return receiver->parting == PARTED_PAUSED ? -ESHUTDOWN : -ENOENT;
    return receiver->refusal ? -receiver->refusal
                             : PROBLEM(&run->result.problem, "the command did not start");
}

/* Opening one could block the caller, and writing to it could raise SIGPIPE. */
static int refuse_pipe(const char *option, const char *path, struct problem *problem)
{
    struct stat status;
    if (path && !stat(path, &status) && !S_ISREG(status.st_mode) && strcmp(path, "/dev/null") != 0)
        return FAILURE(problem, -EINVAL, "--%s %s is not a regular file", option, path);
    return 0;
}

static int take_up(struct lasting *run)
{
    begin(run);
    TRY(await_job(run, deadline_after(ANSWER_PATIENCE)));
    run->has_pty = run->visiting->command.receiver.job.flags & JOB_PTY;
    return 0;
}

/* 1 if it has attached, and 0 if no command has the label. */
static int join(struct lasting *run, const char *label)
{
    struct job_name name = {0};
    snprintf(name.label, sizeof name.label, "%s", label);
    TRY(visiting_ask_to_attach(run->visiting, name, false));
    if (visiting_found_none(run->visiting, deadline_after(ANSWER_PATIENCE)))
        return 0;
    return take_up(run) ?: 1;
}

static int start(struct lasting *run, const struct extras *extras)
{
    struct request *request = &run->order.request;
    struct problem *problem = &run->result.problem;
    TRY(refuse_pipe("trace", request->trace, problem));
    TRY(refuse_pipe("report", request->report, problem));
    if (request->stdin_path && request->source == SOURCE_SCRIPT && !strcmp(request->arguments.items[0], "-"))
        return FAILURE(problem, -EINVAL, "standard input cannot be both the script and --stdin");
    run->report = report_open(request->report, problem);
    if (problem->status)
        return -EINVAL;

    run->has_pty = extras->pty.ws_row != 0;
    if (run->has_pty)
        request_note_pty(request);
    uint32_t flags = JOB_EAGER_INPUT | (extras->keep ? JOB_KEPT : 0) | (run->has_pty ? JOB_PTY : 0);
    TRY(visiting_open(&run->visiting, request->sandbox, &run->result));
    if (extras->join && TRY(join(run, extras->label)))
        return 0;
    TRY(visiting_ask_to_start(run->visiting, request, &(struct console_setup){.size = extras->pty}, flags,
                              extras->label));
    begin(run);
    nanoseconds deadline = run->visiting->job.inputs.count ? NEVER : deadline_after(ANSWER_PATIENCE);
    return extras->label || extras->keep ? await_job(run, deadline) : 0;
}

int lasting_start(struct order *order, const struct extras *extras, glovebox_command **command,
                  struct problem *problem)
{
    struct lasting *run;
    int result = lasting_create(&run, problem);
    if (!run) {
        order_free(order);
        return result;
    }
    *command = &run->handle;
    run->order = *order;
    if (result == 0 && (result = start(run, extras)) < 0)
        *problem = run->result.problem;
    return result;
}

static int attach(struct lasting *run, const char *sandbox, struct job_name name, bool take)
{
    TRY(visiting_open(&run->visiting, sandbox, &run->result));
    TRY(visiting_ask_to_attach(run->visiting, name, take));
    return take_up(run);
}

int glovebox_command_attach(const char *sandbox, uint64_t id, const char *label, int take,
                            glovebox_command **command, glovebox_error *error)
{
    *command = NULL;
    struct job_name name = {.id = label ? 0 : id};
    if (label ? !label[0] || strlen(label) >= sizeof name.label : !id)
        return error_set(error, GLOVEBOX_INVALID,
                         "a command is named by its id, or by a label of up to %zu bytes",
                         sizeof name.label - 1);
    snprintf(name.label, sizeof name.label, "%s", label ? label : "");
    struct problem problem = {0};
    struct lasting *run;
    int result = lasting_create(&run, &problem);
    if (result == 0 && (result = attach(run, sandbox, name, take)) < 0)
        problem = run->result.problem;
    *command = run ? &run->handle : NULL;
    if (result < 0)
        glovebox_command_free(TAKE(*command));
    return error_from(error, result, &problem);
}
