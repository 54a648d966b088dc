#include "host/cli/messages.h"

#include "base/scope.h"
#include "host/broker/sink.h"
#include "host/text/escape.h"
#include "host/text/units.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void write_error(const char *text, nanoseconds patience)
{
    write_patiently(STDERR_FILENO, text, strlen(text), patience);
}

static void write_line(const char *label, const char *text, nanoseconds patience)
{
    AUTO_FREE char *escaped = escape_text(text, ESCAPE_FOR_TERMINAL);
    char *line;
    if (!escaped || asprintf(&line, "glovebox: %s%s\n", label, escaped) < 0) {
        write_error("glovebox: out of memory\n", patience);
        return;
    }
    write_error(line, patience);
    free(line);
}

void warn_at_once(const char *text)
{
    write_line("warning: ", text, 0);
}

void say(const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    write_line("", text, MESSAGE_PATIENCE);
}

static void say_limit(struct quantity_text amount, const char *name, const char *flag)
{
    say("stopped at the %s %s limit; raise it with %s", amount.text, name, flag);
}

static void say_left_files(const struct left_files *left, const struct limits *limits)
{
    if (left->over_limit)
        say("left out %lu file%s at the %s limit on files; raise it with --max-files", left->over_limit,
            left->over_limit == 1 ? "" : "s", format_size(limits->files).text);
    for (size_t i = 0; i < left->listed; i++) {
        const struct left_file *file = &left->files[i];
        if (file->reason == LEFT_PATH_TOO_LONG || file->reason == LEFT_UNREADABLE) {
            say("left out %.200s, which %s; see --report for any others", file->path,
                file->reason == LEFT_UNREADABLE ? "could not be read" : "lies too deep");
            return;
        }
    }
}

/* The broker's hints come first. What the sentry denies by itself, no rule can allow. */
static const char *hint_for(const struct run_result *result)
{
    if (!result_exit_status(result) || result->problem.status)
        return NULL;
    if (result->network.hint[0])
        return result->network.hint;
    const struct tally *denied = &result->notes[NOTE_DENIED];
    for (size_t i = 0; i < denied->size; i++)
        if (!strcmp(denied->entries[i].kind, "connect"))
            return "only TCP to a name leaves the sandbox; for an address, use --allow NAME --resolve "
                   "NAME=ADDR";
    return NULL;
}

void say_how_it_ended(const struct run_result *result, const struct limits *limits)
{
    const char *hint = hint_for(result);
    bool has_news = hint || result_status(result) > RUN_SIGNALED || result->left.over_limit;
    if (has_news && result->stderr_mid_line)
        write_error("\n", MESSAGE_PATIENCE);
    say_left_files(&result->left, limits);

    enum run_status status = result->outcome.status;
    if (status == RUN_WALL_LIMIT)
        say_limit(format_time(limits->timeout), "wall-clock time", "--timeout");
    else if (status == RUN_CPU_LIMIT)
        say_limit(format_time(limits->cpu_time), "CPU time", "--cpu-time");
    else if (status == RUN_MEMORY_LIMIT)
        say_limit(format_size(limits->memory), "memory", "--memory");
    else if (status == RUN_OUTPUT_LIMIT)
        say_limit(format_size(limits->output), "output", "--max-output");
    if (result->problem.status)
        say("%s", result->problem.message);
    if (hint)
        say("hint: %s", hint);
}
