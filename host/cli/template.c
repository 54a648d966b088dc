/* glovebox template */
#include "base/scope.h"
#include "host/cli/commands.h"
#include "host/cli/listing.h"
#include "host/cli/messages.h"
#include "host/cli/options.h"

#include <stdio.h>
#include <string.h>

struct build_order {
    const char *name, *setup, *requirements;
    char *imports;
};

/* Gives the value if `*words` is this option, and moves past both. */
static const char *take_value(char *const **words, const char *option, struct problem *problem)
{
    const char *word = **words;
    size_t length = strlen(option);
    if (strcspn(word, "=") != length || !starts_with(word, option))
        return NULL;
    const char *next = *++*words;
    const char *value = word[length]                       ? word + length + 1
                        : next && !starts_with(next, "--") ? *(*words)++
                                                           : "";
    if (!value[0])
        (void)PROBLEM(problem, "%s needs a value", option);
    return value;
}

static void add_imports(struct build_order *order, const char *more, struct problem *problem)
{
    AUTO_FREE char *earlier = TAKE(order->imports);
    char *joined;
    if (asprintf(&joined, "%s%s%s", earlier ? earlier : "", earlier ? "," : "", more) < 0)
        (void)OUT_OF_MEMORY(problem);
    else
        order->imports = joined;
}

static void set_once(const char **field, const char *value, const char *what, struct problem *problem)
{
    if (*field)
        (void)PROBLEM(problem, "a template has one %s, but '%s' follows '%s'", what, value, *field);
    *field = value;
}

static char *const *parse_word(char *const *words, struct build_order *order, glovebox_options *options,
                               struct problem *problem)
{
    const char *value;
    if ((value = take_value(&words, "--import", problem)))
        add_imports(order, value, problem);
    else if ((value = take_value(&words, "--setup", problem)))
        set_once(&order->setup, value, "--setup", problem);
    else if ((value = take_value(&words, "--requirements", problem)))
        set_once(&order->requirements, value, "--requirements", problem);
    else if (words[0][0] == '-')
        return parse_option(options, words, problem);
    else
        set_once(&order->name, *words++, "name", problem);
    return words;
}

static int build(char *const *words)
{
    AUTO_OPTIONS options = make_options();
    if (!options)
        return STATUS_FAILED;
    struct problem problem = {0};
    struct build_order order = {0};
    while (*words && !asks_for_help(*words))
        words = parse_word(words, &order, options, &problem);
    AUTO_FREE char *imports = order.imports;
    if (*words)
        return print_command_help("template");
    if (!order.name)
        (void)PROBLEM(&problem, "a name is needed: glovebox template build NAME [OPTIONS]");
    if (problem.status) {
        say("%s", problem.message);
        return STATUS_FAILED;
    }
    glovebox_error error;
    return status_for(
        glovebox_template_build(order.name, imports, order.setup, order.requirements, options, &error),
        &error);
}

static int list(bool as_json)
{
    static const struct column columns[] = {
        {"NAME", "name", CELL_TEXT},           {"PYTHON", "python", CELL_TEXT},
        {"STORED", "stored_bytes", CELL_SIZE}, {"BUILT", "built", CELL_DATE},
        {"IMPORTS", "imports", CELL_TEXT},     {0}};
    glovebox_error error;
    AUTO_FREE char *json = NULL;
    int result = glovebox_template_list(&json, &error);
    if (result < 0)
        return status_for(result, &error);
    if (!as_json)
        return print_table(json, columns);
    fputs(json, stdout);
    return finish_output(0);
}

static int remove_all(char *const *names)
{
    int status = 0;
    for (glovebox_error error; *names; names++)
        status |= status_for(glovebox_template_remove(*names, &error), &error);
    return status;
}

int command_template(char *const *words)
{
    const char *verb = words[1] ? words[1] : "";
    if (!strcmp(verb, "build"))
        return build(words + 2);
    struct operand_list operands;
    int status = take_operands(words, strcmp(verb, "ls") ? NULL : "--json", 0, SIZE_MAX, &operands);
    if (status >= 0)
        return status;
    if (!strcmp(verb, "ls") && operands.count == 1)
        return list(operands.has_switch);
    if (!strcmp(verb, "rm") && operands.count > 1)
        return remove_all(operands.items + 1);
    say("template takes build NAME, ls, or rm NAME; see glovebox template --help");
    return STATUS_FAILED;
}
