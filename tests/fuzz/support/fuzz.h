/* What every fuzz target has: libFuzzer's entry points, a way to state an oracle, and a reader for the input.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn void oracle_failed(const char *file, int line, const char *condition);
#define MUST(condition) ((condition) ? (void)0 : oracle_failed(__FILE__, __LINE__, #condition))

/* What is left of an input. Past its end, it gives zeros and empty pieces. */
struct input {
    const uint8_t *data;
    size_t size;
};

/* Up to `size` bytes. */
struct input input_take(struct input *input, size_t size);
/* A little-endian number of `size` bytes, at most eight. */
uint64_t input_number(struct input *input, size_t size);
/* The bytes before the next `separator`, which is dropped, or else all that is left. */
struct input input_until(struct input *input, const char *separator);
/* A copy with a NUL after it, for the caller to free. */
char *input_string(struct input input);
