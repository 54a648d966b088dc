#include "host/server/guest/framing/envelope.h"

#include <endian.h>
#include <string.h>

void envelope_write_head(char head[ENVELOPE_HEAD_BYTES], enum envelope_flag flag, uint32_t size)
{
    head[0] = (char)flag;
    memcpy(head + 1, &(uint32_t){htobe32(size)}, sizeof size);
}

const char *envelope_check(const char *body, size_t size)
{
    if (size < ENVELOPE_HEAD_BYTES)
        return "the body is shorter than an envelope's five bytes";
    if (body[0] != ENVELOPE_MESSAGE)
        return body[0] == ENVELOPE_COMPRESSED ? "compressed messages are not supported"
                                              : "the envelope has flags that a request may not have";
    uint32_t length;
    memcpy(&length, body + 1, sizeof length);
    if (be32toh(length) > size - ENVELOPE_HEAD_BYTES)
        return "the message is shorter than its envelope says";
    return be32toh(length) < size - ENVELOPE_HEAD_BYTES ? "more follows the one message that the call takes"
                                                        : NULL;
}
