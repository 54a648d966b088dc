/* The tools that run code, and the one that starts afresh. */
#include "host/mcp/memory.h"
#include "host/mcp/tools.h"
#include "host/text/base64.h"
#include "host/text/units.h"

#include <string.h>

/* cJSON would end a string at U+0000, so that becomes U+FFFD, as it does in what is printed. */
static cJSON *parse_event(const char *json)
{
    AUTO_FREE char *copy = must_have(strdup(json));
    for (char *escape = copy; (escape = strchr(escape, '\\')) && escape[1]; escape += 2)
        if (starts_with(escape, "\\u0000"))
            memcpy(escape + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    return cJSON_Parse(copy);
}

/* The image is decoded and encoded again, so a forged one cannot make a client refuse the whole result. */
static void show_result(struct reply *reply, const cJSON *result)
{
    const char *image = text_member(result, "png") ?: text_member(result, "jpeg");
    const char *text = text_member(result, "markdown") ?: text_member(result, "text");
    if (image) {
        AUTO_FREE void *bytes = must_allocate(strlen(image));
        long size = base64_decode(image, strlen(image), bytes);
        reply_add_image(reply, bytes, (size_t)MAX(size, 0));
    } else if (text) {
        excerpt_add_line(&reply->output, text);
        excerpt_add_line(&reply->output, "");
    }
}

/* The library's own errors have no traceback, and the ending repeats their values. */
static void show_error(struct reply *reply, const cJSON *error)
{
    const char *traceback = text_member(error, "traceback");
    excerpt_add_line(&reply->output, traceback && *traceback ? traceback : text_member(error, "name") ?: "");
}

static void show_ending(const struct tool_use *use, const cJSON *ending)
{
    const char *status = text_member(ending, "status"), *message = text_member(ending, "message");
    const char *loss = text_member(ending, "earlier_loss");
    const cJSON *notices = member_of(ending, "notices");
    for (const cJSON *notice = notices ? notices->child : NULL; notice; notice = notice->next)
        reply_note(use->reply, "%s", notice->valuestring);
    if (cJSON_IsTrue(member_of(ending, "fresh")) && use->workspace->has_variables)
        reply_note(use->reply, "this ran in a new Python, and earlier variables are lost%s%s",
                   loss ? ": " : "", loss ? loss : "");
    if (message && *message)
        reply_note(use->reply, "%s", message);
    use->reply->failed |= !status || strcmp(status, "ok") != 0;
    /* Nobody reads the result of a cancelled call, so the next one must tell of a loss. */
    if (!*use->cancelled)
        use->workspace->has_variables = !cJSON_IsTrue(member_of(ending, "variables_lost"));
}

/* The server offers no functions, so the call is forged. Without an answer the cell might wait for one. */
static void refuse_call(glovebox_context *context, const cJSON *call)
{
    char answer[160];
    snprintf(answer, sizeof answer,
             "{\"answer\":%d,\"error\":{\"name\":\"NameError\",\"value\":\"there are no host functions\"}}",
             member_of(call, "call") ? member_of(call, "call")->valueint : 0);
    glovebox_context_answer(context, answer, NULL);
}

void tool_run_python(const struct tool_use *use)
{
    glovebox_context *context = use->workspace->context;
    const char *code = text_member(use->arguments, "code");
    nanoseconds timeout = tool_timeout(use);
    glovebox_cell cell = {code, strlen(code),
                          .timeout = timeout == NEVER ? GLOVEBOX_NO_LIMIT : (double)timeout / SECOND};
    glovebox_error error;
    if (glovebox_context_run(context, &cell, &error) < 0) {
        REPLY_FAIL(use->reply, "%s", error.message);
        return;
    }
    for (int event = GLOVEBOX_CELL_NOTHING; event != GLOVEBOX_CELL_ENDED;) {
        if (*use->cancelled)
            glovebox_context_interrupt(context);
        const void *data;
        size_t size;
        event = glovebox_context_next(context, TOOL_PATIENCE_MS, &data, &size);
        AUTO_JSON object = event >= GLOVEBOX_CELL_RESULT ? parse_event(data) : NULL;
        if (event == GLOVEBOX_CELL_STDOUT || event == GLOVEBOX_CELL_STDERR)
            excerpt_add(&use->reply->output, data, size);
        else if (event == GLOVEBOX_CELL_ENDED)
            show_ending(use, object);
        else if (event != GLOVEBOX_CELL_NOTHING && !object)
            excerpt_add_line(&use->reply->output, "[a value that is not valid text was left out]\n");
        else if (event == GLOVEBOX_CELL_RESULT)
            show_result(use->reply, object);
        else if (event == GLOVEBOX_CELL_ERROR)
            show_error(use->reply, object);
        else if (event == GLOVEBOX_CELL_CALL)
            refuse_call(context, object);
    }
}

static int start_command(const struct tool_use *use, nanoseconds timeout, glovebox_command **command,
                         glovebox_error *error)
{
    const char *arguments[] = {"/bin/bash", "-c", "--", text_member(use->arguments, "command"), NULL};
    glovebox_options *options = must_have(glovebox_options_new());
    int result = glovebox_options_set(options, "sandbox", use->workspace->name, error)
        ?: glovebox_options_set(options, "timeout", format_time(timeout).text, error)
        ?: glovebox_command_start(options, GLOVEBOX_PROGRAM, arguments, command, error);
    glovebox_options_free(options);
    return result;
}

static void show_exit(struct reply *reply, const glovebox_command *command, nanoseconds timeout)
{
    static const char flag[] = "--timeout";
    for (const char *line = glovebox_command_message(command); *line;) {
        line += starts_with(line, "glovebox: ") ? strlen("glovebox: ") : 0;
        int length = (int)strcspn(line, "\n");
        /* A time that the model chose is the model's to raise. */
        const char *advice =
            timeout < reply->settings->timeout ? memmem(line, (size_t)length, flag, strlen(flag)) : NULL;
        const char *rest = advice ? advice + strlen(flag) : line + length;
        reply_note(reply, "%.*s%s%.*s", advice ? (int)(advice - line) : length, line,
                   advice ? "the argument 'timeout'" : "", (int)(line + length - rest), rest);
        line += length + (line[length] == '\n');
    }
    if (glovebox_command_exit_status(command))
        REPLY_FAIL(reply, "exit status %d", glovebox_command_exit_status(command));
}

void tool_run_command(const struct tool_use *use)
{
    glovebox_command *command = NULL;
    glovebox_error error;
    nanoseconds timeout = tool_timeout(use);
    if (start_command(use, timeout, &command, &error) < 0) {
        REPLY_FAIL(use->reply, "%s", error.message);
        return;
    }
    glovebox_command_close_input(command);
    int event = GLOVEBOX_NOTHING;
    while (event < GLOVEBOX_ENDED && !*use->cancelled) {
        const void *data;
        size_t size;
        event = glovebox_command_next(command, TOOL_PATIENCE_MS, &data, &size);
        if (event == GLOVEBOX_STDOUT || event == GLOVEBOX_STDERR)
            excerpt_add(&use->reply->output, data, size);
    }
    if (event == GLOVEBOX_ENDED)
        show_exit(use->reply, command, timeout);
    else
        REPLY_FAIL(use->reply, "the sandbox was paused, or the command taken over, before it had ended");
    glovebox_command_free(command);
}

void tool_reset(const struct tool_use *use)
{
    struct workspace *workspace = use->workspace;
    if (!cJSON_IsTrue(member_of(use->arguments, "keep_files"))) {
        if (workspace_clear(workspace, use->reply))
            reply_note(use->reply, "the sandbox's variables, processes and files are gone");
        return;
    }
    glovebox_error error;
    int result = workspace->context ? glovebox_context_end(workspace->name, NULL, &error) : 0;
    if (result < 0 && result != GLOVEBOX_NOT_FOUND) {
        REPLY_FAIL(use->reply, "%s", error.message);
        return;
    }
    if (workspace->context)
        glovebox_context_release(workspace->context);
    workspace->has_variables = false;
    reply_note(use->reply, "Python's variables are gone, and the files are kept");
}
