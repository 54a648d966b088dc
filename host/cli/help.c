#include "host/cli/messages.h"
#include "host/cli/option_list.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { OPTION_WIDTH = 21 };

static void print_usage(const struct subcommand *command)
{
    for (const char *form = command->usage; form;) {
        int length = (int)strcspn(form, "\n");
        printf("%-6s glovebox %s %.*s\n", form == command->usage ? "Usage:" : "", command->name, length,
               form);
        form = form[length] ? form + length + 1 : NULL;
    }
}

static void print_option(const struct subcommand *command, const struct listed_option *option)
{
    const char *help = option->help;
    for (size_t i = 0; i < COUNT_OF(command->reworded) && command->reworded[i].name; i++)
        if (!strcmp(command->reworded[i].name, option->name))
            help = command->reworded[i].help;
    printf("  --%s %-*s %s\n", option->name, OPTION_WIDTH - 1 - (int)strlen(option->name), option->value,
           help);
}

/* Those of the command for which `chosen` gives `wanted`. */
static void print_options(const char *heading, const struct subcommand *command,
                          bool (*chosen)(const struct listed_option *), bool wanted)
{
    printf("\n%s\n", heading);
    for (const struct listed_option *option = list_options(); option->name; option++)
        if (takes_option(command->takes, option) && chosen(option) == wanted)
            print_option(command, option);
}

static bool is_for_commands(const struct listed_option *option)
{
    return option->command;
}

static bool is_for_run(const struct listed_option *option)
{
    return takes_option(TAKES_RUN, option);
}

static void print_run_options(void)
{
    print_options("Options of a command, with their defaults:", find_subcommand("run"), is_for_commands,
                  true);
    print_options("Options of its sandbox; for a lasting one, give them to create:", find_subcommand("run"),
                  is_for_commands, false);
}

int print_command_help(const char *name)
{
    const struct subcommand *command = find_subcommand(name);
    if (!command)
        return STATUS_FAILED;
    print_usage(command);
    printf("\n%c%s.\n", toupper(command->summary[0]), command->summary + 1);
    if (command->details)
        puts(command->details);
    if (command->takes == TAKES_RUN) {
        print_run_options();
        printf("\n%s\n\nExit status: %c%s\n", about_values, tolower(about_exit_status[0]),
               about_exit_status + 1);
    } else if (command->takes == TAKES_CREATE) {
        print_options("Options of the sandbox, with their defaults:", command, is_for_commands, false);
        print_options("Its first files, and defaults for its commands:", command, is_for_commands, true);
        printf("\n%s\n", about_values);
    }
    return finish_output(0);
}

int command_help(char *const *words)
{
    if (words[1])
        return strcmp(words[1], "--man") ? print_command_help(words[1]) : print_manual();
    printf("Usage: glovebox run %s\n       glovebox COMMAND [--help] ...\n       glovebox "
           "--version\n\n%s\n\nCommands:\n",
           subcommands[0].usage, about_glovebox);
    for (const struct subcommand *command = subcommands; command->name; command++)
        printf("  %-13s%s\n", command->name, command->summary);
    print_run_options();
    print_options("Options of create alone:", find_subcommand("create"), is_for_run, false);
    printf("\n%s\n\nExit status: %c%s\n", about_values, tolower(about_exit_status[0]), about_exit_status + 1);
    return finish_output(0);
}
