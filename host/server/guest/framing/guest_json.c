#include "host/server/guest/framing/guest_json.h"

#include "base/utf8.h"

#include <ctype.h>
#include <string.h>

enum { REPLACEMENT = 0xfffd };

static char *put_unit(char *out, uint32_t unit)
{
    out = stpcpy(out, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *out++ = "0123456789abcdef"[unit >> shift & 15];
    return out;
}

static char *put_point(char *out, uint32_t point)
{
    if (point > 0xffff)
        return put_unit(put_unit(out, 0xd800 + ((point - 0x10000) >> 10)), 0xdc00 + (point & 0x3ff));
    if (point == '\n')
        return stpcpy(out, "\\n");
    if (point < ' ' || point > '~')
        return put_unit(out, point);
    if (point == '"' || point == '\\')
        *out++ = '\\';
    *out++ = (char)point;
    return out;
}

/* Whether the held bytes are the start of a character, and no more. */
static bool awaits_more(const struct text_stream *stream)
{
    uint8_t first = (uint8_t)stream->held[0], last = (uint8_t)stream->held[stream->held_size - 1];
    size_t length = first < 0xc0 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    return stream->held_size < length && (stream->held_size == 1 || (last & 0xc0) == 0x80);
}

static char *release(struct text_stream *stream, bool all, char *out)
{
    while (stream->held_size && (all || !awaits_more(stream))) {
        uint32_t point;
        size_t length = utf8_decode(stream->held, stream->held_size, &point);
        out = put_point(out, length ? point : REPLACEMENT);
        stream->held_size -= MAX(length, 1);
        memmove(stream->held, stream->held + MAX(length, 1), stream->held_size);
    }
    return out;
}

size_t text_stream_quote(struct text_stream *stream, const char *data, size_t size, char *out)
{
    char *end = release(stream, !size, out);
    for (size_t i = 0; i < size; i++) {
        if (!stream->held_size && (uint8_t)data[i] < 0x80) {
            end = put_point(end, (uint8_t)data[i]);
        } else {
            stream->held[stream->held_size++] = data[i];
            end = release(stream, false, end);
        }
    }
    *end = '\0';
    return (size_t)(end - out);
}

/* These give what follows, or NULL if it is malformed. */
static const char *skip_digits(const char *at)
{
    return isdigit((uint8_t)*at) ? at + strspn(at, "0123456789") : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at == 'e' || *at == 'E'))
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at && !isdigit((uint8_t)*at) ? at : NULL;
}

static const char *skip_string(const char *at)
{
    for (at++; *(at += strcspn(at, "\"\\")) == '\\' && at[1]; at += 2)
        for (size_t i = 2; at[1] == 'u' && i < 6; i++)
            if (!isxdigit((uint8_t)at[i]))
                return NULL;
    return *at == '"' ? at + 1 : NULL;
}

bool json_is_strict(const char *text)
{
    while (text && *(text += strcspn(text, "\"-0123456789")))
        text = *text == '"' ? skip_string(text) : skip_number(text);
    return text != NULL;
}
