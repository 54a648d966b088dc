/* Refuses the JSON that cJSON would cut short, recurse on or spend much memory on. */
#include "base/utf8.h"
#include "host/server/exchange.h"

#include <ctype.h>
#include <string.h>

enum { DEPTH_MAX = 32, VALUES_MAX = 10000 };

/* cJSON takes a \u with anything else after it for a NUL. */
static bool has_four_digits(const char *text, size_t size)
{
    for (size_t i = 0; i < 4; i++)
        if (i >= size || !isxdigit((unsigned char)text[i]))
            return false;
    return true;
}

static const char *find_fault(const char *text, size_t size)
{
    size_t depth = 0, values = 0;
    bool quoted = false, escaped = false;
    for (size_t at = 0, length; at < size; at += length) {
        uint32_t point;
        length = utf8_decode(text + at, size - at, &point);
        if (!length)
            return "is not UTF-8";
        if (!point || (escaped && size - at >= 5 && !memcmp(text + at, "u0000", 5)))
            return "holds a NUL";
        if (escaped && point == 'u' && !has_four_digits(text + at + 1, size - at - 1))
            return "is not valid JSON";
        if (escaped)
            escaped = false;
        else if (point == '"')
            quoted = !quoted;
        else if (quoted)
            escaped = point == '\\';
        else if ((point == '[' || point == '{') && ++depth > DEPTH_MAX)
            return "is nested more than 32 deep";
        else if ((point == ']' || point == '}') && depth)
            depth--;
        if (!quoted && (point == ',' || point == '[' || point == '{') && ++values > VALUES_MAX)
            return "has more than 10000 values";
    }
    return NULL;
}

cJSON *parse_json_object(const char *text, size_t size, const char **reason)
{
    *reason = find_fault(text, size);
    if (*reason)
        return NULL;
    const char *end = text;
    cJSON *json = cJSON_ParseWithLengthOpts(text, size, &end, false);
    while (json && end < text + size && strchr(" \t\r\n", *end))
        end++;
    if (!json || end != text + size)
        *reason = "is not valid JSON";
    else if (!cJSON_IsObject(json))
        *reason = "is not a JSON object";
    else
        return json;
    cJSON_Delete(json);
    return NULL;
}
