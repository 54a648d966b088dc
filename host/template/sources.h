/* The Python that runs in a template, which is embedded in the program. */
#pragma once

struct standby_source {
    const char *name, *text;
};

/* The first is the script, and the last has no name. */
extern const struct standby_source standby_sources[];
