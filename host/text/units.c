#include "host/text/units.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

struct unit {
    const char *name;
    uint64_t scale;
};

/* Each list ends with a NULL name. */
static const struct unit size_units[] = {{"T", GIB *KIB}, {"G", GIB},   {"M", MIB},        {"K", KIB},
                                         {"B", 1},        {"", 1},      {"TB", GIB *KIB},  {"GB", GIB},
                                         {"MB", MIB},     {"KB", KIB},  {"TiB", GIB *KIB}, {"GiB", GIB},
                                         {"MiB", MIB},    {"KiB", KIB}, {NULL, 0}};
static const struct unit time_units[] = {
    {"h", 3600 * SECOND}, {"m", 60 * SECOND}, {"min", 60 * SECOND}, {"s", SECOND}, {"", SECOND},
    {"ms", MILLISECOND},  {NULL, 0}};

enum { MAX_DIGITS = 20 };

/* A decimal number, as `digits` / `divisor`. */
struct decimal {
    unsigned __int128 digits, divisor;
};

/* Gives the text after the number, or NULL if there is none. */
static const char *read_decimal(const char *text, struct decimal *number)
{
    *number = (struct decimal){.divisor = 1};
    bool fraction = false;
    int count = 0;
    for (; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        if (++count > MAX_DIGITS)
            return NULL;
        number->digits = number->digits * 10 + (unsigned)(*text - '0');
        number->divisor *= fraction ? 10 : 1;
    }
    return count ? text : NULL;
}

static bool parse_quantity(const char *text, const struct unit *unit, uint64_t *value)
{
    struct decimal number;
    const char *suffix = read_decimal(text, &number);
    if (!suffix)
        return false;
    suffix += strspn(suffix, " ");
    while (unit->name && strcasecmp(unit->name, suffix) != 0)
        unit++;
    unsigned __int128 scaled = number.digits * unit->scale / number.divisor;
    *value = (uint64_t)scaled;
    return unit->name && scaled < INT64_MAX;
}

bool parse_size(const char *text, uint64_t *bytes)
{
    return parse_quantity(text, size_units, bytes);
}

bool parse_time(const char *text, nanoseconds *time)
{
    uint64_t value = NEVER;
    if (strcasecmp(text, "none") != 0 && !parse_quantity(text, time_units, &value))
        return false;
    *time = (nanoseconds)value;
    return true;
}

bool parse_count(const char *text, uint64_t *count)
{
    static const struct unit bare[] = {{"", 1}, {NULL, 0}};
    return !strchr(text, '.') && parse_quantity(text, bare, count);
}

struct quantity_text format_size(uint64_t bytes)
{
    const struct unit *unit = size_units;
    while (unit->scale > 1 && (bytes % unit->scale || !bytes))
        unit++;
    struct quantity_text result;
    snprintf(result.text, sizeof result.text, "%lu%s", bytes / unit->scale, unit->name);
    return result;
}

struct quantity_text format_time(nanoseconds time)
{
    struct quantity_text result = {"none"};
    if (time == NEVER)
        return result;
    int length = snprintf(result.text, sizeof result.text, "%ld.%09ld", time / SECOND, time % SECOND);
    while (result.text[length - 1] == '0')
        length--;
    length -= result.text[length - 1] == '.';
    memcpy(result.text + length, "s", sizeof "s");
    return result;
}
