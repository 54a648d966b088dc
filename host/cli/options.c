#include "host/cli/options.h"

#include "host/text/units.h"

#include <string.h>
#include <unistd.h>

enum value_kind { SWITCH, TEXT, LIST, ASSIGNMENT, SIZE, TIME, COUNT, PLATFORM };

struct option_row {
    const char *name, *placeholder;
    enum value_kind kind;
    size_t offset;        /* in struct request */
    uint64_t least, most; /* `most` is for a COUNT */
    const char *help;
};

#define FIELD(member) offsetof(struct request, member)

/* A bit for each core must fit in a word, and ids end where Linux's do. */
enum { MAX_CPUS = 64, MAX_PIDS = 4 * 1024 * 1024 };

static const struct option_row option_rows[] = {
    {"--python", "PATH", TEXT, FIELD(python), 0, 0, "the interpreter, with its packages (python3 on PATH)"},
    {"--in", "PATH[:NAME]", LIST, FIELD(inputs), 0, 0, "copy a file or folder into the working folder"},
    {"--out", "DIR", TEXT, FIELD(out), 0, 0, "afterwards, write new and changed files here"},
    {"--mount", "HOST[:GUEST]", LIST, FIELD(mounts), 0, 0, "show a host folder or file, read-only"},
    {"--stdin", "FILE", TEXT, FIELD(stdin_path), 0, 0, "the guest's standard input (the caller's)"},
    {"--env", "KEY=VALUE", ASSIGNMENT, FIELD(environment), 0, 0, "set a variable; nothing is inherited"},
    {"--memory", "SIZE", SIZE, FIELD(limits.memory), 1, 0, "pages, files and kernel objects together (1G)"},
    {"--cpu-time", "TIME", TIME, FIELD(limits.cpu_time), 1, 0, "CPU time of all processes (timeout x cpus)"},
    {"--timeout", "TIME", TIME, FIELD(limits.timeout), 1, 0, "wall-clock time (30s; none at a prompt)"},
    {"--cpus", "N", COUNT, FIELD(limits.cpus), 1, MAX_CPUS, "cores (2, or fewer if the host has fewer)"},
    {"--pids", "N", COUNT, FIELD(limits.pids), 1, MAX_PIDS, "processes and threads (256)"},
    {"--max-output", "SIZE", SIZE, FIELD(limits.output), 0, 0, "standard output and error together (64M)"},
    {"--max-files", "SIZE", SIZE, FIELD(limits.files), 0, 0, "what --out may write (as --memory)"},
    {"--allow", "RULE", LIST, FIELD(network.rules), 0, 0, "allow NAME[:PORT], *.NAME or a preset like @pypi"},
    {"--policy", "FILE", TEXT, FIELD(network.policy), 0, 0, "network rules as JSON, read again on a change"},
    {"--resolve", "NAME=ADDR", LIST, FIELD(network.pins), 0, 0,
     "pin an allowed name, even to a private address"},
    {"--dns", "ADDR[:PORT]", TEXT, FIELD(network.dns), 0, 0, "the upstream resolver (the host's)"},
    {"--proxy", "URL", TEXT, FIELD(network.proxy), 0, 0, "dial through an HTTP proxy ($GLOVEBOX_PROXY)"},
    {"--connectors", "FILE", TEXT, FIELD(network.connectors), 0, 0, "secrets to add to requests, as JSON"},
    {"--publish", "[HOST:]GUEST", LIST, FIELD(network.published), 0, 0,
     "forward a port on 127.0.0.1 to a guest's port"},
    {"--max-connections", "N", COUNT, FIELD(network.max_connections), 0, INT32_MAX,
     "outward connections in all (no limit)"},
    {"--max-sent", "SIZE", SIZE, FIELD(network.max_sent), 0, 0,
     "bytes sent to the network in all (no limit)"},
    {"--platform", "trap|ptrace", PLATFORM, FIELD(platform), 0, 0, "how syscalls are caught (trap)"},
    {"--report", "FILE", TEXT, FIELD(report), 0, 0, "write how the run went, as JSON"},
    {"--trace", "FILE", TEXT, FIELD(trace), 0, 0, "write each syscall, as JSON lines"},
    {"--summary", "", SWITCH, FIELD(summary), 0, 0, "afterwards, list syscalls by count and time"},
};

