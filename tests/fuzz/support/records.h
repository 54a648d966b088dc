/* Mutates a snapshot's records, and keeps their framing whole. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Between the files' records and the processes'. It has no contents. */
#define PART_BREAK "----"

/* The size of the record at the start, with its tag and length; 0 if there is no whole one. */
size_t record_size(const uint8_t *data, size_t size);

/* Makes one change, which may draw on the records of `other`. Gives the new size. */
size_t records_mutate(uint8_t *data, size_t size, size_t capacity, const uint8_t *other, size_t other_size,
                      unsigned seed);
