/* Lists and signals the commands of a lasting sandbox, without attaching to any. */
#include "base/scope.h"
#include "host/library/error.h"
#include "host/library/json.h"
#include "host/library/visiting.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

/* A sentry answers at once, unless it is writing a snapshot. */
#define PATIENCE (60 * SECOND)

static int receive(const struct visit *visit, struct control_message *message, nanoseconds deadline,
                   struct problem *problem)
{
    int result;
    while ((result = control_receive(visit->control, message, MSG_DONTWAIT)) == -EAGAIN) {
        nanoseconds left = deadline - monotonic_now();
        if (left <= 0)
            return FAILURE(problem, -ETIMEDOUT, "the sandbox does not answer");
        poll(&(struct pollfd){.fd = visit->control, .events = POLLIN}, 1, (int)(left / MILLISECOND) + 1);
    }
    if (result < 0)
        return PROBLEM(problem, "the sandbox died, or sent a malformed message");
    const struct control_header *header = &message->header;
    if (header->kind == VISIT_REFUSED)
        return FAILURE(problem,
                       header->detail == ESRCH || header->detail == EAGAIN ? -(int)header->detail : -1, "%s",
                       message->body);
    if (header->kind == VISIT_PARTED)
        return FAILURE(problem, header->detail == PARTED_PAUSED ? -ESHUTDOWN : -ENOENT,
                       "the sandbox was paused, restored or removed meanwhile");
    return 0;
}

static bool add_arguments(cJSON *item, const struct job_info *job)
{
    CLEANUP(strings_free) struct strings arguments = {0};
    size_t size = MIN(job->command_size, sizeof job->command);
    for (size_t at = 0; at < size; at += strnlen(job->command + at, size - at) + 1)
        if (strings_add(&arguments, "%.*s", (int)(size - at), job->command + at) < 0)
            return false;
    return json_append_texts(cJSON_AddArrayToObject(item, "arguments"), &arguments);
}

static int add_job(cJSON *array, const struct control_message *message, struct problem *problem)
{
    static const char *const states[] = {[JOB_STARTING] = "starting",
                                         [JOB_RUNNING] = "running",
                                         [JOB_ENDED] = "ended",
                                         [JOB_LINGERING] = "lingering"};
    struct job_info job;
    memcpy(&job, message->body, sizeof job);
    if (message->header.kind != VISIT_JOB || message->body_size != sizeof job ||
        job.state >= COUNT_OF(states) || cJSON_GetArraySize(array) >= MAX_JOBS)
        return PROBLEM(problem, "the sentry sent a malformed message");
    job.label[sizeof job.label - 1] = '\0';
    cJSON *item = json_append_object(array);
    bool whole = json_add_count(item, "id", job.id) && json_add_count(item, "pid", (uint32_t)job.pid) &&
                 json_add_text_or_null(item, "label", job.label) &&
                 json_add_text(item, "state", states[job.state]) &&
                 cJSON_AddBoolToObject(item, "kept", (job.flags & JOB_KEPT) != 0) &&
                 cJSON_AddBoolToObject(item, "pty", (job.flags & JOB_PTY) != 0) &&
                 cJSON_AddBoolToObject(item, "input_closed", (job.flags & JOB_NO_INPUT) != 0) &&
                 cJSON_AddBoolToObject(item, "attached", job.attached != 0) &&
                 json_add_count(item, "processes", job.processes) &&
                 json_add_count(item, "wall_ms", (uint64_t)(job.age / MILLISECOND)) &&
                 json_add_count(item, "cpu_ms", (uint64_t)(job.cpu / MILLISECOND)) &&
                 json_add_count(item, "dropped_bytes", job.dropped) && add_arguments(item, &job);
    return whole ? 0 : OUT_OF_MEMORY(problem);
}

/* The jobs that come before DONE go into `array`. */
static int converse(const char *name, uint32_t kind, const void *body, size_t size, cJSON *array,
                    struct problem *problem)
{
    AUTO_FREE struct control_message *message = calloc(1, sizeof *message);
    if (!message)
        return OUT_OF_MEMORY(problem);
    struct visit visit;
    TRY(sandbox_visit((struct sandbox_name){NULL, name}, &visit, problem));
    visit_send(&visit, (struct control_header){.kind = kind}, body, size);
    nanoseconds deadline = deadline_after(PATIENCE);
    int result;
    while ((result = receive(&visit, message, deadline, problem)) == 0 &&
           message->header.kind != CONTROL_DONE && (result = add_job(array, message, problem)) == 0)
        continue;
    visit_close(&visit);
    return result;
}

int glovebox_sandbox_commands(const char *name, char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    cJSON *array = cJSON_CreateArray();
    int result = converse(name, VISIT_LIST, NULL, 0, array, &problem);
    if (result == 0)
        return json_give(array, true, json, error);
    cJSON_Delete(array);
    return error_from(error, result, &problem);
}

int glovebox_sandbox_signal(const char *name, uint64_t id, int signal, glovebox_error *error)
{
    if (!id || signal <= 0 || signal >= NSIG)
        return error_set(error, GLOVEBOX_INVALID, "a command's id and a signal are needed, not %lu and %d",
                         id, signal);
    struct problem problem = {0};
    struct job_signal body = {
        .job.id = id, .signal = signal, .scope = signal == SIGKILL ? SIGNAL_JOB : SIGNAL_GROUP};
    return error_from(error, converse(name, VISIT_SIGNAL, &body, sizeof body, NULL, &problem), &problem);
}
