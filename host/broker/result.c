#include "host/broker/result.h"

#include "base/scope.h"
#include "host/job/request.h"
#include "host/text/json.h"

#include <signal.h>
#include <stdio.h>

static const char *const status_names[] = {
    [RUN_EXITED] = "exited",       [RUN_SIGNALED] = "signaled",         [RUN_WALL_LIMIT] = "wall_limit",
    [RUN_CPU_LIMIT] = "cpu_limit", [RUN_MEMORY_LIMIT] = "memory_limit", [RUN_OUTPUT_LIMIT] = "output_limit",
    [RUN_ERROR] = "error",
};

static const char *const reason_names[] = {
    [LEFT_OVER_LIMIT] = "max_files",
    [LEFT_NOT_REGULAR] = "not_regular",
    [LEFT_PATH_TOO_LONG] = "path_too_long",
    [LEFT_UNREADABLE] = "unreadable",
    [LEFT_CHANGED] = "changed",
    [LEFT_UNWRITABLE] = "unwritable",
};

const char *left_reason_name(enum left_reason reason)
{
    return reason_names[reason];
}

int result_exit_status(const struct run_result *result)
{
    switch (result_status(result)) {
    case RUN_EXITED:
        return result->outcome.code;
    case RUN_SIGNALED:
        return STATUS_SIGNAL_BASE + result->outcome.code;
    case RUN_MEMORY_LIMIT:
        return STATUS_SIGNAL_BASE + SIGKILL;
    case RUN_ERROR:
        return result->problem.status;
    default:
        return STATUS_LIMIT;
    }
}

/* These give false when memory is short, or when `object` is NULL. */

static bool add_milliseconds(cJSON *object, const char *key, nanoseconds time)
{
    return json_add_count(object, key, (uint64_t)(time / MILLISECOND));
}

static bool add_code(cJSON *report, const char *key, const struct run_result *result, enum run_status status)
{
    if (result_status(result) != status)
        return cJSON_AddNullToObject(report, key);
    return json_add_count(report, key, (uint64_t)result->outcome.code);
}

static bool add_layers(cJSON *report, uint32_t layers)
{
    static const struct {
        enum layer bit;
        const char *name;
    } known[] = {{LAYER_SECCOMP, "seccomp"}, {LAYER_LANDLOCK, "landlock"}, {LAYER_NAMESPACES, "namespaces"}};
    cJSON *array = cJSON_AddArrayToObject(report, "layers");
    bool added = array;
    for (size_t i = 0; added && i < COUNT_OF(known); i++)
        if (layers & known[i].bit)
            added = cJSON_AddItemToArray(array, cJSON_CreateString(known[i].name));
    return added;
}

static bool add_traffic(cJSON *item, const struct traffic *traffic)
{
    return json_add_count(item, "failed", traffic->failed) &&
           json_add_count(item, "bytes_sent", traffic->sent) &&
           json_add_count(item, "bytes_received", traffic->received);
}

/* `target_key` and `traffic` are NULL for a list without them. */
static bool add_tally(cJSON *report, const char *key, const struct tally *tally, const char *kind_key,
                      const char *target_key, const struct traffic *traffic)
{
    cJSON *array = cJSON_AddArrayToObject(report, key);
    bool added = array;
    for (size_t i = 0; added && i < tally->size; i++) {
        const struct tally_entry *entry = &tally->entries[i];
        cJSON *item = json_append_object(array);
        added = json_add_text(item, kind_key, entry->kind) &&
                (!target_key || json_add_text(item, target_key, entry->target)) &&
                json_add_count(item, "count", entry->count) && (!traffic || add_traffic(item, &traffic[i]));
    }
    return added;
}

static bool add_left_files(cJSON *report, const struct left_files *left)
{
    cJSON *array = cJSON_AddArrayToObject(report, "files_left");
    bool added = array;
    for (size_t i = 0; added && i < left->listed; i++) {
        const struct left_file *file = &left->files[i];
        cJSON *item = json_append_object(array);
        added = json_add_text(item, "path", file->path) && json_add_count(item, "bytes", file->size) &&
                json_add_text(item, "reason", reason_names[file->reason]);
    }
    return added && json_add_count(report, "files_left_count", left->count);
}

