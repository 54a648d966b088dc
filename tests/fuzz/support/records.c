#include "tests/fuzz/support/records.h"

#include "base/snapshot/format.h"

#include <stdlib.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

enum { NUMBER_BYTES = 10, MAX_BODY = 64 * KIB };

struct record {
    const uint8_t *start, *body;
    size_t size, body_size;
};

struct body {
    uint8_t bytes[MAX_BODY + NUMBER_BYTES];
    size_t size;
};

static size_t read_number(const uint8_t *data, size_t size, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < MIN(size, NUMBER_BYTES); i++) {
        *number |= (uint64_t)(data[i] & 0x7f) << 7 * i;
        if (!(data[i] & 0x80))
            return i + 1;
    }
    return 0;
}

static size_t write_number(uint8_t *to, uint64_t number)
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        to[size++] = (uint8_t)(number | 0x80);
    to[size++] = (uint8_t)number;
    return size;
}

static struct record record_at(const uint8_t *data, size_t size)
{
    uint64_t length = 0;
    size_t digits = size > TAG_BYTES ? read_number(data + TAG_BYTES, size - TAG_BYTES, &length) : 0;
    if (!digits || length > MIN(size - TAG_BYTES - digits, MAX_BODY))
        return (struct record){0};
    return (struct record){data, data + TAG_BYTES + digits, TAG_BYTES + digits + length, length};
}

size_t record_size(const uint8_t *data, size_t size)
{
    return record_at(data, size).size;
}

static size_t below(unsigned *seed, size_t bound)
{
    return (size_t)rand_r(seed) % bound;
}

/* With `tag` NULL, one of any kind. */
static struct record pick_record(const uint8_t *data, size_t size, const uint8_t *tag, unsigned *seed)
{
    struct record chosen = {0}, record;
    for (size_t offset = 0, seen = 0; (record = record_at(data + offset, size - offset)).size;
         offset += record.size)
        if ((!tag || !memcmp(record.start, tag, TAG_BYTES)) && !below(seed, ++seen))
            chosen = record;
    return chosen;
}

static size_t splice(uint8_t *data, size_t size, size_t offset, size_t removed, const uint8_t *bytes,
                     size_t added)
{
    memmove(data + offset + added, data + offset + removed, size - offset - removed);
    memcpy(data + offset, bytes, added);
    return size - removed + added;
}

/* Small numbers are flags, states and references. */
static uint64_t other_number(uint64_t number, unsigned *seed)
{
    switch (below(seed, 6)) {
    case 0:
        return number + below(seed, 5) - 2;
    case 1:
        return number ^ 1ULL << below(seed, 64);
    case 2:
        return (UINT64_MAX >> below(seed, 64)) - below(seed, 3);
    case 3:
        return below(seed, 4);
    default:
        return below(seed, 2 * number % 256 + 12);
    }
}

static void change_number(struct body *body, unsigned *seed)
{
    size_t offset = body->size ? below(seed, body->size) : 0;
    while (offset && body->bytes[offset - 1] & 0x80)
        offset--;
    uint64_t number = 0;
    uint8_t digits[NUMBER_BYTES];
    size_t removed = read_number(body->bytes + offset, body->size - offset, &number);
    size_t added = write_number(digits, other_number(number, seed));
    body->size = splice(body->bytes, body->size, offset, removed, digits, added);
}

size_t records_mutate(uint8_t *data, size_t size, size_t capacity, const uint8_t *other, size_t other_size,
                      unsigned seed)
{
    static struct body body;
    static uint8_t framed[TAG_BYTES + NUMBER_BYTES + sizeof body.bytes];
    struct record record = pick_record(data, size, NULL, &seed), model = record;
    size_t way = below(&seed, 100);
    if (record.size && way < 12)
        model = pick_record(other, other_size, way < 9 ? record.start : NULL, &seed);
    if (!model.size)
        return size;

    memcpy(body.bytes, model.body, body.size = model.body_size);
    if (way >= 30)
        change_number(&body, &seed);
    else if (way >= 15)
        body.size = LLVMFuzzerMutate(body.bytes, body.size, MIN(body.size + 8, MAX_BODY));
    memcpy(framed, model.start, TAG_BYTES);
    size_t head = TAG_BYTES + write_number(framed + TAG_BYTES, body.size);
    memcpy(framed + head, body.bytes, body.size);

    /* A record that comes or goes renumbers the later ones, so most copies are put at the end. */
    bool appends = way == 12 || way == 13, deletes = way == 14;
    size_t removed = appends ? 0 : record.size, added = deletes ? 0 : head + body.size;
    if (size - removed + added > capacity)
        return size;
    return splice(data, size, appends ? size : (size_t)(record.start - data), removed, framed, added);
}
