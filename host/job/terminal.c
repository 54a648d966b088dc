#include "host/job/terminal.h"

#include "host/text/path.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define USUAL_TYPE "xterm-256color"

static bool is_shell(const char *name)
{
    static const char *const shells[] = {"sh", "bash", "dash", "zsh", "ksh", "fish", "csh", "tcsh"};
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (!strcmp(name, shells[i]))
            return true;
    return false;
}

/* Whether a shell or Python prompts, given these arguments. `runners` are the letters of its
 * options that name something to run. With `after_running`, -i prompts even then. */
static bool prompts(const struct strings *arguments, const char *runners, bool after_running)
{
    bool forced = false;
    for (size_t i = 1; i < arguments->count; i++) {
        const char *word = arguments->items[i];
        if (starts_with(word, "--"))
            continue;
        if (word[0] != '-')
            return forced;
        size_t letters = strcspn(word, runners);
        forced |= after_running && memchr(word, 'i', letters);
        if (word[letters])
            return forced;
    }
    return true;
}

static enum interaction interaction_of(const struct request *request)
{
    const struct strings *arguments = &request->arguments;
    if (request->source != SOURCE_PROGRAM)
        return !arguments->count || !strcmp(arguments->items[0], "-") ? INTERACTION_PROMPT : INTERACTION_NONE;
    const char *name = path_name(arguments->items[0]);
    if (is_shell(name))
        return prompts(arguments, "c", false) ? INTERACTION_SHELL : INTERACTION_NONE;
    bool python = !fnmatch("python*([0-9.])", name, FNM_EXTMATCH);
    return python && prompts(arguments, "cm", true) ? INTERACTION_PROMPT : INTERACTION_NONE;
}

void request_note_terminal(struct request *request, const int streams[3])
{
    for (int stream = request->stdin_path ? STDOUT_FILENO : STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        request->terminal |= isatty(streams[stream]) ? 1U << stream : 0;
    if (request->terminal & 1U << STDIN_FILENO)
        request->interaction = interaction_of(request);
}

void request_note_pty(struct request *request)
{
    request->terminal = 1U << STDIN_FILENO | 1U << STDOUT_FILENO | 1U << STDERR_FILENO;
    request->interaction = interaction_of(request);
}

const char *terminal_type(void)
{
    static const char *const folders[] = {"/usr/lib/terminfo", "/usr/share/terminfo"};
    const char *type = getenv("TERM");
    if (!type || fnmatch("[a-zA-Z0-9]*([-+._a-zA-Z0-9])", type, FNM_EXTMATCH))
        return USUAL_TYPE;
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (path_exists(path_format("%s/%c/%s", folders[i], type[0], type).text))
            return type;
    return strcmp(type, "dumb") ? USUAL_TYPE : type;
}