static bool add_python_frame(cJSON *item, const struct stack_frame *frame)
{
    return json_add_text(item, "file", frame->file) && json_add_count(item, "line", frame->place) &&
           json_add_text(item, "function", frame->function);
}

static bool add_native_frame(cJSON *item, const struct stack_frame *frame)
{
    char offset[24];
    snprintf(offset, sizeof offset, "0x%lx", frame->place);
    return json_add_text_or_null(item, "file", frame->file) && json_add_text(item, "offset", offset) &&
           json_add_text_or_null(item, "symbol", frame->function);
}

static bool add_frames(cJSON *stack, const char *key, const struct frame_list *list,
                       bool (*add_frame)(cJSON *, const struct stack_frame *))
{
    cJSON *array = cJSON_AddArrayToObject(stack, key);
    bool added = array;
    for (size_t i = 0; added && i < list->count; i++)
        added = add_frame(json_append_object(array), &list->frames[i]);
    return added;
}

static bool add_stacks(cJSON *report, const struct stacks *stacks)
{
    cJSON *array = cJSON_AddArrayToObject(report, "stacks");
    bool added = array;
    for (size_t i = 0; added && i < stacks->count; i++) {
        const struct thread_stack *thread = stacks->threads[i];
        cJSON *item = json_append_object(array);
        added = json_add_count(item, "pid", (uint32_t)thread->owner.pid) &&
                json_add_count(item, "tid", (uint32_t)thread->owner.tid) &&
                json_add_text(item, "name", thread->owner.name) &&
                add_frames(item, "python", &thread->lists[FRAME_PYTHON], add_python_frame) &&
                add_frames(item, "native", &thread->lists[FRAME_NATIVE], add_native_frame);
    }
    return added;
}

static bool add_summary(cJSON *report, const struct run_result *result)
{
    cJSON *array = cJSON_AddArrayToObject(report, "summary");
    bool added = array;
    for (size_t i = 0; added && i < result->call_count; i++) {
        const struct call_totals *row = &result->calls[i];
        cJSON *item = json_append_object(array);
        added = json_add_text(item, "syscall", row->name) && json_add_count(item, "count", row->count) &&
                json_add_count(item, "errors", row->errors) &&
                json_add_count(item, "serving_us", row->serving / MICROSECOND) &&
                json_add_count(item, "blocked_us", row->blocked / MICROSECOND);
    }
    return added;
}

static bool fill_report(cJSON *report, const struct run_result *result)
{
    const struct outcome *outcome = &result->outcome;
    return json_add_text(report, "status", status_names[result_status(result)]) &&
           add_code(report, "exit_code", result, RUN_EXITED) &&
           add_code(report, "signal", result, RUN_SIGNALED) &&
           (!result->problem.status || json_add_text(report, "error", result->problem.message)) &&
           add_milliseconds(report, "wall_ms", result->wall) &&
           add_milliseconds(report, "cpu_ms", outcome->cpu) &&
           add_milliseconds(report, "guest_cpu_ms", outcome->guest_cpu) &&
           json_add_count(report, "peak_memory_bytes", outcome->peak_memory) &&
           json_add_count(report, "refused_allocations", outcome->refused_allocations) &&
           json_add_count(report, "syscalls", outcome->syscalls) &&
           json_add_text(report, "platform", platform_name(outcome->platform)) &&
           add_layers(report, outcome->layers) &&
           add_tally(report, "allowed", &result->network.allowed, "kind", "target",
                     result->network.traffic) &&
           add_tally(report, "denied", &result->notes[NOTE_DENIED], "kind", "target", NULL) &&
           add_tally(report, "unsupported", &result->notes[NOTE_UNSUPPORTED], "syscall", NULL, NULL) &&
           add_left_files(report, &result->left) && add_stacks(report, &result->stacks) &&
           (!result->calls || add_summary(report, result));
}

char *result_report(const struct run_result *result)
{
    cJSON *report = cJSON_CreateObject();
    char *line = fill_report(report, result) ? json_print_line(report) : NULL;
    cJSON_Delete(report);
    return line;
}

void result_free(struct run_result *result)
{
    stacks_free(&result->stacks);
    free(TAKE(result->calls));
    result->call_count = 0;
    while (result->left.listed)
        free(result->left.files[--result->left.listed].path);
}
