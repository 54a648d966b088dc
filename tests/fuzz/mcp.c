/* The MCP server's input, up to where a tool would run. An input is a byte that sets the size of each piece,
 * and then the stream. The stream also stands for a guest's output. */
#include "host/mcp/memory.h"
#include "host/mcp/tools.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/text.h"

#include <string.h>

static const struct mcp_settings settings = {.max_text = 64};

static void check_tree(const cJSON *item, size_t depth, size_t *values)
{
    MUST(depth <= LINE_MAX_DEPTH && (*values)++ <= LINE_MAX_VALUES);
    for (const cJSON *child = item->child; child; child = child->next)
        check_tree(child, depth + 1, values);
}

static char *answer(const struct rpc_message *message)
{
    if (message->error)
        return rpc_error_line(message, message->error, message->cause);
    const char *name = text_member(message->params, "name");
    const cJSON *arguments = member_of(message->params, "arguments");
    const struct tool *tool = name ? tool_find(name) : NULL;
    struct reply reply = reply_create(&settings);
    if (tool && cJSON_IsObject(arguments) && tool_accepts(tool, arguments, message->stateless, &reply)) {
        struct mcp_settings limited = {.timeout = 30 * SECOND};
        reply.settings = &limited;
        nanoseconds timeout = tool_timeout(&(struct tool_use){arguments, .reply = &reply});
        MUST(timeout > 0 && timeout <= limited.timeout);
        reply.settings = &settings;
    }
    return rpc_result_line(message, reply_finish(&reply));
}

static void check_line(const struct line *line, struct input bytes)
{
    struct line whole = {0};
    MUST(line_add(&whole, (const char *)bytes.data, bytes.size) == bytes.size);
    MUST(whole.fault == line->fault && whole.size == line->size && whole.complete == line->complete);
    MUST(!memcmp(whole.outline, line->outline, sizeof whole.outline));
    MUST(line->text ? !memcmp(line->text, bytes.data, line->size) && !line->text[line->size]
                    : line->fault || !line->size);
    line_free(&whole);

    CLEANUP(rpc_free) struct rpc_message message = rpc_parse(line);
    MUST(message.error ? message.cause && !message.method : !line->fault);
    if (message.tree)
        check_tree(message.tree, 0, &(size_t){0});
    AUTO_FREE char *text = answer(&message);
    must_be_json_line(text);
    AUTO_JSON parsed = cJSON_Parse(text);
    const cJSON *id = member_of(parsed, "id");
    MUST(message.id.json[0] ? !message.tree || cJSON_Compare(id, member_of(message.tree, "id"), true)
                            : cJSON_IsNull(id));
}

static void check_excerpt(struct input stream, size_t piece)
{
    CLEANUP(excerpt_free) struct excerpt whole = excerpt_create(settings.max_text);
    excerpt_add(&whole, stream.data, stream.size);
    struct reply reply = reply_create(&settings);
    while (stream.size) {
        struct input part = input_take(&stream, piece);
        excerpt_add(&reply.output, part.data, part.size);
    }
    AUTO_FREE char *text = excerpt_text(&whole);
    AUTO_FREE char *again = excerpt_text(&reply.output);
    MUST(!strcmp(text, again) && strlen(text) < 3 * settings.max_text + 80);
    MUST(whole.total <= settings.max_text || strstr(text, "output cut"));
    AUTO_FREE char *line = rpc_result_line(&(struct rpc_message){0}, reply_finish(&reply));
    must_be_json_line(line);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    size_t piece = input_number(&input, 1) + 1;
    check_excerpt(input, piece);
    while (input.size) {
        CLEANUP(line_free) struct line line = {0};
        const uint8_t *start = input.data;
        while (input.size && !line.complete)
            input_take(&input, line_add(&line, (const char *)input.data, MIN(piece, input.size)));
        check_line(&line, (struct input){start, (size_t)(input.data - start)});
    }
    return 0;
}
