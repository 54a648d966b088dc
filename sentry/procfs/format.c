#include "sentry/procfs/format.h"

#include <string.h>

void print_core_list(struct synthetic_text *text, uint64_t cores)
{
    for (const char *separator = ""; cores; separator = ",") {
        int first = __builtin_ctzll(cores), last = first;
        while (last < 63 && cores >> (last + 1) & 1)
            last++;
        synthetic_print(text, "%s%d", separator, first);
        if (last > first)
            synthetic_print(text, "-%d", last);
        cores &= UINT64_MAX << last << 1;
    }
    synthetic_print(text, "\n");
}

void print_core_mask(struct synthetic_text *text, unsigned core_count, uint64_t cores)
{
    int digits = (int)(core_count + 3) / 4;
    if (digits > 8)
        synthetic_print(text, "%0*x,", digits - 8, (uint32_t)(cores >> 32));
    synthetic_print(text, "%0*x\n", MIN(digits, 8), (uint32_t)cores);
}

void print_kibibytes(struct synthetic_text *text, const char *label, uint64_t bytes)
{
    synthetic_print(text, "%-16s%8" PRIu64 " kB\n", label, bytes / KIB);
}

void print_escaped(struct synthetic_text *text, const char *data, size_t size)
{
    const char *end = data + size;
    for (const char *newline; (newline = memchr(data, '\n', (size_t)(end - data))); data = newline + 1) {
        synthetic_append(text, data, (size_t)(newline - data));
        synthetic_print(text, "\\012");
    }
    synthetic_append(text, data, (size_t)(end - data));
}
