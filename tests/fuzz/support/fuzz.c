#include "tests/fuzz/support/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void __sanitizer_report_error_summary(
    const char *summary); /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */

void oracle_failed(const char *file, int line, const char *condition)
{
    char summary[512];
    (void)snprintf(summary, sizeof summary, "SUMMARY: %s:%d: this does not hold: %s", file, line, condition);
    __sanitizer_report_error_summary(summary); /* still heard when the target's own stderr is closed */
    abort();
}

struct input input_take(struct input *input, size_t size)
{
    struct input piece = {input->data, size < input->size ? size : input->size};
    input->data += piece.size;
    input->size -= piece.size;
    return piece;
}

uint64_t input_number(struct input *input, size_t size)
{
    uint64_t number = 0;
    struct input piece = input_take(input, size);
    memcpy(&number, piece.data, piece.size);
    return number;
}

struct input input_until(struct input *input, const char *separator)
{
    const uint8_t *found = memmem(input->data, input->size, separator, strlen(separator));
    struct input piece = input_take(input, found ? (size_t)(found - input->data) : input->size);
    input_take(input, strlen(separator));
    return piece;
}

char *input_string(struct input input)
{
    char *text = calloc(1, input.size + 1);
    MUST(text);
    return memcpy(text, input.data, input.size);
}
