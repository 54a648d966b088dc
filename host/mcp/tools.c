#include "host/mcp/tools.h"

#include "host/text/json.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

#define LARGEST_NUMBER 1e15
#define ABOUT_PATHS "A path in the sandbox. A relative one starts at /home/user."
#define ABOUT_TIMEOUT "Seconds after which to stop it."

static const struct tool tools[] = {
    {"run_python",
     "Run Python in an isolated Linux sandbox, as a notebook cell. Variables, imports and files last from "
     "call to call. "
     "Gives what was printed, the value of the final expression, any traceback, and open matplotlib figures "
     "as images. "
     "Long output is cut to its start and end. The network is closed, but for hosts that the operator "
     "allows.",
     tool_run_python,
     .parameters = {{"code", "The source. Top-level await, !command and %pip work; input() does not.",
                     PARAMETER_TEXT, true},
                    {"timeout", ABOUT_TIMEOUT, PARAMETER_SECONDS}}},
    {"run_command",
     "Run a command with bash in the sandbox, which has the same files as run_python. Each call is a new "
     "shell with empty "
     "standard input. Gives standard output and error together, and the exit status unless it is 0. Long "
     "output is cut to "
     "its start and end.",
     tool_run_command,
     .parameters = {{"command", "A command line, or a script of several lines.", PARAMETER_TEXT, true},
                    {"timeout", ABOUT_TIMEOUT, PARAMETER_SECONDS}}},
    {"read_file",
     "Read a file in the sandbox. A PNG or JPEG comes as an image. A long file comes in parts, each with the "
     "offset of the "
     "next. To analyse a large file, use run_python instead.",
     tool_read_file, .read_only = true,
     .parameters = {{"path", ABOUT_PATHS, PARAMETER_TEXT, true},
                    {"offset", "The byte to start at; by default 0.", PARAMETER_COUNT},
                    {"encoding", "base64 gives the exact bytes of any file; by default utf-8.",
                     PARAMETER_ENCODING}}},
    {"write_file", "Make or replace a file in the sandbox, and make any missing folders above it.",
     tool_write_file,
     .parameters = {{"path", ABOUT_PATHS, PARAMETER_TEXT, true},
                    {"content", "All that the file is to hold.", PARAMETER_TEXT, true},
                    {"encoding", "base64 for binary content; by default utf-8.", PARAMETER_ENCODING}}},
    {"list_files",
     "List a folder in the sandbox, sorted by name: files with their sizes in bytes, folders with a final /, "
     "and links with "
     "their targets.",
     tool_list_files, .read_only = true,
     .parameters = {{"path", "The folder; by default /home/user, where a relative path starts.",
                     PARAMETER_TEXT},
                    {"depth", "How many levels to list; by default 1.", PARAMETER_COUNT}}},
    {"reset", "Discard the sandbox's variables, processes and files, to start afresh. This cannot be undone.",
     tool_reset, .needs_no_sandbox = true,
     .parameters = {{"keep_files", "If true, only restart Python, and keep the sandbox with its files.",
                     PARAMETER_SWITCH}}},
};

static const struct {
    const char *type, *phrase;
} kinds[] = {
    [PARAMETER_TEXT] = {"string", "a string"},
    [PARAMETER_SWITCH] = {"boolean", "true or false"},
    [PARAMETER_COUNT] = {"integer", "a whole number from 0 to 10^15"},
    [PARAMETER_SECONDS] = {"number", "a number of seconds above 0"},
    [PARAMETER_ENCODING] = {"string", "\"utf-8\" or \"base64\""},
};

static const char *const encodings[] = {"utf-8", "base64"};

const struct tool *tool_find(const char *name)
{
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++)
        if (!strcmp(name, tool->name))
            return tool;
    return NULL;
}

struct parameter_list {
    struct tool_parameter items[COUNT_OF(tools[0].parameters)];
    size_t count;
};

/* Without a connection, a call names its sandbox. */
static struct parameter_list parameters_of(const struct tool *tool, bool stateless)
{
    struct parameter_list list = {0};
    for (; tool->parameters[list.count].name; list.count++)
        list.items[list.count] = tool->parameters[list.count];
    const char *about =
        tool->needs_no_sandbox
            ? "The handle of the sandbox. It is no longer valid afterwards, unless keep_files is true."
            : "The handle that an earlier result gave. Always pass it, to keep variables and files. Without "
              "it, the call "
              "gets a new, empty sandbox.";
    if (stateless)
        list.items[list.count++] =
            (struct tool_parameter){"sandbox", about, PARAMETER_TEXT, tool->needs_no_sandbox};
    return list;
}

