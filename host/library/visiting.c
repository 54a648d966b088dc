#include "host/library/visiting.h"

#include "base/scope.h"
#include "host/job/options.h"
#include "host/library/command/handle.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

int visit_send(const struct visit *visit, struct control_header header, const void *body, size_t size)
{
    struct iovec parts[] = {{&header, sizeof header}, {(void *)body, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(visit->control, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int visiting_open(struct visiting **opened, const char *sandbox, struct run_result *result)
{
    struct visiting *visiting = *opened = calloc(1, sizeof *visiting);
    if (!visiting)
        return OUT_OF_MEMORY(&result->problem);
    visiting->job = (struct job){.in_visit = true, .stdin_fd = -1, .out_fd = -1, .trace_fd = -1};
    TRY(sandbox_visit((struct sandbox_name){NULL, sandbox}, &visiting->visit, &result->problem));
    visiting->connected = true;
    visiting->usual = visiting->visit.limits;
    bool derived = true;
    for (size_t i = 0; i < visiting->visit.options.count; i++)
        derived &= !starts_with(visiting->visit.options.items[i], "--cpu-time=");
    visiting->usual.cpu_time = derived ? LIMIT_DERIVED : visiting->usual.cpu_time;
    snprintf(visiting->sandbox, sizeof visiting->sandbox, "%s", sandbox);
    struct command *command = &visiting->command;
    command->loop = &visiting->loop;
    command->job = &visiting->job;
    command->result = result;
    command->control = visiting->visit.control;
    command->streams = visiting->visit.streams;
    return 0;
}

/* What neither gave is still derived from the rest. */
static void inherit_limits(struct request *request, const struct request *sandbox, const struct limits *fixed)
{
    struct limits *limits = &request->limits;
    limits->memory = fixed->memory;
    limits->cpus = fixed->cpus;
    limits->pids = fixed->pids;
    if (!request_has(request, "timeout"))
        limits->timeout = sandbox->limits.timeout;
    if (!request_has(request, "cpu-time"))
        limits->cpu_time = sandbox->limits.cpu_time;
    if (!request_has(request, "max-output"))
        limits->output = sandbox->limits.output;
    if (!request_has(request, "max-files"))
        limits->files = sandbox->limits.files;
}

static int prepare(struct visiting *visiting, struct request *request, struct problem *problem)
{
    const struct visit *visit = &visiting->visit;
    CLEANUP(request_free) struct request sandbox = request_create();
    TRY(request_from_words(&sandbox, &visit->options, problem));
    inherit_limits(request, &sandbox, &visit->limits);
    struct request command = *request;
    command.cwd = request->cwd ? request->cwd : sandbox.cwd;
    return job_prepare_visit(&visiting->job, &command, visit->python, sandbox.network.connectors, problem);
}

/* A sentry that has gone or refused says so in what is read next. */
static int ask(struct visiting *visiting, struct control_header header, const void *body, size_t size)
{
    strings_free(&visiting->job.warnings);
    visiting->job.warnings = visiting->visit.notices;
    visiting->visit.notices = (struct strings){0};
    int error = visit_send(&visiting->visit, header, body, size);
    if (error < 0 && error != -EPIPE && error != -ECONNRESET)
        return PROBLEM(&visiting->command.result->problem, "cannot reach %s: %s", visiting->sandbox,
                       strerror(-error));
    return 0;
}

int visiting_ask_to_start(struct visiting *visiting, struct request *request,
                          const struct console_setup *console, uint32_t flags, const char *label)
{
    if (prepare(visiting, request, &visiting->command.result->problem) < 0)
        return -EINVAL;
    struct visit_start start = {.config = request_config(request, console)};
    start.config.flags |= flags;
    snprintf(start.label, sizeof start.label, "%s", label ? label : "");
    return ask(visiting, (struct control_header){.kind = VISIT_START}, &start, sizeof start);
}

int visiting_ask_to_attach(struct visiting *visiting, struct job_name name, bool take)
{
    struct job *job = &visiting->job;
    job->attaches = true;
    job->limits = visiting->visit.limits;
    job->limits.timeout = job->limits.cpu_time = NEVER;
    job->limits.output = UINT64_MAX;
    return ask(visiting, (struct control_header){.kind = VISIT_ATTACH, .detail = take}, &name, sizeof name);
}

bool visiting_found_none(struct visiting *visiting, nanoseconds deadline)
{
    int control = visiting->visit.control;
    while (!await_poller(control, deadline) && monotonic_now() < deadline)
        continue;
    struct control_header header;
    if (recv(control, &header, sizeof header, MSG_PEEK | MSG_DONTWAIT) != sizeof header ||
        header.kind != VISIT_REFUSED || header.detail != ESRCH)
        return false;
    recv(control, &header, sizeof header, MSG_DONTWAIT);
    visiting->job.attaches = false;
    visiting->visit.notices = visiting->job.warnings;
    visiting->job.warnings = (struct strings){0};
    return true;
}

static void hang_up(struct visiting *visiting)
{
    if (!visiting->connected)
        return;
    /* A child that the caller has forked may have a copy. */
    shutdown(visiting->visit.control, SHUT_RDWR);
    visit_close(&visiting->visit);
    visiting->connected = false;
}

void visiting_leave(struct visiting *visiting)
{
    command_close(&visiting->command);
    visit_network(&visiting->visit, visiting->command.result);
    hang_up(visiting);
}

void visiting_conclude(struct visiting *visiting)
{
    static const char *const partings[] = {[PARTED_PAUSED] =
                                               "was paused; the command goes on unattended when it wakes",
                                           [PARTED_ENDED] = "was removed or restored while the command ran",
                                           [PARTED_DETACHED] = "keeps the command running",
                                           [PARTED_REPLACED] = "gave the command to another client",
                                           [PARTED_RESTING] = "keeps the command running"};
    struct command *command = &visiting->command;
    if (command_finish(command))
        return;
    const struct receiver *receiver = &command->receiver;
    (void)PROBLEM(&command->result->problem, "the sandbox %s %s", visiting->sandbox,
                  receiver->phase == PHASE_PARTED ? partings[receiver->parting]
                                                  : "died while the command ran");
}

void visiting_free(struct visiting **freed)
{
    struct visiting *visiting = TAKE(*freed);
    if (!visiting)
        return;
    if (visiting->connected && visiting->command.started)
        command_close(&visiting->command);
    hang_up(visiting);
    job_free(&visiting->job);
    free(visiting);
}
