/* The commands that act on a lasting sandbox as a whole. */
#include "base/scope.h"
#include "host/cli/commands.h"
#include "host/cli/listing.h"
#include "host/cli/messages.h"

#include <stdio.h>
#include <string.h>

enum { POLICY_MAX = 1024 * 1024 };

/* Declares `operands`, or returns from the command. */
#define OPERANDS(words, switch_name, least, most)                                 \
    struct operand_list operands;                                                 \
    int early_status = take_operands(words, switch_name, least, most, &operands); \
    if (early_status >= 0)                                                        \
    return early_status

int command_remove(char *const *words)
{
    OPERANDS(words, NULL, 1, SIZE_MAX);
    glovebox_error error;
    int status = 0;
    for (size_t i = 0; i < operands.count; i++)
        status |= status_for(glovebox_sandbox_remove(operands.items[i], &error), &error);
    return status;
}

int command_pause(char *const *words)
{
    OPERANDS(words, NULL, 1, 1);
    glovebox_error error;
    return status_for(glovebox_sandbox_pause(operands.items[0], &error), &error);
}

int command_checkpoint(char *const *words)
{
    OPERANDS(words, "--rm", 2, 2);
    glovebox_error error;
    const char *name = operands.items[0], *label = operands.items[1];
    int result = operands.has_switch ? glovebox_sandbox_remove_checkpoint(name, label, &error)
                                     : glovebox_sandbox_checkpoint(name, label, &error);
    return status_for(result, &error);
}

int command_restore(char *const *words)
{
    OPERANDS(words, NULL, 2, 2);
    glovebox_error error;
    return status_for(glovebox_sandbox_restore(operands.items[0], operands.items[1], &error), &error);
}

int command_fork(char *const *words)
{
    OPERANDS(words, NULL, 2, 2);
    glovebox_error error;
    return status_for(
        glovebox_sandbox_fork(operands.items[0], operands.items[1], GLOVEBOX_UNOWNED, NULL, &error), &error);
}

/* NULL after a message. */
static char *read_policy(const char *path)
{
    AUTO_FREE char *text = calloc(POLICY_MAX + 2, 1);
    FILE *file = !text ? NULL : strcmp(path, "-") ? fopen(path, "re") : stdin;
    size_t size = file ? fread(text, 1, POLICY_MAX + 1, file) : 0;
    int error = !file || ferror(file) ? errno : size > POLICY_MAX ? EFBIG : 0;
    if (file)
        fclose(file);
    if (error || !text)
        say("cannot read %s: %s", path, strerror(error));
    else if (strlen(text) != size)
        say("%s is not JSON: it holds a NUL", path);
    else
        return TAKE(text);
    return NULL;
}

int command_policy(char *const *words)
{
    OPERANDS(words, NULL, 1, 2);
    glovebox_error error;
    const char *name = operands.items[0], *path = operands.items[1];
    AUTO_FREE char *json = path ? read_policy(path) : NULL;
    if (path)
        return json ? status_for(glovebox_sandbox_set_policy(name, json, &error), &error) : STATUS_FAILED;
    if (glovebox_sandbox_policy(name, &json, &error) < 0)
        return status_for(error.code, &error);
    puts(trim(json));
    return finish_output(0);
}

int command_verify(char *const *words)
{
    OPERANDS(words, NULL, 1, 1);
    glovebox_error error;
    AUTO_FREE char *json = NULL;
    int result = glovebox_sandbox_verify(operands.items[0], &json, &error);
    int status = json ? print_lines(json) : 0;
    return status | status_for(result, &error);
}

static int show(int result, const glovebox_error *error, char *json, bool as_json,
                const struct column *columns)
{
    AUTO_FREE char *owned = json;
    if (result < 0)
        return status_for(result, error);
    if (!as_json)
        return print_table(owned, columns);
    fputs(owned, stdout);
    return finish_output(0);
}

int command_list(char *const *words)
{
    static const struct column columns[] = {
        {"NAME", "name", CELL_TEXT},           {"STATE", "state", CELL_TEXT},
        {"TEMPLATE", "template", CELL_TEXT},   {"MEMORY", "memory_bytes", CELL_SIZE},
        {"STORED", "stored_bytes", CELL_SIZE}, {"CREATED", "created", CELL_DATE},
        {"EXPIRES", "expires", CELL_DATE},     {0}};
    OPERANDS(words, "--json", 0, 0);
    glovebox_error error;
    char *json;
    int result = glovebox_sandbox_list(&json, &error);
    return show(result, &error, json, operands.has_switch, columns);
}

int command_checkpoints(char *const *words)
{
    static const struct column columns[] = {
        {"LABEL", "label", CELL_TEXT}, {"SIZE", "bytes", CELL_SIZE}, {"SAVED", "saved", CELL_DATE}, {0}};
    OPERANDS(words, "--json", 1, 1);
    glovebox_error error;
    char *json;
    int result = glovebox_sandbox_checkpoints(operands.items[0], &json, &error);
    return show(result, &error, json, operands.has_switch, columns);
}
