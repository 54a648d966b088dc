#include "host/mcp/excerpt.h"

#include "host/mcp/memory.h"
#include "host/text/escape.h"

#include <string.h>

enum { MOST_CONTINUATIONS = 3, MARK_BYTES = 128 };

struct excerpt excerpt_create(size_t limit)
{
    size_t half = (limit + 1) / 2;
    return (struct excerpt){.bytes = must_have(calloc(2, half)), .half = half};
}

void excerpt_free(struct excerpt *excerpt)
{
    free(TAKE(excerpt->bytes));
}

static size_t place_of(const struct excerpt *excerpt, uint64_t position)
{
    return position < excerpt->half ? position : excerpt->half + position % excerpt->half;
}

void excerpt_add(struct excerpt *excerpt, const void *data, size_t size)
{
    for (size_t at = 0, length; at < size; at += length) {
        length = MIN(size - at, excerpt->half - excerpt->total % excerpt->half);
        memcpy(excerpt->bytes + place_of(excerpt, excerpt->total), (const char *)data + at, length);
        excerpt->total += length;
    }
}

void excerpt_add_line(struct excerpt *excerpt, const char *text)
{
    if (excerpt->total && excerpt->bytes[place_of(excerpt, excerpt->total - 1)] != '\n')
        excerpt_add(excerpt, "\n", 1);
    excerpt_add(excerpt, text, strlen(text));
}

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t whole_characters(const char *bytes, size_t size)
{
    for (size_t back = 1; back <= MIN(size, (size_t)MOST_CONTINUATIONS); back++) {
        unsigned char byte = (unsigned char)bytes[size - back];
        size_t length = byte >= 0xf0 ? 4 : byte >= 0xe0 ? 3 : byte >= 0xc0 ? 2 : 1;
        if (!is_continuation((char)byte))
            return length > back ? size - back : size;
    }
    return size;
}

char *excerpt_text(const struct excerpt *excerpt)
{
    size_t half = excerpt->half;
    char *text = must_allocate(2 * half * strlen(REPLACEMENT_CHARACTER) + MARK_BYTES);
    if (excerpt->total <= 2 * half) {
        copy_as_text(text, excerpt->bytes, excerpt->total);
        return text;
    }
    AUTO_FREE char *tail = must_have(calloc(half, 1));
    for (size_t i = 0; i < half; i++)
        tail[i] = excerpt->bytes[place_of(excerpt, excerpt->total - half + i)];
    size_t head = whole_characters(excerpt->bytes, half), skipped = 0;
    while (skipped < MIN(half, (size_t)MOST_CONTINUATIONS) && is_continuation(tail[skipped]))
        skipped++;
    char *end = copy_as_text(text, excerpt->bytes, head);
    end += snprintf(end, MARK_BYTES, "\n[... output cut: %lu of %lu bytes left out ...]\n",
                    excerpt->total - head - (half - skipped), excerpt->total);
    copy_as_text(end, tail + skipped, half - skipped);
    return text;
}