void options_print_help(FILE *stream)
{
    fputs("Options, with their defaults:\n", stream);
    for (size_t i = 0; i < COUNT_OF(option_rows); i++) {
        const struct option_row *row = &option_rows[i];
        fprintf(stream, "  %s %-*s%s\n", row->name, 23 - (int)strlen(row->name), row->placeholder, row->help);
    }
    fputs("\nA SIZE is like 512M or 0.5G. A TIME is like 10, 1.5m, 500ms or none.\n\n"
          "Exit status: the guest's own; 128+N after signal N; 124 at a time or output\n"
          "limit; 137 at the memory limit; 125 if Glovebox fails or is misused; 126 if the\n"
          "program cannot be run; 127 if it is not found.\n",
          stream);
}

static int store_quantity(const struct option_row *row, const char *value, void *field,
                          struct problem *problem)
{
    if (row->kind == SIZE && (!parse_size(value, field) || *(uint64_t *)field < row->least))
        return PROBLEM(problem, "%s takes a size%s such as 512M or 1.5G, not '%s'", row->name,
                       row->least ? " above zero," : "", value);
    nanoseconds time;
    if (row->kind == TIME) {
        if (!parse_time(value, &time) || (uint64_t)time < row->least)
            return PROBLEM(problem,
                           "%s takes a time above zero, such as 10, 1.5m or 500ms, or none; not '%s'",
                           row->name, value);
        *(nanoseconds *)field = time;
    }
    uint64_t count;
    if (row->kind == COUNT) {
        if (!parse_count(value, &count) || count < row->least || count > row->most)
            return PROBLEM(problem, "%s takes a whole number from %lu to %lu, not '%s'", row->name,
                           row->least, row->most, value);
        *(uint32_t *)field = (uint32_t)count;
    }
    return 0;
}

static int store_platform(const char *value, enum platform_kind *platform, struct problem *problem)
{
    for (enum platform_kind kind = PLATFORM_TRAP; kind <= PLATFORM_PTRACE; kind++) {
        if (!strcmp(value, platform_name(kind))) {
            *platform = kind;
            return 0;
        }
    }
    return PROBLEM(problem, "--platform takes trap or ptrace, not '%s'", value);
}

static int add_word(struct strings *list, const char *word, struct problem *problem)
{
    return strings_add(list, "%s", word) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int store(const struct option_row *row, const char *value, struct request *request,
                 struct problem *problem)
{
    void *field = (char *)request + row->offset;
    if (row->kind == SWITCH) {
        *(bool *)field = true;
        return value ? PROBLEM(problem, "%s takes no value", row->name) : 0;
    }
    if (!value || !value[0])
        return PROBLEM(problem, "%s needs a value: %s %s", row->name, row->name, row->placeholder);
    switch (row->kind) {
    case TEXT:
        *(const char **)field = value;
        return 0;
    case ASSIGNMENT:
        if (value[0] == '=' || !strchr(value, '='))
            return PROBLEM(problem, "%s takes KEY=VALUE, not '%s'", row->name, value);
        return add_word(field, value, problem);
    case LIST:
        return add_word(field, value, problem);
    case PLATFORM:
        return store_platform(value, field, problem);
    default:
        return store_quantity(row, value, field, problem);
    }
}

/* Gives the word after the option and its value. */
static char *const *parse_option(char *const *words, struct request *request, struct problem *problem)
{
    const char *word = *words++;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    for (const struct option_row *row = option_rows; row < option_rows + COUNT_OF(option_rows); row++) {
        if (strlen(row->name) != length || strncmp(row->name, word, length) != 0)
            continue;
        if (!value && row->kind != SWITCH && *words && !starts_with(*words, "--"))
            value = *words++;
        store(row, value, request, problem);
        return words;
    }
    (void)PROBLEM(problem, "unknown option %.*s; see glovebox --help", (int)length, word);
    return words;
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
        words = parse_option(words, request, problem);
    }
    return parse_command(words, request, problem);
}
