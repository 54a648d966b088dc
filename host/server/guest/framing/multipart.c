#include "host/server/guest/framing/multipart.h"

#include <stdio.h>
#include <string.h>

static bool stop(struct multipart *reader, const char *fault)
{
    reader->phase = MULTIPART_STOPPED;
    reader->fault = fault;
    return false;
}

/* Finds `; name=value` or `; name="value"` in a header's value. A backslash is itself, as browsers send it.
 */
static const char *find_parameter(const char *header, const char *name, size_t *size)
{
    for (const char *at = strchr(header, ';'); at; at = strchr(at, ';')) {
        at += 1 + strspn(at + 1, " \t");
        size_t length = strcspn(at, "=;");
        bool wanted = length == strlen(name) && !strncasecmp(at, name, length);
        at += length;
        if (*at != '=')
            continue;
        bool quoted = *++at == '"';
        const char *value = at + quoted;
        *size = strcspn(value, quoted ? "\"" : "; \t");
        at = value + *size;
        if (quoted && !*at)
            return NULL;
        if (wanted)
            return value;
    }
    return NULL;
}

bool multipart_start(struct multipart *reader, const char *content_type, const struct multipart_sink *sink,
                     void *state)
{
    /* The first delimiter needs no line before it. */
    *reader = (struct multipart){.sink = sink, .state = state, .matched = strlen("\r\n")};
    size_t size;
    const char *boundary = find_parameter(content_type, "boundary", &size);
    if (!boundary || !size || size > MULTIPART_BOUNDARY_MAX || strcspn(boundary, "\r\n") < size)
        return stop(reader, "its Content-Type needs a boundary of 1 to 70 characters");
    snprintf(reader->delimiter, sizeof reader->delimiter, "\r\n--%.*s", (int)size, boundary);
    return true;
}

/* Ends the value in place, and undoes the three escapes that HTML's forms use. */
static char *decode_value(char *value, size_t size)
{
    static const char *const escapes[] = {"\"%22", "\r%0D", "\n%0A"};
    value[size] = '\0';
    char *out = value;
    for (const char *at = value; *at; out++) {
        size_t i = 0;
        while (i < COUNT_OF(escapes) && strncmp(at, escapes[i] + 1, 3) != 0)
            i++;
        *out = *(i < COUNT_OF(escapes) ? escapes[i] : at);
        at += i < COUNT_OF(escapes) ? 3 : 1;
    }
    *out = '\0';
    return value;
}

static bool begin_part(struct multipart *reader)
{
    if (strncmp(reader->headers + strspn(reader->headers, " \t"), "\r\n", 2) != 0)
        return stop(reader, "a boundary has more after it on its line");
    if (strcasestr(reader->headers, "\r\nContent-Transfer-Encoding:"))
        return stop(reader, "a part has a Content-Transfer-Encoding, and only plain bytes are supported");
    char *disposition = strcasestr(reader->headers, "\r\nContent-Disposition:");
    if (!disposition)
        return stop(reader, "a part has no Content-Disposition");
    *strstr(disposition + 2, "\r\n") = '\0';
    size_t name_size, filename_size;
    char *name = (char *)find_parameter(disposition, "name", &name_size);
    char *filename = (char *)find_parameter(disposition, "filename", &filename_size);
    if (!name)
        return stop(reader, "a part has no name");
    reader->phase = MULTIPART_CONTENTS;
    return reader->sink->begin(reader->state, decode_value(name, name_size),
                               filename ? decode_value(filename, filename_size) : NULL) ||
           stop(reader, NULL);
}

static void take_header_byte(struct multipart *reader, char byte)
{
    if (!byte || reader->headers_size == MULTIPART_HEADERS_MAX) {
        stop(reader, byte ? "a part's headers are over 16K" : "a part's headers hold a NUL");
        return;
    }
    reader->headers[reader->headers_size++] = byte;
    reader->headers[reader->headers_size] = '\0';
    if (!strcmp(reader->headers, "--"))
        reader->phase = MULTIPART_DONE;
    else if (reader->headers_size >= 4 && !strcmp(reader->headers + reader->headers_size - 4, "\r\n\r\n"))
        begin_part(reader);
}

static bool pass_on(struct multipart *reader, const char *data, size_t size)
{
    return reader->phase == MULTIPART_PREAMBLE || !size || reader->sink->take(reader->state, data, size) ||
           stop(reader, NULL);
}

/* Passes on what cannot be part of a delimiter, and gives how many bytes it used. The delimiter's only CR is
 * its first byte, so none starts inside a partial match. */
static size_t take_contents(struct multipart *reader, const char *data, size_t size)
{
    size_t length = strlen(reader->delimiter), before = 0;
    if (!reader->matched) {
        size_t tail = MIN(size, length - 1);
        const char *start =
            memmem(data, size, reader->delimiter, length) ?: memrchr(data + size - tail, '\r', tail);
        before = start ? (size_t)(start - data) : size;
        if (!pass_on(reader, data, before))
            return size;
    }
    size_t used = before;
    for (; used < size && reader->matched < length && data[used] == reader->delimiter[reader->matched];
         used++)
        reader->matched++;
    if (reader->matched == length) {
        bool goes_on = reader->phase == MULTIPART_PREAMBLE || reader->sink->end(reader->state);
        reader->phase = goes_on ? MULTIPART_HEADERS : MULTIPART_STOPPED;
        reader->matched = reader->headers_size = 0;
    } else if (used < size) {
        pass_on(reader, reader->delimiter, reader->matched);
        reader->matched = 0;
    }
    return used;
}

bool multipart_feed(struct multipart *reader, const char *data, size_t size)
{
    for (size_t at = 0; at < size && reader->phase < MULTIPART_DONE;) {
        if (reader->phase == MULTIPART_HEADERS)
            take_header_byte(reader, data[at++]);
        else
            at += take_contents(reader, data + at, size - at);
    }
    return reader->phase != MULTIPART_STOPPED;
}

bool multipart_finish(struct multipart *reader)
{
    if (reader->phase < MULTIPART_DONE)
        return stop(reader, "it ends before its last boundary");
    return reader->phase == MULTIPART_DONE;
}
