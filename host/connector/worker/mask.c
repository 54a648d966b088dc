#include "host/connector/worker/mask.h"

#include <string.h>

void mask_text(const char *secret, char *text, size_t size)
{
    size_t length = strlen(secret);
    const char *end = text + size;
    for (char *at = text; (at = memmem(at, (size_t)(end - at), secret, length)) != NULL; at += length)
        memset(at, '*', length);
}

size_t mask_piece(struct mask *mask, const char *piece, size_t size, char *out)
{
    memcpy(out, mask->secret, mask->held);
    memcpy(out + mask->held, piece, size);
    size += mask->held;
    mask_text(mask->secret, out, size);
    mask->held = MIN(size, strlen(mask->secret) - 1);
    while (memcmp(out + size - mask->held, mask->secret, mask->held) != 0)
        mask->held--;
    return size - mask->held;
}
