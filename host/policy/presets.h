/* Named sets of rules. The build embeds them from the files in presets/. */
#pragma once

#include "host/policy/rule.h"

struct preset {
    const char *name; /* with its @ */
    const char *text; /* a pattern on each line, or a comment after # */
};

/* Ends with a NULL name. */
extern const struct preset presets[];

/* The name may have its @ or not, in any case. NULL with a problem if there is no such preset. */
const struct preset *preset_find(const char *name, const char *place, struct problem *problem);

/* Reads the next pattern of a preset's text and moves the cursor on. False at the end. */
bool preset_next(const char **cursor, char pattern[PATTERN_BYTES]);
