/* A folder of the target's own, for the parsers that take a path. */
#pragma once

#include "tests/fuzz/support/fuzz.h"

/* Makes it in $TMPDIR, and gives a descriptor for it. It is removed when the program exits in good order. */
int scratch_open(void);
/* The absolute path of a name in it. The result lasts until the next call. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, struct input contents);
const char *scratch_write_text(const char *name, const char *text);
/* Removes all that a folder holds, at any depth, and follows no link. */
void scratch_empty(int folder);
