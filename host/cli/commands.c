#include "host/cli/commands.h"

#include "host/cli/copy.h"
#include "host/cli/messages.h"

#include <stdio.h>
#include <string.h>

const struct subcommand subcommands[] = {
    {"run", command_run, "[OPTIONS] [SCRIPT.py | - | -c CODE | -m MODULE] [ARG...]", "run Python",
     "The script alone is copied in; --in app:. brings its neighbours. With no script,\n"
     "on a terminal, it starts the prompt. Options end at the script.",
     .takes = TAKES_RUN, .operands = OPERANDS_FILES},
    {"exec", command_run, "[OPTIONS] -- PROGRAM [ARG...]", "run any program", NULL, .takes = TAKES_RUN,
     .operands = OPERANDS_FILES},
    {"create", command_create, "NAME [OPTIONS]", "make a sandbox that lasts",
     "Use it with run --sandbox NAME and exec --sandbox NAME. Its files, packages and\n"
     "background processes carry over. Its time, output, folder and environment\n"
     "options are the defaults for each command.",
     .takes = TAKES_CREATE},
    {"ls", command_list, "[--json]", "list the lasting sandboxes", .words = "--json"},
    {"rm", command_remove, "NAME...", "remove a sandbox, with its files and checkpoints",
     .operands = OPERANDS_SANDBOX},
    {"cp", command_copy, "SRC NAME:DST\n[--max-files SIZE] NAME:SRC DST",
     "copy a file or folder into or out of a sandbox", "A relative path in the sandbox starts at /home/user.",
     .operands = OPERANDS_FILES, .words = "--max-files"},
    {"pause", command_pause, "NAME", "put a sandbox to sleep on disk", "The next use wakes it.",
     .operands = OPERANDS_SANDBOX},
    {"checkpoint", command_checkpoint, "[--rm] NAME LABEL",
     "keep the present state of a sandbox under a label",
     "The sandbox goes on running. With --rm, the checkpoint is removed instead.",
     .operands = OPERANDS_CHECKPOINT, .words = "--rm"},
    {"checkpoints", command_checkpoints, "[--json] NAME", "list the checkpoints of a sandbox",
     .operands = OPERANDS_SANDBOX, .words = "--json"},
    {"restore", command_restore, "NAME LABEL", "take a sandbox back to a checkpoint",
     "What it has done since is dropped.", .operands = OPERANDS_CHECKPOINT},
    {"fork", command_fork, "NAME NEW", "copy a sandbox as it is now",
     "The copy has the same files, processes and settings, and no checkpoints.",
     .operands = OPERANDS_SANDBOX},
    {"policy", command_policy, "NAME [FILE]", "show or replace the network rules of a sandbox",
     "FILE is JSON, as for --policy, or - for standard input.", .operands = OPERANDS_SANDBOX},
    {"verify", command_verify, "NAME", "check every stored byte of a sandbox",
     "The exit status is 125 if anything is damaged. Nothing is changed.", .operands = OPERANDS_SANDBOX},
    {"mcp", command_mcp, "[OPTIONS]", "serve an agent by the Model Context Protocol",
     "It speaks on standard input and output, and its sandboxes end with it. No tool\n"
     "can loosen a sandbox's options. Its own options:\n"
     "  --max-text SIZE         text in a result (20K)\n"
     "  --max-images SIZE       images in a result, together (2M)\n"
     "  --max-sandboxes N       sandboxes at once (8)\n"
     "  --reclaim-after TIME    at that limit, replace one unused for this long (1h)",
     .takes = TAKES_CREATE, .words = "--max-text --max-images --max-sandboxes --reclaim-after",
     .reworded = {{"timeout", "the longest that a call may take (30s)"},
                  {"idle", "sleep to disk after this long unused (none)"}}},
    {"template", command_template,
     "build NAME [--import A,B] [--setup FILE.py] [--requirements FILE] [OPTIONS]\nls [--json]\nrm NAME...",
     "build, list or remove templates",
     "A template is a Python that has done its imports, for run --template NAME. The\n"
     "one named data, with numpy, pandas and matplotlib, builds itself. The options\n"
     "of build are --python, --env, the limits, and those of the network.",
     .operands = OPERANDS_FILES,
     .words = "build ls rm --import --setup --requirements --python --allow --json"},
    {"bytecode", command_bytecode, "[PYTHON...]", "compile packages ahead of time",
     "It is for packages installed without .pyc files, as uv leaves them. Otherwise\n"
     "it happens in the background, after the first run that needs it.",
     .operands = OPERANDS_FILES},
    {"serve", command_server, "[--listen ADDR:PORT] [OPTIONS]",
     "serve sandboxes over HTTP, with the API of E2B",
     "The key is $GLOVEBOX_API_KEY, or is made and printed. The options of a sandbox\n"
     "are limits that no request can pass. Its own options:\n"
     "  --listen ADDR:PORT      where to listen (127.0.0.1:8420)\n"
     "  --max-sandboxes N       running at once (4 x the host's memory / --memory)\n"
     "  --max-stored N          running, paused and snapshots together (10 x that)\n"
     "  --request-timeout TIME  how long a client may stall (10s)",
     .takes = TAKES_CREATE, .words = "--listen --max-sandboxes --max-stored --request-timeout",
     .reworded = {{"timeout", "wall-clock time (none)"},
                  {"lifetime", "the longest life that a request may ask for (24h)"},
                  {"idle", "sleep to disk after this long unused (none)"}}},
    {"doctor", command_doctor, "[--json]", "show what this host offers", .words = "--json"},
    {"completion", command_completion, "bash | zsh | fish", "print a completion script for a shell",
     .words = "bash zsh fish"},
    {"help", command_help, "[COMMAND | --man]", "show help, or the source of the man page", .words = "--man"},
    {0},
};

