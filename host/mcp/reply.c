#include "host/mcp/reply.h"

#include "host/mcp/memory.h"
#include "host/text/base64.h"
#include "host/text/escape.h"
#include "host/text/json.h"
#include "host/text/units.h"

#include <stdarg.h>
#include <string.h>

enum { MOST_IMAGES = 8, NOTE_BYTES = 1024, NOTES_BYTES = 8192 };

struct reply reply_create(const struct mcp_settings *settings)
{
    return (struct reply){settings, excerpt_create(settings->max_text), .images = cJSON_CreateArray()};
}

void reply_note(struct reply *reply, const char *format, ...)
{
    char text[NOTE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    AUTO_FREE char *escaped = must_have(escape_text(text, ESCAPE_FOR_TERMINAL));
    if (strings_add(&reply->notes, "glovebox: %s", escaped) < 0)
        must_have(NULL);
}

const char *image_type(const void *bytes, size_t size)
{
    static const struct {
        const char *start, *type;
    } kinds[] = {{"\x89PNG\r\n\x1a\n", "image/png"}, {"\xff\xd8\xff", "image/jpeg"}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (size > strlen(kinds[i].start) && !memcmp(bytes, kinds[i].start, strlen(kinds[i].start)))
            return kinds[i].type;
    return NULL;
}

void reply_add_image(struct reply *reply, const void *bytes, size_t size)
{
    const char *type = image_type(bytes, size);
    if (!type || cJSON_GetArraySize(reply->images) == MOST_IMAGES ||
        size > reply->settings->max_images - reply->image_bytes) {
        reply->images_left_out++;
        return;
    }
    reply->image_bytes += size;
    AUTO_FREE char *data = must_allocate(BASE64_LENGTH(size) + 1);
    base64_encode(bytes, size, data);
    cJSON *block = json_append_object(reply->images);
    cJSON_AddStringToObject(block, "type", "image");
    cJSON_AddStringToObject(block, "data", data);
    cJSON_AddStringToObject(block, "mimeType", type);
}

static void add_text(cJSON *content, const struct excerpt *excerpt)
{
    if (!excerpt->total)
        return;
    AUTO_FREE char *text = excerpt_text(excerpt);
    cJSON *block = json_append_object(content);
    cJSON_AddStringToObject(block, "type", "text");
    cJSON_AddStringToObject(block, "text", text);
}

cJSON *reply_finish(struct reply *reply)
{
    if (reply->output.total > 2 * reply->output.half)
        reply_note(reply, "the output was cut to its start and end; print less, or write it to a file and "
                          "read that in parts");
    if (reply->images_left_out)
        reply_note(reply, "images left out: %lu; a result holds up to %d, in PNG or JPEG, of %s together",
                   reply->images_left_out, MOST_IMAGES, format_size(reply->settings->max_images).text);
    if (!reply->output.total && !reply->images->child && !reply->notes.count)
        reply_note(reply, "done, with no output");

    cJSON *result = cJSON_CreateObject(), *content = cJSON_AddArrayToObject(result, "content");
    add_text(content, &reply->output);
    while (reply->images->child)
        cJSON_AddItemToArray(content, cJSON_DetachItemFromArray(reply->images, 0));
    CLEANUP(excerpt_free) struct excerpt notes = excerpt_create(NOTES_BYTES);
    for (size_t i = 0; i < reply->notes.count; i++)
        excerpt_add_line(&notes, reply->notes.items[i]);
    add_text(content, &notes);
    cJSON_AddBoolToObject(result, "isError", reply->failed);

    excerpt_free(&reply->output);
    cJSON_Delete(TAKE(reply->images));
    strings_free(&reply->notes);
    return result;
}
