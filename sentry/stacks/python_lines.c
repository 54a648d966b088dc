#include "sentry/stacks/python_lines.h"

/* 3.9: pairs of steps in bytes and lines, each leading to the start of a line. */
static int64_t search_starts(const uint8_t *table, size_t size, int64_t offset)
{
    int64_t lines = 0;
    for (size_t at = 0; at + 1 < size && (offset -= table[at]) >= 0; at += 2)
        lines += (int8_t)table[at + 1];
    return lines;
}

/* 3.10: pairs of a range's length and its step in lines. */
static bool search_ranges(const uint8_t *table, size_t size, int64_t offset, int64_t *lines)
{
    enum { NO_LINE = 0x80 };
    for (size_t at = 0; at + 1 < size; at += 2) {
        *lines += table[at + 1] == NO_LINE ? 0 : (int8_t)table[at + 1];
        offset -= table[at];
        if (offset < 0)
            return true;
    }
    return false;
}

static int64_t signed_varint(const uint8_t *bytes, size_t size)
{
    enum { BITS = 6, MORE = 1 << BITS, MAX_BYTES = 6 };
    int64_t value = 0;
    for (size_t i = 0; i < MIN(size, MAX_BYTES); i++) {
        value |= (int64_t)(bytes[i] % MORE) << (BITS * i);
        if (!(bytes[i] & MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: an entry starts at a byte with its top bit set, which holds its form and its range's length. */
static bool search_locations(const uint8_t *table, size_t size, int64_t offset, int64_t *lines)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (size_t at = 0; at < size; at++) {
        if (!(table[at] & 0x80))
            continue;
        int form = table[at] >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            *lines += signed_varint(table + at + 1, size - at - 1);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            *lines += form - SAME_LINE;
        offset -= 2L * ((table[at] & 7) + 1);
        if (offset < 0)
            return true;
    }
    return false;
}

bool python_line_offset(unsigned minor, const uint8_t *table, size_t size, int64_t offset, int64_t *lines)
{
    *lines = minor < 10 ? search_starts(table, size, offset) : 0;
    return minor < 10 || (minor == 10 ? search_ranges : search_locations)(table, size, offset, lines);
}
