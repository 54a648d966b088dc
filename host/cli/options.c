#include "host/cli/options.h"

#include "host/cli/messages.h"

glovebox_options *make_options(void)
{
    glovebox_options *options = glovebox_options_new();
    if (options)
        glovebox_options_on_progress(options, say_progress, NULL);
    else
        say("out of memory");
    return options;
}

char *const *parse_option(glovebox_options *options, char *const *words, struct problem *problem)
{
    glovebox_error error;
    size_t used;
    if (glovebox_options_parse(options, (const char *const *)words, &used, &error) < 0)
        (void)PROBLEM(problem, "%.1000s", error.message);
    return words + used;
}
