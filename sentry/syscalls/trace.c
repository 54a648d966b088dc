#include "sentry/syscalls/trace.h"

#include "base/utf8.h"
#include "sentry/jobs/job.h"
#include "sentry/syscalls/constants.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/un.h>

/* Escaping makes a byte at most six, so two of each of these fit in a line, as do a string and the words. */
enum { STRING_SHOWN = 1024, BUFFER_SHOWN = 64, WORDS_SHOWN = 16 };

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

/* As "O_RDONLY|O_CLOEXEC", with the bits that have no name last. False if none has one. */
static bool append_constants(struct trace_line *line, const struct constant *constant, uint32_t value)
{
    uint32_t named = 0;
    for (; constant && constant->name; constant++) {
        if ((value & constant->mask) != constant->value || (named & constant->mask))
            continue;
        append(line, "%s%s", named ? "|" : "\"", constant->name);
        named |= constant->mask;
    }
    if (named && (value & ~named))
        append(line, "|0x%x", value & ~named);
    if (named)
        append(line, "\"");
    return named != 0;
}

static bool append_words(struct trace_line *line, struct task *task, guest_addr list)
{
    guest_addr word;
    if (copy_in(&task->caller, &word, list, sizeof word))
        return false;
    append(line, "[");
    for (size_t i = 0; !copy_in(&task->caller, &word, list + i * sizeof word, sizeof word) && word; i++) {
        append(line, "%s", i ? "," : "");
        if (i == WORDS_SHOWN) {
            append(line, "\"...\"");
            break;
        }
        char text[BUFFER_SHOWN];
        long length = copy_string_in(&task->caller, text, word, sizeof text);
        if (length == -EFAULT)
            append(line, "\"0x%lx\"", word);
        else
            append_text(line, text, length < 0 ? sizeof text : (size_t)length, length < 0);
    }
    append(line, "]");
    return true;
}

/* The address's size is the next argument. */
static bool append_socket_address(struct trace_line *line, struct task *task, const uint64_t *argument)
{
    union {
        struct sockaddr_un local;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    size_t size = MIN((uint32_t)argument[1], sizeof address.local);
    char host[INET6_ADDRSTRLEN];
    if (size < sizeof(sa_family_t) || copy_in(&task->caller, &address, argument[0], size))
        return false;
    const char *path = address.local.sun_path;
    size -= sizeof(sa_family_t);
    if (address.local.sun_family == AF_UNIX)
        append_text(line, path, path[0] ? strnlen(path, size) : size, false);
    else if (address.local.sun_family == AF_INET)
        append(line, "\"%s:%u\"", inet_ntop(AF_INET, &address.four.sin_addr, host, sizeof host),
               ntohs(address.four.sin_port));
    else if (address.local.sun_family == AF_INET6)
        append(line, "\"[%s]:%u\"", inet_ntop(AF_INET6, &address.six.sin6_addr, host, sizeof host),
               ntohs(address.six.sin6_port));
    else
        return false;
    return true;
}

static bool append_time(struct trace_line *line, struct task *task, guest_addr from)
{
    struct timespec time;
    if (copy_in(&task->caller, &time, from, sizeof time))
        return false;
    append(line, "{\"sec\":%ld,\"nsec\":%ld}", time.tv_sec, time.tv_nsec);
    return true;
}

#define AT(syscall, index) ((long)(syscall)*SYSCALL_ARGUMENTS + (long)(index))

/* False for an argument that its kind says enough about, or that cannot be read. */
static bool append_decoded(struct trace_line *line, struct task *task, long number, size_t index,
                           const uint64_t *argument)
{
    switch (AT(number, index)) {
    case AT(SYS_execve, 1):
    case AT(SYS_execveat, 2):
        return append_words(line, task, *argument);
    case AT(SYS_bind, 1):
    case AT(SYS_connect, 1):
    case AT(SYS_sendto, 4):
        return append_socket_address(line, task, argument);
    case AT(SYS_nanosleep, 0):
    case AT(SYS_clock_nanosleep, 2):
    case AT(SYS_ppoll, 2):
    case AT(SYS_pselect6, 4):
    case AT(SYS_epoll_pwait2, 3):
    case AT(SYS_rt_sigtimedwait, 2):
        return append_time(line, task, *argument);
    default:
        return append_constants(line, constants_for(number, index), (uint32_t)*argument);
    }
}

void trace_begin(struct trace_line *line, struct task *task, long number, const struct syscall *call,
                 const uint64_t *arguments)
{
    char spare[32];
    line->length = 0;
    line->began = monotonic_now();
    append(line, "{\"at_us\":%ld,\"pid\":%d,\"tid\":%d,\"syscall\":\"%s\",\"args\":[",
           (line->began - task->process->job->started) / MICROSECOND, task->process->pid, task->tid,
           syscall_name(number, spare));
    for (size_t i = 0; i < SYSCALL_ARGUMENTS && call->arguments[i].kind; i++) {
        append(line, "%s", i ? "," : "");
        if (!append_decoded(line, task, number, i, &arguments[i]))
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
    report_trace(task->process->job, line->text, line->length);
}
