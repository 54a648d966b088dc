#include "host/server/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void make_secret(char *text, size_t size, const char *prefix)
{
    size_t start = strlen(prefix);
    if (getentropy(text, size))
        abort();
    for (size_t i = 0; i < size - 1; i++)
        text[i] = *(i < start ? &prefix[i] : &"0123456789abcdef"[text[i] & 15]);
    text[size - 1] = 0;
}

bool secret_matches(const char *secret, const char *offered)
{
    if (!offered)
        return false;
    volatile unsigned char difference = 0;
    size_t at = 0;
    do {
        difference |= (unsigned char)(*offered ^ secret[at]);
        at += secret[at] != 0;
    } while (*offered++);
    return !difference;
}
