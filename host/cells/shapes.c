#include "host/cells/shapes.h"

#include "host/cells/frames.h"

#include <cJSON.h>
#include <string.h>

enum { ANY = 0xff, BOOLEAN = cJSON_True | cJSON_False, REQUIRED = 0x100 };

static const struct member {
    enum frame_kind kind;
    const char *name;
    int types;
} members[] = {
    {FRAME_BEGIN, "execution_count", cJSON_Number | REQUIRED},
    {FRAME_CALL, "call", cJSON_Number | REQUIRED},
    {FRAME_CALL, "name", cJSON_String | REQUIRED},
    {FRAME_CALL, "args", cJSON_Array | REQUIRED},
    {FRAME_CALL, "kwargs", cJSON_Object | REQUIRED},
    {FRAME_END, "interrupts", cJSON_Number | REQUIRED},
    {FRAME_ERROR, "name", cJSON_String | REQUIRED},
    {FRAME_ERROR, "value", cJSON_String | REQUIRED},
    {FRAME_ERROR, "traceback", cJSON_String | REQUIRED},
    {FRAME_RESULT, "is_main_result", BOOLEAN | REQUIRED},
    {FRAME_RESULT, "text", cJSON_String},
    {FRAME_RESULT, "html", cJSON_String},
    {FRAME_RESULT, "markdown", cJSON_String},
    {FRAME_RESULT, "svg", cJSON_String},
    {FRAME_RESULT, "png", cJSON_String},
    {FRAME_RESULT, "jpeg", cJSON_String},
    {FRAME_RESULT, "pdf", cJSON_String},
    {FRAME_RESULT, "latex", cJSON_String},
    {FRAME_RESULT, "javascript", cJSON_String},
    {FRAME_RESULT, "json", ANY},
    {FRAME_RESULT, "extra", cJSON_Object},
};

/* cJSON spends a hundred bytes on each value, and a guest needs two to write one. Other parsers recurse. */
enum { MAX_VALUES = 1 << 20, MAX_DEPTH = 128 };

/* Gives the place of the closing quote, or the size. */
static size_t skip_string(const char *text, size_t size, size_t at)
{
    for (at++; at < size && text[at] != '"'; at++)
        at += text[at] == '\\';
    return MIN(at, size);
}

static size_t count_values(const char *text, size_t size)
{
    size_t values = 0;
    for (size_t i = 0; i < size; i++) {
        values += text[i] == '[' || text[i] == '{' || text[i] == ',';
        if (text[i] == '"')
            i = skip_string(text, size, i);
    }
    return values;
}

static bool is_plain(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    long depth = 0;
    for (size_t i = 0; i < size && depth <= MAX_DEPTH; i++) {
        depth += (text[i] == '[' || text[i] == '{') - (text[i] == ']' || text[i] == '}');
        if (text[i] != '"')
            continue;
        size_t start = i;
        i = skip_string(text, size, i);
        /* cJSON would take a name to end at a NUL, and the caller's parser would not. */
        if (depth == 1 && i < size && text[i + 1 + strspn(text + i + 1, " ")] == ':' &&
            memchr(text + start, '\\', i - start))
            return false;
    }
    return text[0] == '{' && depth <= MAX_DEPTH;
}

/* Counting leaves no room for a member that is unknown, or is there twice. */
static bool has_members(char kind, const cJSON *object)
{
    int found = 0;
    for (const struct member *member = members; member < members + COUNT_OF(members); member++) {
        if ((char)member->kind != kind)
            continue;
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(object, member->name);
        if (value ? !(value->type & member->types & ANY) : member->types & REQUIRED)
            return false;
        found += value != NULL;
    }
    return found && found == cJSON_GetArraySize(object);
}

bool message_has_shape(char kind, const char *text, size_t size, size_t *values)
{
    *values = count_values(text, size);
    if (*values > MAX_VALUES || !is_plain(text, size))
        return false;
    cJSON *object = cJSON_ParseWithLengthOpts(text, size + 1, NULL, true);
    bool fits = object && has_members(kind, object);
    cJSON_Delete(object);
    return fits;
}
