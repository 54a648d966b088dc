/* Gathers the library's options from the command line. */
#pragma once

#include "base/macros.h"
#include "host/library/glovebox.h"
#include "host/text/problem.h"

static inline void release_options(glovebox_options **options)
{
    glovebox_options_free(*options);
}

#define AUTO_OPTIONS CLEANUP(release_options) glovebox_options *

/* They show progress on standard error. NULL, after a message, when memory is short. */
glovebox_options *make_options(void);

/* Gives the word after the option and its value. The first problem is kept. */
char *const *parse_option(glovebox_options *options, char *const *words, struct problem *problem);
