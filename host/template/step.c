#include "host/template/step.h"

#include "host/library/glovebox.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TAIL_BYTES = 8 * 1024 };

struct tail {
    size_t size;
    char text[TAIL_BYTES + 1];
};

void progress_say(const struct template_progress *progress, const char *format, ...)
{
    if (!progress)
        return;
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    progress->say(progress->context, line);
}

static void tail_add(struct tail *tail, const char *data, size_t size)
{
    size_t added = MIN(size, TAIL_BYTES), kept = MIN(tail->size, TAIL_BYTES - added);
    memmove(tail->text, tail->text + tail->size - kept, kept);
    for (size_t i = 0; i < added; i++)
        tail->text[kept + i] = data[size - added + i] ? data[size - added + i] : ' ';
    tail->size = kept + added;
    tail->text[tail->size] = '\0';
}

/* Gives the last line that is not blank. */
static const char *show(struct tail *tail, const struct template_progress *progress)
{
    const char *last = "";
    for (char *rest = tail->text, *line; (line = strsep(&rest, "\n"));) {
        last = line[strspn(line, " \t\r")] ? line : last;
        if (line[0] || rest)
            progress_say(progress, "| %s", line);
    }
    return last;
}

static void release_options(glovebox_options **options)
{
    glovebox_options_free(*options);
}

static void release_command(glovebox_command **command)
{
    glovebox_command_free(*command);
}

static int start(const struct step *step, glovebox_command **command, struct problem *problem)
{
    CLEANUP(release_options) glovebox_options *options = glovebox_options_new();
    if (!options)
        return OUT_OF_MEMORY(problem);
    glovebox_error error;
    int result = 0;
    for (size_t i = 0, used; i < step->options->count && result >= 0; i++)
        result =
            glovebox_options_parse(options, (const char *[]){step->options->items[i], NULL}, &used, &error);
    if (result < 0 || glovebox_command_start(options, GLOVEBOX_PROGRAM, step->arguments, command, &error) < 0)
        return PROBLEM(problem, "cannot %s: %s", step->purpose, error.message);
    glovebox_command_close_input(*command);
    return 0;
}

int step_run(const struct step *step, struct problem *problem)
{
    CLEANUP(release_command) glovebox_command *command = NULL;
    TRY(start(step, &command, problem));
    struct tail tail = {0};
    int event;
    do {
        const void *data;
        size_t size;
        event = glovebox_command_next(command, -1, &data, &size);
        if (event == GLOVEBOX_STDOUT || event == GLOVEBOX_STDERR)
            tail_add(&tail, data, size);
    } while (event >= 0 && event != GLOVEBOX_ENDED && event != GLOVEBOX_DETACHED);

    int status = glovebox_command_exit_status(command);
    if (!status)
        return 0;
    const char *cause = show(&tail, step->progress), *message = glovebox_command_message(command);
    if (message && message[0])
        cause = message + (starts_with(message, "glovebox: ") ? strlen("glovebox: ") : 0);
    return PROBLEM(problem, "cannot %s (status %d)%s%.*s", step->purpose, status, cause[0] ? ": " : "",
                   (int)strcspn(cause, "\n"), cause);
}
