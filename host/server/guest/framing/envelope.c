#include "host/server/guest/framing/envelope.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

void envelope_write_head(char head[ENVELOPE_HEAD_BYTES], enum envelope_flag flag, uint32_t size)
{
    head[0] = (char)flag;
    memcpy(head + 1, &(uint32_t){htobe32(size)}, sizeof size);
}

static const char *read_head(const char *head, size_t *size)
{
    uint32_t length;
    memcpy(&length, head + 1, sizeof length);
    *size = be32toh(length);
    if (head[0] == ENVELOPE_COMPRESSED)
        return "compressed messages are not supported";
    return head[0] == ENVELOPE_MESSAGE ? NULL : "the envelope has flags that a request may not have";
}

const char *envelope_check(const char *body, size_t size)
{
    if (size < ENVELOPE_HEAD_BYTES)
        return "the body is shorter than an envelope's five bytes";
    size_t length;
    const char *fault = read_head(body, &length);
    if (fault || length == size - ENVELOPE_HEAD_BYTES)
        return fault;
    return length > size - ENVELOPE_HEAD_BYTES ? "the message is shorter than its envelope says"
                                               : "more follows the one message that the call takes";
}

static size_t take(char *out, size_t wanted, const char **data, size_t *size)
{
    size_t count = MIN(wanted, *size);
    memcpy(out, *data, count);
    *data += count;
    *size -= count;
    return count;
}

static const char *make_room(struct envelope_reader *reader)
{
    if (reader->size > reader->most)
        return "a message of the stream is too large; send it in parts";
    free(reader->message);
    reader->message = malloc(reader->size + 1);
    return reader->message ? NULL : "the server has no memory for the message";
}

bool envelope_read(struct envelope_reader *reader, const char **data, size_t *size)
{
    if (!reader->fault && reader->taken < ENVELOPE_HEAD_BYTES) {
        reader->taken += take(reader->head + reader->taken, ENVELOPE_HEAD_BYTES - reader->taken, data, size);
        if (reader->taken < ENVELOPE_HEAD_BYTES)
            return false;
        reader->fault = read_head(reader->head, &reader->size) ?: make_room(reader);
    }
    if (reader->fault)
        return false;
    size_t have = reader->taken - ENVELOPE_HEAD_BYTES;
    have += take(reader->message + have, reader->size - have, data, size);
    reader->message[have] = '\0';
    reader->taken = have < reader->size ? ENVELOPE_HEAD_BYTES + have : 0;
    return !reader->taken;
}

void envelope_reader_free(struct envelope_reader *reader)
{
    free(reader->message);
}
