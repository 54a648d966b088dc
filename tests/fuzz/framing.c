/* The framing of the server's sandbox routes. An input is a byte for the size of the pieces, a line with a
 * Content-Type, and then a body, which each reader is given. */
#include "base/scope.h"
#include "host/server/guest/framing/envelope.h"
#include "host/server/guest/framing/guest_json.h"
#include "host/server/guest/framing/multipart.h"
#include "host/text/base64.h"
#include "tests/fuzz/support/fuzz.h"

#include <cJSON.h>
#include <iconv.h>
#include <stdio.h>
#include <string.h>

struct transcript {
    char *text;
    size_t size;
    FILE *log;
    bool in_part;
};

static void transcript_free(struct transcript *transcript)
{
    free(transcript->text);
}

static bool note_begin(void *state, const char *name, const char *filename)
{
    struct transcript *transcript = state;
    MUST(!transcript->in_part);
    transcript->in_part = true;
    fprintf(transcript->log, "<%s|%s>", name, filename ? filename : "");
    return name[0] != 'x';
}

static bool note_data(void *state, const char *data, size_t size)
{
    struct transcript *transcript = state;
    MUST(transcript->in_part && size);
    return fwrite(data, 1, size, transcript->log);
}

static bool note_end(void *state)
{
    struct transcript *transcript = state;
    MUST(transcript->in_part);
    transcript->in_part = false;
    return fputc('$', transcript->log) > 0;
}

static void read_parts(const char *type, struct input body, size_t step, struct transcript *transcript)
{
    static const struct multipart_sink sink = {note_begin, note_data, note_end};
    AUTO_FREE struct multipart *reader = malloc(sizeof *reader);
    transcript->log = open_memstream(&transcript->text, &transcript->size);
    multipart_start(reader, type, &sink, transcript);
    while (body.size) {
        struct input piece = input_take(&body, step);
        AUTO_FREE char *alone = memcpy(malloc(piece.size), piece.data, piece.size);
        multipart_feed(reader, alone, piece.size);
    }
    if (multipart_finish(reader))
        MUST(!transcript->in_part);
    else
        fprintf(transcript->log, "!%s", reader->fault ? reader->fault : "");
    fclose(transcript->log);
}

static void check_split(const char *type, struct input body, size_t step)
{
    CLEANUP(transcript_free) struct transcript whole = {0};
    CLEANUP(transcript_free) struct transcript split = {0};
    read_parts(type, body, SIZE_MAX, &whole);
    read_parts(type, body, step, &split);
    MUST(whole.size == split.size && !memcmp(whole.text, split.text, whole.size));
}

static void check_contents(struct input contents, size_t step)
{
    static const char head[] = "--b\r\nContent-Disposition: a; name=n\r\n\r\n", tail[] = "\r\n--b--";
    if (memmem(contents.data, contents.size, tail, strlen("\r\n--b")))
        return;
    size_t size = strlen(head) + contents.size + strlen(tail);
    AUTO_FREE char *body = malloc(size + 1);
    memcpy(mempcpy(stpcpy(body, head), contents.data, contents.size), tail, sizeof tail);
    CLEANUP(transcript_free) struct transcript read = {0};
    read_parts("a; boundary=b", (struct input){(uint8_t *)body, size}, step, &read);
    MUST(read.size == strlen("<n|>$") + contents.size && read.text[read.size - 1] == '$');
    MUST(!memcmp(read.text + strlen("<n|>"), contents.data, contents.size));
}

static void check_base64(struct input body)
{
    AUTO_FREE char *text = malloc(BASE64_LENGTH(body.size) + 1);
    MUST(base64_decode((const char *)body.data, body.size, text) <= (long)body.size);
    base64_encode(body.data, body.size, text);
    MUST(base64_decode(text, strlen(text), text) == (long)body.size && !memcmp(text, body.data, body.size));
}

static void check_envelope(struct input body)
{
    char head[ENVELOPE_HEAD_BYTES];
    envelope_write_head(head, ENVELOPE_MESSAGE, (uint32_t)(body.size - sizeof head));
    bool is_one = body.size >= sizeof head && !memcmp(head, body.data, sizeof head);
    MUST(is_one == !envelope_check((const char *)body.data, body.size));
}

/* Wrapping each message again must give back the start of the stream. */
static size_t read_envelopes(struct input stream, size_t step)
{
    CLEANUP(envelope_reader_free) struct envelope_reader reader = {.most = 300};
    struct input expected = stream;
    while (stream.size && !reader.fault) {
        struct input piece = input_take(&stream, step);
        while (envelope_read(&reader, (const char **)&piece.data, &piece.size)) {
            struct input whole = input_take(&expected, ENVELOPE_HEAD_BYTES + reader.size);
            MUST(reader.size <= reader.most && !envelope_check((const char *)whole.data, whole.size));
            MUST(!memcmp(whole.data + ENVELOPE_HEAD_BYTES, reader.message, reader.size));
        }
        MUST(reader.fault || !piece.size);
    }
    MUST(reader.fault || reader.taken == expected.size);
    return expected.size;
}

static char *quote(struct input body, size_t step)
{
    struct text_stream stream = {0};
    char *text = malloc(TEXT_STREAM_ROOM(body.size) + 2), *end = stpcpy(text, "\"");
    for (struct input piece = {.size = 1}; piece.size;) {
        piece = input_take(&body, step);
        AUTO_FREE char *room = malloc(TEXT_STREAM_ROOM(piece.size));
        end = mempcpy(end, room, text_stream_quote(&stream, (const char *)piece.data, piece.size, room));
    }
    memcpy(end, "\"", 2);
    return text;
}

/* glibc decides, so that it shares no fault with base/utf8.c. */
static bool is_utf8(struct input text)
{
    static iconv_t converter;
    converter = converter ? converter : iconv_open("UTF-16LE", "UTF-8");
    size_t room = 2 * text.size + 1;
    AUTO_FREE char *out = malloc(room);
    return iconv(converter, (char **)&text.data, &text.size, &(char *){out}, &room) != (size_t)-1;
}

static void check_quoting(struct input body, size_t step)
{
    AUTO_FREE char *whole = quote(body, SIZE_MAX);
    AUTO_FREE char *split = quote(body, step);
    AUTO_FREE char *raw = input_string(body);
    MUST(!strcmp(whole, split));
    for (const char *at = whole; *at; at++)
        MUST(*at >= ' ' && *at <= '~');
    cJSON *parsed = cJSON_ParseWithOpts(whole, NULL, true);
    MUST(cJSON_IsString(parsed) && (!is_utf8(body) || !strcmp(parsed->valuestring, raw)));
    cJSON_Delete(parsed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input body = {data, size};
    size_t step = input_number(&body, 1) + 1;
    AUTO_FREE char *type = input_string(input_until(&body, "\n"));
    check_split(type, body, step);
    check_contents(body, step);
    check_base64(body);
    check_envelope(body);
    MUST(read_envelopes(body, step) == read_envelopes(body, SIZE_MAX));
    check_quoting(body, step);
    return 0;
}
