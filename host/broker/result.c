#include "host/broker/result.h"

#include "base/scope.h"
#include "host/job/request.h"
#include "host/text/escape.h"

#include <cjson/cJSON.h>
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

static bool add_text(cJSON *object, const char *key, const char *text)
{
    AUTO_FREE char *escaped = escape_text(text, ESCAPE_FOR_JSON);
    return escaped && cJSON_AddStringToObject(object, key, escaped);
}

/* cJSON's own numbers are doubles. */
static bool add_count(cJSON *object, const char *key, uint64_t count)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%lu", count);
    return cJSON_AddRawToObject(object, key, digits);
}

static bool add_milliseconds(cJSON *object, const char *key, nanoseconds time)
{
    return add_count(object, key, (uint64_t)(time / MILLISECOND));
}

static bool add_code(cJSON *report, const char *key, const struct run_result *result, enum run_status status)
{
    if (result_status(result) != status)
        return cJSON_AddNullToObject(report, key);
    return add_count(report, key, (uint64_t)result->outcome.code);
}

static cJSON *append_object(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    return cJSON_AddItemToArray(array, object) ? object : NULL;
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
    return add_count(item, "failed", traffic->failed) && add_count(item, "bytes_sent", traffic->sent) &&
           add_count(item, "bytes_received", traffic->received);
}

/* `target_key` and `traffic` are NULL for a list without them. */
static bool add_tally(cJSON *report, const char *key, const struct tally *tally, const char *kind_key,
                      const char *target_key, const struct traffic *traffic)
{
    cJSON *array = cJSON_AddArrayToObject(report, key);
    bool added = array;
    for (size_t i = 0; added && i < tally->size; i++) {
        const struct tally_entry *entry = &tally->entries[i];
        cJSON *item = append_object(array);
        added = add_text(item, kind_key, entry->kind) &&
                (!target_key || add_text(item, target_key, entry->target)) &&
                add_count(item, "count", entry->count) && (!traffic || add_traffic(item, &traffic[i]));
    }
    return added;
}

static bool add_left_files(cJSON *report, const struct left_files *left)
{
    cJSON *array = cJSON_AddArrayToObject(report, "files_left");
    bool added = array;
    for (size_t i = 0; added && i < left->listed; i++) {
        const struct left_file *file = &left->files[i];
        cJSON *item = append_object(array);
        added = add_text(item, "path", file->path) && add_count(item, "bytes", file->size) &&
                add_text(item, "reason", reason_names[file->reason]);
    }
    return added && add_count(report, "files_left_count", left->count);
}

static bool add_python_frame(cJSON *item, const struct stack_frame *frame)
{
    return add_text(item, "file", frame->file) && add_count(item, "line", frame->place) &&
           add_text(item, "function", frame->function);
}

static bool add_text_or_null(cJSON *object, const char *key, const char *text)
{
    return text[0] ? add_text(object, key, text) : cJSON_AddNullToObject(object, key) != NULL;
}

static bool add_native_frame(cJSON *item, const struct stack_frame *frame)
{
    char offset[24];
    snprintf(offset, sizeof offset, "0x%lx", frame->place);
    return add_text_or_null(item, "file", frame->file) && add_text(item, "offset", offset) &&
           add_text_or_null(item, "symbol", frame->function);
}

static bool add_frames(cJSON *stack, const char *key, const struct frame_list *list,
                       bool (*add_frame)(cJSON *, const struct stack_frame *))
{
    cJSON *array = cJSON_AddArrayToObject(stack, key);
    bool added = array;
    for (size_t i = 0; added && i < list->count; i++)
        added = add_frame(append_object(array), &list->frames[i]);
    return added;
}

static bool add_stacks(cJSON *report, const struct stacks *stacks)
{
    cJSON *array = cJSON_AddArrayToObject(report, "stacks");
    bool added = array;
    for (size_t i = 0; added && i < stacks->count; i++) {
        const struct thread_stack *thread = stacks->threads[i];
        cJSON *item = append_object(array);
        added = add_count(item, "pid", (uint32_t)thread->owner.pid) &&
                add_count(item, "tid", (uint32_t)thread->owner.tid) &&
                add_text(item, "name", thread->owner.name) &&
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
        cJSON *item = append_object(array);
        added = add_text(item, "syscall", row->name) && add_count(item, "count", row->count) &&
                add_count(item, "errors", row->errors) &&
                add_count(item, "serving_us", row->serving / MICROSECOND) &&
                add_count(item, "blocked_us", row->blocked / MICROSECOND);
    }
    return added;
}

static bool fill_report(cJSON *report, const struct run_result *result)
{
    const struct outcome *outcome = &result->outcome;
    return add_text(report, "status", status_names[result_status(result)]) &&
           add_code(report, "exit_code", result, RUN_EXITED) &&
           add_code(report, "signal", result, RUN_SIGNALED) &&
           (!result->problem.status || add_text(report, "error", result->problem.message)) &&
           add_milliseconds(report, "wall_ms", result->wall) &&
           add_milliseconds(report, "cpu_ms", outcome->cpu) &&
           add_milliseconds(report, "guest_cpu_ms", outcome->guest_cpu) &&
           add_count(report, "peak_memory_bytes", outcome->peak_memory) &&
           add_count(report, "refused_allocations", outcome->refused_allocations) &&
           add_count(report, "syscalls", outcome->syscalls) &&
           add_text(report, "platform", platform_name(outcome->platform)) &&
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
    AUTO_FREE char *json = fill_report(report, result) ? cJSON_PrintUnformatted(report) : NULL;
    cJSON_Delete(report);
    AUTO_FREE char *escaped = json ? escape_json_controls(json) : NULL;
    char *line;
    return escaped && asprintf(&line, "%s\n", escaped) >= 0 ? line : NULL;
}

void result_free(struct run_result *result)
{
    stacks_free(&result->stacks);
    free(TAKE(result->calls));
    result->call_count = 0;
    while (result->left.listed)
        free(result->left.files[--result->left.listed].path);
}
