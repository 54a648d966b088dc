#include "host/library/messages.h"

#include "base/scope.h"
#include "host/broker/sink.h"
#include "host/text/escape.h"
#include "host/text/units.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void print_line(FILE *text, const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    AUTO_FREE char *escaped = escape_text(line, ESCAPE_FOR_TERMINAL);
    fprintf(text, "glovebox: %s\n", escaped ? escaped : "out of memory");
}

/* Text that is gathered so that it goes to standard error in one piece. */
struct speech {
    FILE *stream; /* NULL when memory is short */
    char *text;
    size_t size;
};

static void speech_start(struct speech *speech)
{
    *speech = (struct speech){0};
    speech->stream = open_memstream(&speech->text, &speech->size);
}

static void speech_deliver(struct speech *speech, nanoseconds patience)
{
    static const char failure[] = "glovebox: out of memory\n";
    if (!speech->stream || fclose(speech->stream))
        write_patiently(STDERR_FILENO, failure, strlen(failure), patience);
    else if (speech->size)
        write_patiently(STDERR_FILENO, speech->text, speech->size, patience);
    free(speech->text);
}

static void write_line(const char *label, const char *text, nanoseconds patience)
{
    struct speech speech;
    speech_start(&speech);
    if (speech.stream)
        print_line(speech.stream, "%s%s", label, text);
    speech_deliver(&speech, patience);
}

void say_line(const char *label, const char *text)
{
    write_line(label, text, MESSAGE_PATIENCE);
}

void warn_at_once(const char *text)
{
    write_line("warning: ", text, 0);
}

static void print_limit(FILE *text, const struct run_result *result, struct quantity_text amount,
                        const char *name, const char *flag)
{
    /* Whoever attaches to a command does not know its limits. */
    bool known = strcmp(amount.text, format_time(NEVER).text) != 0 &&
                 strcmp(amount.text, format_size(UINT64_MAX).text) != 0;
    print_line(text, "stopped at the %s%s%s limit; raise it with %s%s", known ? amount.text : "",
               known ? " " : "", name, flag, stacks_describe(&result->stacks).text);
}

static void print_crash(FILE *text, const struct run_result *result)
{
    const char *name = sigabbrev_np(result->outcome.code);
    print_line(text, "the program died of SIG%s%s", name ? name : "RT",
               stacks_describe(&result->stacks).text);
}

static void print_calls(FILE *text, const struct call_totals *row)
{
    fprintf(text, "%-24s %10lu %8lu %12.3f %12.3f\n", row->name, row->count, row->errors,
            (double)row->serving / MILLISECOND, (double)row->blocked / MILLISECOND);
}

static void print_summary(FILE *text, const struct run_result *result)
{
    fprintf(text, "%-24s %10s %8s %12s %12s\n", "syscall", "count", "errors", "serving ms", "blocked ms");
    struct call_totals total = {.name = "total"};
    for (const struct call_totals *row = result->calls; row < result->calls + result->call_count; row++) {
        print_calls(text, row);
        total.count += row->count;
        total.errors += row->errors;
        total.serving += row->serving;
        total.blocked += row->blocked;
    }
    print_calls(text, &total);
}

static void print_left_files(FILE *text, const struct left_files *left, const struct limits *limits)
{
    if (left->over_limit)
        print_line(text, "left out %lu file%s at the %s limit on files; raise it with --max-files",
                   left->over_limit, left->over_limit == 1 ? "" : "s", format_size(limits->files).text);
    for (size_t i = 0; i < left->listed; i++) {
        const struct left_file *file = &left->files[i];
        if (file->reason == LEFT_PATH_TOO_LONG || file->reason == LEFT_UNREADABLE) {
            print_line(text, "left out %.200s, which %s; see --report for any others", file->path,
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

void print_how_it_ended(FILE *text, const struct run_result *result, const struct limits *limits)
{
    const char *hint = hint_for(result);
    if (result->calls)
        print_summary(text, result);
    print_left_files(text, &result->left, limits);

    enum run_status status = result->outcome.status;
    if (status == RUN_WALL_LIMIT)
        print_limit(text, result, format_time(limits->timeout), "wall-clock time", "--timeout");
    else if (status == RUN_CPU_LIMIT)
        print_limit(text, result, format_time(limits->cpu_time), "CPU time", "--cpu-time");
    else if (status == RUN_MEMORY_LIMIT)
        print_limit(text, result, format_size(limits->memory), "memory", "--memory");
    else if (status == RUN_OUTPUT_LIMIT)
        print_limit(text, result, format_size(limits->output), "output", "--max-output");
    else if (status == RUN_SIGNALED && result->stacks.count)
        print_crash(text, result);
    if (result->problem.status)
        print_line(text, "%s", result->problem.message);
    if (hint)
        print_line(text, "hint: %s", hint);
}

void say_how_it_ended(const struct run_result *result, const struct limits *limits)
{
    struct speech speech;
    speech_start(&speech);
    bool has_news = hint_for(result) || result->calls || result->stacks.count ||
                    result_status(result) > RUN_SIGNALED || result->left.over_limit;
    if (speech.stream && has_news && result->stderr_mid_line)
        fputc('\n', speech.stream);
    if (speech.stream)
        print_how_it_ended(speech.stream, result, limits);
    speech_deliver(&speech, MESSAGE_PATIENCE);
}