static void describe_parameter(cJSON *property, const struct tool_parameter *parameter, nanoseconds timeout)
{
    char text[256];
    bool limited = parameter->kind == PARAMETER_SECONDS && timeout != NEVER;
    snprintf(text, sizeof text, "%s The default, and the most, is %g.", parameter->description,
             (double)timeout / SECOND);
    cJSON_AddStringToObject(property, "type", kinds[parameter->kind].type);
    cJSON_AddStringToObject(property, "description", limited ? text : parameter->description);
    if (parameter->kind == PARAMETER_ENCODING)
        cJSON_AddItemToObject(property, "enum", cJSON_CreateStringArray(encodings, COUNT_OF(encodings)));
}

cJSON *tools_describe(const struct mcp_settings *settings, bool stateless)
{
    cJSON *array = cJSON_CreateArray();
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++) {
        cJSON *item = json_append_object(array);
        cJSON_AddStringToObject(item, "name", tool->name);
        cJSON_AddStringToObject(item, "description", tool->description);
        cJSON_AddBoolToObject(cJSON_AddObjectToObject(item, "annotations"), "readOnlyHint", tool->read_only);
        cJSON *schema = cJSON_AddObjectToObject(item, "inputSchema");
        cJSON_AddStringToObject(schema, "type", "object");
        cJSON_AddFalseToObject(schema, "additionalProperties");
        cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
        cJSON *required = cJSON_AddArrayToObject(schema, "required");
        struct parameter_list list = parameters_of(tool, stateless);
        for (const struct tool_parameter *each = list.items; each < list.items + list.count; each++) {
            describe_parameter(cJSON_AddObjectToObject(properties, each->name), each, settings->timeout);
            if (each->required)
                cJSON_AddItemToArray(required, cJSON_CreateString(each->name));
        }
    }
    return array;
}

static bool is_of_kind(const cJSON *value, enum parameter_kind kind)
{
    double number = cJSON_GetNumberValue(value);
    const char *text = cJSON_GetStringValue(value);
    switch (kind) {
    case PARAMETER_TEXT:
        return text;
    case PARAMETER_SWITCH:
        return cJSON_IsBool(value);
    case PARAMETER_COUNT:
        return number >= 0 && number <= LARGEST_NUMBER && number == (double)(uint64_t)number;
    case PARAMETER_SECONDS:
        return number > 0;
    case PARAMETER_ENCODING:
        return text && (!strcmp(text, encodings[0]) || !strcmp(text, encodings[1]));
    }
    return false;
}

bool tool_accepts(const struct tool *tool, const cJSON *arguments, bool stateless, struct reply *reply)
{
    struct parameter_list list = parameters_of(tool, stateless);
    const struct tool_parameter *end = list.items + list.count;
    for (const cJSON *given = arguments ? arguments->child : NULL; given && !reply->failed;
         given = given->next) {
        const struct tool_parameter *match = list.items;
        while (match < end && strcmp(match->name, given->string) != 0)
            match++;
        if (match == end)
            REPLY_FAIL(reply, "%s has no argument named '%.100s'", tool->name, given->string);
    }
    for (const struct tool_parameter *each = list.items; each < end; each++) {
        /* Models often write null for an argument that they mean to leave out. */
        const cJSON *value = member_of(arguments, each->name);
        if ((each->required || (value && !cJSON_IsNull(value))) && !is_of_kind(value, each->kind))
            REPLY_FAIL(reply, "%s needs '%s' to be %s", tool->name, each->name, kinds[each->kind].phrase);
    }
    return !reply->failed;
}

nanoseconds tool_timeout(const struct tool_use *use)
{
    nanoseconds most = use->reply->settings->timeout;
    const cJSON *asked = member_of(use->arguments, "timeout");
    if (!cJSON_IsNumber(asked))
        return most;
    double wanted = asked->valuedouble * SECOND;
    if (wanted < (double)most)
        return MIN(MAX((nanoseconds)(wanted / MILLISECOND), 1) * MILLISECOND, most);
    if (wanted > (double)most && most != NEVER)
        reply_note(use->reply, "the timeout was lowered to the operator's limit of %s",
                   format_time(most).text);
    return most;
}
