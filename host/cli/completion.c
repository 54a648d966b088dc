/* Completion scripts. The names of sandboxes and checkpoints are the first column of their listings. */
#include "host/cli/messages.h"
#include "host/cli/option_list.h"

#include <stdio.h>
#include <string.h>

#define FIRST_COLUMN " 2>/dev/null | awk 'NR > 1 { print $1 }'"

static void put_option_names(enum takes takes)
{
    for (const struct listed_option *option = list_options(); option->name; option++)
        if (takes_option(takes, option))
            printf(" --%s", option->name);
}

/* The branches of a `case` on the option before the word. bash and zsh differ only in the three actions. */
static void put_value_cases(const char *files, const char *choices, const char *end)
{
    for (const struct listed_option *option = list_options(); option->name; option++) {
        if (!option->value[0])
            continue;
        printf("    --%s) ", option->name);
        if (option->is_path)
            printf("%s; ", files);
        else if (!strcmp(option->name, "sandbox"))
            printf("%s$(\"$program\" ls" FIRST_COLUMN ")%s; ", choices, end);
        else if (!strcmp(option->name, "template"))
            printf("%s$(\"$program\" template ls" FIRST_COLUMN ")%s; ", choices, end);
        else if (!strcmp(option->name, "platform"))
            printf("%strap ptrace%s; ", choices, end);
        puts("return ;;");
    }
}

/* The body of a function for bash or zsh, which has set program, command, name, previous, word and position.
 */
static void put_function_body(const char *files, const char *choices, const char *end)
{
    static const char *const operands[] = {"none", "files", "sandbox", "checkpoint"};
    printf("  if ((position == 1)); then\n    %s--help --version", choices);
    for (const struct subcommand *command = subcommands; command->name; command++)
        printf(" %s", command->name);
    printf("%s\n    return\n  fi\n  case $previous in\n", end);
    put_value_cases(files, choices, end);
    puts("  esac\n  local offered operands\n  case $command in");
    for (const struct subcommand *command = subcommands; command->name; command++) {
        printf("    %s) operands=%s offered='--help %s", command->name, operands[command->operands],
               command->words ? command->words : "");
        put_option_names(command->takes);
        puts("' ;;");
    }
    printf("  esac\n"
           "  if [[ $word == -* || $operands == none ]]; then\n    %2$s$(echo $offered)%3$s\n"
           "  elif [[ $operands != files && ($position == 2 || $command == rm) ]]; then\n"
           "    %2$s$(\"$program\" ls" FIRST_COLUMN ")%3$s\n"
           "  elif [[ $operands == checkpoint ]]; then\n"
           "    %2$s$(\"$program\" checkpoints \"$name\"" FIRST_COLUMN ")%3$s\n"
           "  else\n    %1$s\n  fi\n}\n",
           files, choices, end);
}

static void put_bash(void)
{
    puts("_glovebox_offer() {\n  mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$word\")\n}\n"
         "_glovebox() {\n"
         "  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} name=${COMP_WORDS[2]} "
         "position=$COMP_CWORD\n"
         "  local word=${COMP_WORDS[position]} previous=${COMP_WORDS[position - 1]}\n"
         "  COMPREPLY=()\n"
         "  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${COMP_WORDS[position "
         "- 2]}; fi");
    put_function_body("compopt -o default 2>/dev/null", "_glovebox_offer \"", "\"");
    puts("complete -F _glovebox glovebox");
}

static void put_zsh(void)
{
    puts("#compdef glovebox\n"
         "_glovebox() {\n"
         "  local program=$words[1] command=$words[2] name=$words[3] position=$((CURRENT - 1))\n"
         "  local word=$words[CURRENT] previous=$words[CURRENT-1]\n"
         "  if [[ $word == --*=* ]]; then previous=${word%%=*}; compset -P 1 '*='; fi");
    put_function_body("_files", "compadd -- ", "");
    puts("if [[ $funcstack[1] == _glovebox ]]; then _glovebox \"$@\"; else compdef _glovebox glovebox; fi");
}

static void put_fish_option(const struct listed_option *option)
{
    fputs("complete -c glovebox -n '__glovebox_in", stdout);
    for (const struct subcommand *command = subcommands; command->name; command++)
        if (takes_option(command->takes, option))
            printf(" %s", command->name);
    printf("' -l %s%s", option->name, option->is_path ? " -rF" : option->value[0] ? " -x" : "");
    if (!strcmp(option->name, "sandbox"))
        fputs(" -a '(__glovebox_names ls)'", stdout);
    else if (!strcmp(option->name, "template"))
        fputs(" -a '(__glovebox_names template ls)'", stdout);
    else if (!strcmp(option->name, "platform"))
        fputs(" -a 'trap ptrace'", stdout);
    fputs(" -d '", stdout);
    for (const char *next = option->help; *next; next++)
        printf("%s%c", *next == '\'' ? "\\" : "", *next);
    puts("'");
}

static void put_fish(void)
{
    puts("function __glovebox_in\n  set -l words (commandline -opc)\n  contains -- \"$words[2]\" $argv\nend\n"
         "function __glovebox_at\n  test (count (commandline -opc)) -eq $argv[1]\nend\n"
         "function __glovebox_names\n  glovebox $argv" FIRST_COLUMN "\nend\n"
         "complete -c glovebox -f\n"
         "complete -c glovebox -l help\n"
         "complete -c glovebox -n '__glovebox_at 1' -l version\n"
         "complete -c glovebox -n '__glovebox_in policy; and __glovebox_at 3' -F");
    for (const struct subcommand *command = subcommands; command->name; command++) {
        const char *name = command->name;
        printf("complete -c glovebox -n '__glovebox_at 1' -a %s -d '%s'\n", name, command->summary);
        if (command->words)
            printf("complete -c glovebox -n '__glovebox_in %s' -a '%s'\n", name, command->words);
        if (command->operands == OPERANDS_FILES)
            printf("complete -c glovebox -n '__glovebox_in %s' -F\n", name);
        if (command->operands >= OPERANDS_SANDBOX)
            printf("complete -c glovebox -n '__glovebox_in %s; and __glovebox_at 2' -a '(__glovebox_names "
                   "ls)'\n",
                   name);
        if (command->operands == OPERANDS_CHECKPOINT)
            printf("complete -c glovebox -n '__glovebox_in %s; and __glovebox_at 3' "
                   "-a '(__glovebox_names checkpoints (commandline -opc)[3])'\n",
                   name);
    }
    for (const struct listed_option *option = list_options(); option->name; option++)
        put_fish_option(option);
}

int command_completion(char *const *words)
{
    static const struct {
        const char *name;
        void (*put)(void);
    } shells[] = {{"bash", put_bash}, {"zsh", put_zsh}, {"fish", put_fish}};
    struct operand_list operands;
    int status = take_operands(words, NULL, 1, 1, &operands);
    if (status >= 0)
        return status;
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (!strcmp(operands.items[0], shells[i].name)) {
            shells[i].put();
            return finish_output(0);
        }
    }
    say("completion takes bash, zsh or fish, not '%s'", operands.items[0]);
    return STATUS_FAILED;
}
