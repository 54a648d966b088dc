/* The library's options, for the help, the man page and shell completion. */
#pragma once

#include "host/cli/commands.h"

struct listed_option {
    const char *name, *value, *help; /* `value` is empty for a switch */
    bool repeats, is_path;
    bool one_shot, create, command; /* where it applies */
};

/* It ends with one that has no name, and lasts as long as the process. */
const struct listed_option *list_options(void);

static inline bool takes_option(enum takes takes, const struct listed_option *option)
{
    return takes == TAKES_RUN ? option->one_shot || option->command : takes == TAKES_CREATE && option->create;
}

extern const char about_glovebox[], about_values[], about_exit_status[];
