/* Forms of text that several files of /proc and /sys share. */
#pragma once

#include "fs/synthetic.h"

#include <inttypes.h>

/* A set of cores, as "0-2,5" and as "27". Each ends the line. */
void print_core_list(struct synthetic_text *text, uint64_t cores);
void print_core_mask(struct synthetic_text *text, unsigned core_count, uint64_t cores);

/* One line such as "Rss:   4 kB", in the columns of meminfo and smaps. */
void print_kibibytes(struct synthetic_text *text, const char *label, uint64_t bytes);

/* Writes a guest's text with each newline as "\012", so that it cannot forge a line. */
void print_escaped(struct synthetic_text *text, const char *data, size_t size);
