#include "host/server/guest/framing/guest_json.h"

#include "base/utf8.h"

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
