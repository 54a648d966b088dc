#include "sentry/syscalls/trace.h"

#include "base/utf8.h"
#include "sentry/session/session.h"

#include <stdarg.h>
#include <stdio.h>

/* Escaping makes a byte at most six, so two of each of these fit in a line. */
enum { STRING_SHOWN = 1024, BUFFER_SHOWN = 64 };

static __attribute__((format(printf, 2, 3))) void append(struct trace_line *line, const char *format, ...)
{
    size_t room = sizeof line->text - line->length;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(line->text + line->length, room, format, arguments);
    va_end(arguments);
    line->length += MIN((size_t)length, room - 1);
}

/* A byte that is not UTF-8 is shown as the text \xNN. */
static void append_text(struct trace_line *line, const char *text, size_t length, bool cut)
{
    append(line, "\"");
    for (size_t at = 0, step; at < length; at += step) {
        uint32_t code;
        step = utf8_decode(text + at, length - at, &code);
        if (!step) {
            append(line, "\\\\x%02x", (unsigned char)text[at]);
            step = 1;
        } else if (code == '"' || code == '\\') {
            append(line, "\\%c", text[at]);
        } else if (utf8_is_control(code)) {
            append(line, "\\u%04x", code);
        } else {
            append(line, "%.*s", (int)step, text + at);
        }
    }
    append(line, cut ? "...\"" : "\"");
}

/* False if the guest's pointer is bad. */
static bool append_pointed(struct trace_line *line, struct task *task, enum argument_kind kind,
                           const uint64_t *argument)
{
    char text[STRING_SHOWN];
    if (kind == ARGUMENT_STRING) {
        long length = copy_string_in(&task->caller, text, argument[0], sizeof text);
        if (length == -EFAULT)
            return false;
        append_text(line, text, length < 0 ? sizeof text : (size_t)length, length < 0);
        return true;
    }
    size_t length = MIN(argument[1], BUFFER_SHOWN);
    if (!argument[0] || copy_in(&task->caller, text, argument[0], length))
        return false;
    append_text(line, text, length, length < argument[1]);
    return true;
}

static void append_argument(struct trace_line *line, struct task *task, enum argument_kind kind,
                            const uint64_t *argument)
{
    uint64_t value = *argument;
    if ((kind == ARGUMENT_STRING || kind == ARGUMENT_BUFFER) && append_pointed(line, task, kind, argument))
        return;
    if (kind == ARGUMENT_SIGNAL && sigabbrev_np((int)value))
        append(line, "\"SIG%s\"", sigabbrev_np((int)value));
    else if (kind == ARGUMENT_INT || kind == ARGUMENT_SIGNAL)
        append(line, "%d", (int)value);
    else if (kind == ARGUMENT_UINT)
        append(line, "%u", (unsigned)value);
    else if (kind == ARGUMENT_LONG)
        append(line, "%ld", (long)value);
    else if (kind == ARGUMENT_SIZE)
        append(line, "%lu", value);
    else if (kind == ARGUMENT_MODE)
        append(line, "\"%#o\"", (unsigned)value);
    else
        append(line, "\"0x%lx\"", kind == ARGUMENT_FLAGS ? (unsigned)value : value);
}

void trace_begin(struct trace_line *line, struct task *task, long number, const struct syscall *call,
                 const uint64_t *arguments)
{
    char spare[32];
    line->length = 0;
    line->began = monotonic_now();
    append(line, "{\"at_us\":%ld,\"pid\":%d,\"tid\":%d,\"syscall\":\"%s\",\"args\":[",
           (line->began - task->kernel->started) / MICROSECOND, task->process->pid, task->tid,
           syscall_name(number, spare));
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && call->arguments[i].kind; i++) {
        append(line, "%s", i ? "," : "");
        append_argument(line, task, call->arguments[i].kind, &arguments[i]);
    }
}

void trace_end(struct trace_line *line, struct task *task, const long *result)
{
    append(line, "],\"took_us\":%ld", (monotonic_now() - line->began) / MICROSECOND);
    if (!result) {
        append(line, ",\"result\":null}\n");
    } else if (result_is_error(*result)) {
        const char *name = strerrorname_np((int)-*result);
        append(line, ",\"result\":-1,\"error\":\"%s\"}\n", name ? name : "ERESTART");
    } else {
        append(line, ",\"result\":%ld}\n", *result);
    }
    session_trace(task->kernel, line->text, line->length);
}
