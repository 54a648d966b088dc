/* glovebox run, exec and create: the commands that take the library's options. */
#include "host/cli/commands.h"
#include "host/cli/messages.h"
#include "host/cli/options.h"
#include "host/text/strings.h"

#include <string.h>
#include <unistd.h>

static bool is_python_switch(const char *word)
{
    return starts_with(word, "-c") || starts_with(word, "-m");
}

static bool is_option(const char *word, bool python)
{
    return word && word[0] == '-' && word[1] && strcmp(word, "--") != 0 &&
           !(python && is_python_switch(word));
}

/* Steps over "--", and gives the kind of what follows. */
static enum glovebox_kind classify(char *const **rest, bool python, bool can_prompt, struct problem *problem)
{
    char *const *words = *rest;
    if (*words && !strcmp(*words, "--")) {
        *rest = ++words;
    } else if (*words && python && is_python_switch(*words)) {
        if (!words[0][2] && !words[1])
            (void)PROBLEM(problem, "%s needs %s", words[0], words[0][1] == 'c' ? "code to run" : "a module");
        return GLOVEBOX_PYTHON;
    }
    if (!*words && python && can_prompt)
        return GLOVEBOX_PYTHON;
    if (!*words || !words[0][0])
        (void)PROBLEM(problem, "%s; see glovebox --help",
                      python ? "run needs a script, -, -c CODE or -m MODULE, or a terminal"
                             : "exec needs a program");
    return python ? GLOVEBOX_SCRIPT : GLOVEBOX_PROGRAM;
}

/* Options after a bad one are still read, so that a report can be written. */
int command_run(char *const *words)
{
    const char *name = *words++;
    bool python = !strcmp(name, "run"), has_stdin = false;
    struct problem problem = {0};
    AUTO_OPTIONS options = make_options();
    if (!options)
        return STATUS_FAILED;
    while (is_option(*words, python)) {
        if (asks_for_help(*words))
            return print_command_help(name);
        has_stdin |= starts_with(*words, "--stdin");
        words = parse_option(options, words, &problem);
    }
    bool can_prompt = !has_stdin && (!words[0] || !words[1]) && isatty(STDIN_FILENO);
    enum glovebox_kind kind = classify(&words, python, can_prompt, &problem);
    return glovebox_run_foreground(options, kind, (const char *const *)words,
                                   problem.status ? problem.message : NULL);
}

int command_create(char *const *words)
{
    const char *name = NULL;
    struct problem problem = {0};
    AUTO_OPTIONS options = make_options();
    if (!options)
        return STATUS_FAILED;
    for (words++; *words;) {
        if (asks_for_help(*words))
            return print_command_help("create");
        if (words[0][0] == '-') {
            words = parse_option(options, words, &problem);
            continue;
        }
        if (name)
            (void)PROBLEM(&problem, "create takes one name, but '%s' follows %s", *words, name);
        name = *words++;
    }
    if (!name)
        (void)PROBLEM(&problem, "create needs a name: glovebox create NAME [OPTIONS]");
    if (problem.status) {
        say("%s", problem.message);
        return STATUS_FAILED;
    }
    glovebox_error error;
    return status_for(glovebox_sandbox_create(name, options, GLOVEBOX_UNOWNED, NULL, &error), &error);
}
