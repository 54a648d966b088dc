#include "host/text/base64.h"

void base64_encode(const void *data, size_t size, char *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const uint8_t *bytes = data;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    *out = '\0';
}

static int digit_value(char digit)
{
    if (digit >= 'A' && digit <= 'Z')
        return digit - 'A';
    if (digit >= 'a' && digit <= 'z')
        return digit - 'a' + 26;
    if (digit >= '0' && digit <= '9')
        return digit - '0' + 52;
    if (digit == '+' || digit == '-')
        return 62;
    return digit == '/' || digit == '_' ? 63 : -EINVAL;
}

long base64_decode(const char *text, size_t length, void *out)
{
    if (length && length % 4 == 0 && text[length - 1] == '=')
        length -= text[length - 2] == '=' ? 2 : 1;
    if (length % 4 == 1)
        return -EINVAL;
    long size = 0;
    uint32_t group = 0;
    for (size_t at = 0; at < length; at++) {
        group = group << 6 | (uint32_t)TRY(digit_value(text[at]));
        if (at % 4)
            ((uint8_t *)out)[size++] = (uint8_t)(group >> (6 - at % 4 * 2));
    }
    return size;
}
