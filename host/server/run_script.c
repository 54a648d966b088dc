/* The command of a plain run. */
#include "base/scope.h"
#include "host/server/fields.h"
#include "host/server/run.h"
#include "host/text/escape.h"

#include <stdio.h>
#include <string.h>

struct capture {
    FILE *stream;
    char *bytes;
    size_t size;
};

static void capture_close(struct capture *capture)
{
    if (capture->stream)
        fclose(capture->stream);
    free(capture->bytes);
}

static void release_command(glovebox_command **command)
{
    glovebox_command_free(*command);
}

/* Output that is not text has its faults replaced, and is given exactly under `exact_key` too. */
static bool add_output(cJSON *reply, const char *key, const char *exact_key, struct capture *output)
{
    AUTO_FREE char *text =
        fflush(output->stream) ? NULL : malloc(output->size * strlen(REPLACEMENT_CHARACTER) + 1);
    if (!text)
        return false;
    bool exact = copy_as_text(text, output->bytes, output->size) == text + output->size;
    return cJSON_AddStringToObject(reply, key, text) &&
           (exact || json_add_base64(reply, exact_key, output->bytes, output->size));
}

static int start(struct run *run, glovebox_command **command)
{
    const cJSON *arguments = member_of(run->body, "args");
    AUTO_FREE const char **words = calloc((size_t)cJSON_GetArraySize(arguments) + 2, sizeof *words);
    AUTO_OPTIONS options = glovebox_options_new();
    if (!words || !options)
        return exchange_reply_json(run->exchange, 500, NULL);
    size_t count = 0;
    words[count++] = RUN_SCRIPT;
    for (const cJSON *item = arguments ? arguments->child : NULL; item; item = item->next)
        words[count++] = item->valuestring;
    glovebox_error error;
    if (glovebox_options_set(options, "sandbox", run->name, &error) < 0 ||
        glovebox_options_set(options, "cwd", "/home/user", &error) < 0 ||
        glovebox_command_start(options, GLOVEBOX_PYTHON, words, command, &error) < 0)
        return exchange_fail_with(run->exchange, &error);
    return 0;
}

static int follow(struct run *run, glovebox_command *command, FILE *output, FILE *errors)
{
    const char *input = text_of(run->body, "stdin");
    size_t left = strlen(input);
    for (int event = GLOVEBOX_WRITABLE; event != GLOVEBOX_ENDED;) {
        if (event == GLOVEBOX_WRITABLE && input) {
            size_t taken = left ? glovebox_command_write(command, input, left) : 0;
            left -= taken;
            input = left ? input + taken : NULL;
            if (!left)
                glovebox_command_close_input(command);
        }
        if (exchange_wait(run->exchange, glovebox_command_fd(command), event == GLOVEBOX_NOTHING ? -1 : 0) >=
            WAIT_HUNG_UP)
            return -1;
        const void *data;
        size_t size;
        event = glovebox_command_next(command, 0, &data, &size);
        if (event == GLOVEBOX_STDOUT || event == GLOVEBOX_STDERR)
            fwrite(data, 1, size, event == GLOVEBOX_STDOUT ? output : errors);
        else if (event == GLOVEBOX_DETACHED || event < 0)
            return exchange_fail(run->exchange, 500, "the run's sandbox was taken from under it");
    }
    return 0;
}

int run_script(struct run *run)
{
    CLEANUP(release_command) glovebox_command *command = NULL;
    CLEANUP(capture_close) struct capture output = {0};
    CLEANUP(capture_close) struct capture errors = {0};
    output.stream = open_memstream(&output.bytes, &output.size);
    errors.stream = open_memstream(&errors.bytes, &errors.size);
    if (!output.stream || !errors.stream)
        return exchange_reply_json(run->exchange, 500, NULL);
    TRY(start(run, &command));
    TRY(follow(run, command, output.stream, errors.stream));
    AUTO_JSON report = cJSON_Parse(glovebox_command_report(command));
    cJSON *reply = run->reply;
    bool whole = json_add_text(reply, "status", text_of(report, "status")) &&
                 json_add_count(reply, "exit_code", (uint64_t)glovebox_command_exit_status(command)) &&
                 add_output(reply, "stdout", "stdout_base64", &output) &&
                 add_output(reply, "stderr", "stderr_base64", &errors) &&
                 json_add_text(reply, "message", glovebox_command_message(command)) &&
                 add_copy(reply, "report", report);
    return whole ? 0 : exchange_reply_json(run->exchange, 500, NULL);
}
