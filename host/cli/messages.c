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

static void say_limit(const struct run_result *result, struct quantity_text amount, const char *name,
                      const char *flag)
{
    say("stopped at the %s %s limit; raise it with %s%s", amount.text, name, flag,
        stacks_describe(&result->stacks).text);
}

static void say_crash(const struct run_result *result)
{
    const char *name = sigabbrev_np(result->outcome.code);
    say("the program died of SIG%s%s", name ? name : "RT", stacks_describe(&result->stacks).text);
}

static void print_calls(FILE *table, const struct call_totals *row)
{
    fprintf(table, "%-24s %10lu %8lu %12.3f %12.3f\n", row->name, row->count, row->errors,
            (double)row->serving / MILLISECOND, (double)row->blocked / MILLISECOND);
}

static void say_summary(const struct run_result *result)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *table = open_memstream(&text, &size);
    if (!table)
        return;
    fprintf(table, "%-24s %10s %8s %12s %12s\n", "syscall", "count", "errors", "serving ms", "blocked ms");
    struct call_totals total = {.name = "total"};
    for (const struct call_totals *row = result->calls; row < result->calls + result->call_count; row++) {
        print_calls(table, row);
        total.count += row->count;
        total.errors += row->errors;
        total.serving += row->serving;
        total.blocked += row->blocked;
    }
    print_calls(table, &total);
    if (!fclose(table))
        write_error(text, MESSAGE_PATIENCE);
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
    bool has_news = hint || result->calls || result->stacks.count || result_status(result) > RUN_SIGNALED ||
                    result->left.over_limit;
    if (has_news && result->stderr_mid_line)
        write_error("\n", MESSAGE_PATIENCE);
    if (result->calls)
        say_summary(result);
    say_left_files(&result->left, limits);

    enum run_status status = result->outcome.status;
    if (status == RUN_WALL_LIMIT)
        say_limit(result, format_time(limits->timeout), "wall-clock time", "--timeout");
    else if (status == RUN_CPU_LIMIT)
        say_limit(result, format_time(limits->cpu_time), "CPU time", "--cpu-time");
    else if (status == RUN_MEMORY_LIMIT)
        say_limit(result, format_size(limits->memory), "memory", "--memory");
    else if (status == RUN_OUTPUT_LIMIT)
        say_limit(result, format_size(limits->output), "output", "--max-output");
    else if (status == RUN_SIGNALED && result->stacks.count)
        say_crash(result);
    if (result->problem.status)
        say("%s", result->problem.message);
    if (hint)
        say("hint: %s", hint);
}
