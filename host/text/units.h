/* Sizes, times and counts as people write them. Parsers give false for anything malformed or too large. */
#pragma once

#include "base/clock.h"

/* 512M, 512m, 512MB, 512MiB and 0.5G are equal. A bare number is bytes. */
bool parse_size(const char *text, uint64_t *bytes);

/* 10, 10s, 1.5m, 500ms, 2h; "none" is NEVER. */
bool parse_time(const char *text, nanoseconds *time);

bool parse_count(const char *text, uint64_t *count);

struct quantity_text {
    char text[32];
};

/* Each gives the exact value, in a form that its parser takes. */
struct quantity_text format_size(uint64_t bytes);
struct quantity_text format_time(nanoseconds time);
