#include "host/cli/options.h"

#include "host/job/option_table.h"

#include <string.h>
#include <unistd.h>

static int add_word(struct strings *list, const char *word, struct problem *problem)
{
    return strings_add(list, "%s", word) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

void options_print_help(FILE *stream)
{
    fputs("Options, with their defaults:\n", stream);
    for (size_t i = 0; option_rows[i].name; i++) {
        const struct option_row *row = &option_rows[i];
        fprintf(stream, "  --%s %-*s%s\n", row->name, 21 - (int)strlen(row->name), row->placeholder,
                row->help);
    }
    fputs("\nA SIZE is like 512M or 0.5G. A TIME is like 10, 1.5m, 500ms or none.\n\n"
          "Exit status: the guest's own; 128+N after signal N; 124 at a time or output\n"
          "limit; 137 at the memory limit; 125 if Glovebox fails or is misused; 126 if the\n"
          "program cannot be run; 127 if it is not found.\n",
          stream);
}

bool asks_for_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool is_python_switch(const char *word)
{
    return starts_with(word, "-c") || starts_with(word, "-m");
}

static bool is_option(const char *word, enum request_source source)
{
    return word && word[0] == '-' && word[1] && strcmp(word, "--") != 0 &&
           !(source == SOURCE_SCRIPT && is_python_switch(word));
}

static int parse_command(char *const *words, struct request *request, struct problem *problem)
{
    if (*words && !strcmp(*words, "--")) {
        words++;
    } else if (*words && request->source == SOURCE_SCRIPT && is_python_switch(*words)) {
        request->source = SOURCE_PYTHON;
        if (!words[0][2] && !words[1])
            return PROBLEM(problem, "%s needs %s", words[0], words[0][1] == 'c' ? "code to run" : "a module");
    }
    if (!*words && request->source == SOURCE_SCRIPT && !request->stdin_path && isatty(STDIN_FILENO)) {
        request->source = SOURCE_PYTHON;
        return problem->status ? -1 : ACTION_RUN;
    }
    if (!*words || !words[0][0])
        return PROBLEM(problem, "%s; see glovebox --help",
                       request->source == SOURCE_PROGRAM
                           ? "exec needs a program"
                           : "run needs a script, -, -c CODE or -m MODULE, or a terminal");
    for (; *words; words++)
        TRY(add_word(&request->arguments, *words, problem));
    return problem->status ? -1 : ACTION_RUN;
}

int options_parse(char *const *words, struct request *request, struct problem *problem)
{
    request->source = strcmp(*words++, "run") ? SOURCE_PROGRAM : SOURCE_SCRIPT;
    while (is_option(*words, request->source)) {
        if (asks_for_help(*words))
            return ACTION_HELP;
        words = request_parse_option(request, words, problem);
    }
    return parse_command(words, request, problem);
}
