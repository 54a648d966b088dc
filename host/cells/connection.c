#include "host/cells/connection.h"

#include "host/cells/bundle.h"
#include "host/library/error.h"
#include "host/library/options.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { END_PATIENCE_MILLISECONDS = 10000 };

int context_place_init(struct context_place *place, const char *sandbox, const char *name, const char *folder,
                       glovebox_error *error)
{
    *place = (struct context_place){0};
    name = name ? name : GLOVEBOX_DEFAULT_CONTEXT;
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    if (!length || name[length] || length > CONTEXT_NAME_MAX)
        return error_set(
            error, GLOVEBOX_INVALID,
            "a context's name has up to %d letters, digits, dots, dashes and underscores, unlike '%s'",
            CONTEXT_NAME_MAX, name);
    snprintf(place->label, sizeof place->label, GLOVEBOX_CONTEXT_LABEL "%s", name);
    place->sandbox = strdup(sandbox);
    place->folder = folder ? strdup(folder) : NULL;
    return place->sandbox && (place->folder || !folder) ? 0
                                                        : error_set(error, GLOVEBOX_FAILED, "out of memory");
}

void context_place_free(struct context_place *place)
{
    free(place->sandbox);
    free(place->folder);
}

static void release_options(glovebox_options **options)
{
    glovebox_options_free(*options);
}

static int join_or_start(const struct context_place *place, glovebox_command **runner, glovebox_error *error)
{
    CLEANUP(release_options) glovebox_options *options = glovebox_options_new();
    if (!options)
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    TRY(glovebox_options_set(options, "sandbox", place->sandbox, error));
    TRY(glovebox_options_set(options, "label", place->label, error));
    TRY(glovebox_options_set(options, "keep", NULL, error));
    options->extras.join = true;
    if (place->folder)
        TRY(glovebox_options_set(options, "cwd", place->folder, error));
    char size[24];
    snprintf(size, sizeof size, "%zu", runner_bundle_size());
    return glovebox_command_start(options, GLOVEBOX_PYTHON,
                                  (const char *[]){"-c", RUNNER_START, size, place->folder, NULL}, runner,
                                  error);
}

int context_connect(const struct context_place *place, glovebox_command **runner, glovebox_error *error)
{
    int result = join_or_start(place, runner, error);
    if (result == GLOVEBOX_BUSY || result == GLOVEBOX_EXISTS)
        return error_set(error, GLOVEBOX_BUSY,
                         "the context %s of %s is in use, or the sandbox has too many commands",
                         place->label + strlen(GLOVEBOX_CONTEXT_LABEL), place->sandbox);
    return result;
}

int glovebox_context_end(const char *sandbox, const char *name, glovebox_error *error)
{
    CLEANUP(context_place_free) struct context_place place;
    TRY(context_place_init(&place, sandbox, name, NULL, error));
    glovebox_command *runner;
    TRY(glovebox_command_attach(sandbox, 0, place.label, true, &runner, error));
    glovebox_command_signal(runner, SIGKILL, NULL);
    int event;
    do
        event = glovebox_command_next(runner, END_PATIENCE_MILLISECONDS, NULL, NULL);
    while (event != GLOVEBOX_NOTHING && event < GLOVEBOX_ENDED);
    glovebox_command_free(runner);
    return event == GLOVEBOX_ENDED ? 0 : error_set(error, GLOVEBOX_BUSY, "the context has not ended yet");
}
