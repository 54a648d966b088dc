/* The man page, in roff. */
#include "host/cli/messages.h"
#include "host/cli/option_list.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void put_text(const char *text, size_t length)
{
    for (size_t i = 0; i < length && text[i]; i++) {
        if ((i == 0 || text[i - 1] == '\n') && strchr(".'", text[i]))
            fputs("\\&", stdout);
        if (text[i] == '-')
            putchar('\\');
        putchar(text[i]);
    }
}

static void put_lines(const char *text)
{
    put_text(text, SIZE_MAX);
    putchar('\n');
}

static void put_sentence(const char *phrase)
{
    putchar(toupper(phrase[0]));
    put_text(phrase + 1, SIZE_MAX);
    puts(".");
}

static void put_command(const struct subcommand *command)
{
    for (const char *form = command->usage; form;) {
        size_t length = strcspn(form, "\n");
        printf("%s\n\\fBglovebox %s\\fR ", form == command->usage ? ".TP" : ".TQ", command->name);
        put_text(form, length);
        putchar('\n');
        form = form[length] ? form + length + 1 : NULL;
    }
    put_sentence(command->summary);
    if (command->details)
        put_lines(command->details);
}

static const char *place_of(const struct listed_option *option)
{
    if (!option->one_shot && option->create)
        return "For create only.";
    if (!option->create)
        return "For run and exec.";
    return option->command ? "For run, exec and create."
                           : "For run and exec without --sandbox, and for create.";
}

static void put_option(const struct listed_option *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    put_text(option->name, SIZE_MAX);
    printf("\\fR \\fI%s\\fR\n", option->value);
    put_sentence(option->help);
    put_lines(place_of(option));
    if (option->repeats)
        puts("It may be repeated.");
}

int print_manual(void)
{
    printf(".TH GLOVEBOX 1 \"\" \"Glovebox %s\" \"User Commands\"\n", glovebox_version());
    puts(".SH NAME\nglovebox \\- run untrusted Python on a kernel of its own\n"
         ".SH SYNOPSIS\n.B glovebox\n.I COMMAND\n.RI [ ARG ...]\n.SH DESCRIPTION");
    put_lines(about_glovebox);
    puts(".SH COMMANDS");
    for (const struct subcommand *command = subcommands; command->name; command++)
        put_command(command);
    puts(".SH OPTIONS\nDefaults are in brackets.");
    put_lines(about_values);
    for (const struct listed_option *option = list_options(); option->name; option++)
        put_option(option);
    puts(".SH EXIT STATUS");
    put_lines(about_exit_status);
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B GLOVEBOX_HOME\nWhere sandboxes and templates are kept; by default glovebox in the XDG "
         "state folder.\n"
         ".TP\n.B GLOVEBOX_BYTECODE\nauto; manual, to compile packages only on request; or off.\n"
         ".TP\n.B GLOVEBOX_PROXY\nThe default for \\-\\-proxy.\n"
         ".SH EXAMPLES\n.EX");
    put_lines("glovebox run --in customers.csv --out results churn.py\n"
              "glovebox create box --allow @pypi\n"
              "glovebox exec --sandbox box -- pip install rich");
    puts(".EE");
    return finish_output(0);
}