const struct subcommand *find_subcommand(const char *name)
{
    for (const struct subcommand *command = subcommands; command->name; command++)
        if (!strcmp(name, command->name))
            return command;
    say("unknown command %s; see glovebox --help", name);
    return NULL;
}

bool asks_for_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h");
}

int take_operands(char *const *words, const char *switch_name, size_t least, size_t most,
                  struct operand_list *operands)
{
    const char *name = *words++;
    char **kept = (char **)words;
    *operands = (struct operand_list){.items = words};
    for (bool options = true; *words; words++) {
        char *word = *words;
        if (!options || word[0] != '-' || !word[1])
            kept[operands->count++] = word;
        else if (asks_for_help(word))
            return print_command_help(name);
        else if (!strcmp(word, "--"))
            options = false;
        else if (switch_name && !strcmp(word, switch_name))
            operands->has_switch = true;
        else {
            say("%s takes %s%s, not '%s'", name, switch_name ? "only " : "no option",
                switch_name ? switch_name : "", word);
            return STATUS_FAILED;
        }
    }
    kept[operands->count] = NULL;
    if (operands->count >= least && operands->count <= most)
        return -1;
    if (operands->count > most)
        say("'%s' is one word too many: glovebox %s %s", kept[most], name, find_subcommand(name)->usage);
    else
        say("%s needs more: glovebox %s %s", name, name, find_subcommand(name)->usage);
    return STATUS_FAILED;
}

int command_bytecode(char *const *words)
{
    struct operand_list operands;
    int status = take_operands(words, NULL, 0, SIZE_MAX, &operands);
    if (status >= 0)
        return status;
    status = 0;
    glovebox_error error;
    for (size_t i = 0; i < MAX(operands.count, 1); i++)
        status |= status_for(glovebox_bytecode_build(operands.items[i], &error), &error);
    return status;
}

int command_doctor(char *const *words)
{
    struct operand_list operands;
    int status = take_operands(words, "--json", 0, 0, &operands);
    if (status >= 0)
        return status;
    glovebox_error error;
    int can_run = glovebox_doctor(operands.has_switch, &error);
    return finish_output(can_run ? status_for(can_run, &error) : STATUS_FAILED);
}
