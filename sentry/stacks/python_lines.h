/* CPython's tables from bytecode to lines. */
#pragma once

#include "base/macros.h"

/* How many lines the instruction at `offset` bytes lies after the start of its code object, in Python
 * 3.`minor`. False if the table does not reach it. */
bool python_line_offset(unsigned minor, const uint8_t *table, size_t size, int64_t offset, int64_t *lines);
