/* A program about to be loaded: its files, found by following #! lines and PT_INTERP, and its strings.
 *
 * Fill in the first group of fields and the strings, call program_open, load it (loader/load.h), and
 * release it whatever happened. */
#pragma once

#include "loader/elf.h"
#include "loader/strings.h"

enum { PROGRAM_PROBLEM_BYTES = 512 };

struct program {
    struct ledger *ledger;
    struct caller *caller;
    /* Opens an interpreter with execve's checks. On success the program owns the reference. */
    int (*open)(struct caller *caller, const char *path, struct file **file);
    const char *path;     /* as exec was given it; borrowed */
    bool path_will_close; /* it names a close-on-exec descriptor, so no interpreter could open it */
    uint64_t stack_limit; /* RLIMIT_STACK */

    struct strings arguments, environment;
    struct elf executable;
    struct elf interpreter;              /* empty for a static program */
    char problem[PROGRAM_PROBLEM_BYTES]; /* the cause of a failure in words, or empty if the errno says it */
};

/* Copies execve's two vectors, within the share of the stack that Linux allows them. */
int program_copy_strings(struct program *program, guest_addr arguments, guest_addr environment);

/* Takes a reference of its own to `file`, which `path` names. Other tasks may run. */
int program_open(struct program *program, struct file *file);

/* Records the cause of a failure, and returns `error`. */
int program_fail(struct program *program, int error, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void program_release(struct program *program);

#define AUTO_PROGRAM CLEANUP(program_release) struct program
