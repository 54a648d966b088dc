/* The commands. One table serves dispatch, the help, the man page and shell completion. */
#pragma once

#include "base/macros.h"

/* Which of the library's options a command takes. */
enum takes { TAKES_NONE, TAKES_RUN, TAKES_CREATE };

/* What a shell offers for its operands. */
enum operands { OPERANDS_NONE, OPERANDS_FILES, OPERANDS_SANDBOX, OPERANDS_CHECKPOINT };

struct subcommand {
    const char *name;
    int (*main)(char *const *words); /* they start at the command's name; gives the exit status */
    const char *usage;               /* what follows the name; a line for each form */
    const char *summary;             /* a phrase with no quotation marks, colons or brackets */
    const char *details;             /* sentences in lines of up to 80 columns, or NULL */
    enum takes takes;
    enum operands operands;
    const char *words; /* its own options and keywords, separated by spaces; or NULL */
    struct reworded_option {
        const char *name, *help;
    } reworded[3]; /* the library's options that have another meaning or default here */
};

/* It ends with a row that has no name. */
extern const struct subcommand subcommands[];

/* NULL, after a message, if there is none. */
const struct subcommand *find_subcommand(const char *name);

int command_run(char *const *words);
int command_create(char *const *words);
int command_list(char *const *words);
int command_remove(char *const *words);
int command_pause(char *const *words);
int command_checkpoint(char *const *words);
int command_checkpoints(char *const *words);
int command_restore(char *const *words);
int command_fork(char *const *words);
int command_policy(char *const *words);
int command_verify(char *const *words);
int command_mcp(char *const *words);
int command_template(char *const *words);
int command_server(char *const *words);
int command_bytecode(char *const *words);
int command_doctor(char *const *words);
int command_completion(char *const *words);
int command_help(char *const *words);

bool asks_for_help(const char *word);

/* Each gives the exit status. */
int print_command_help(const char *name);
int print_manual(void);

/* What a command with at most one switch was given. */
struct operand_list {
    char *const *items; /* NULL-terminated; a switch that was among them is not */
    size_t count;
    bool has_switch;
};

/* Takes from `least` to `most` operands, and the switch if that is not NULL. Gives -1 to go on, or else the
 * exit status, having shown the help or the mistake. It reorders `words`. */
int take_operands(char *const *words, const char *switch_name, size_t least, size_t most,
                  struct operand_list *operands);
