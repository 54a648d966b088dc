/* Serves a syscall from its row of table.def. */
#pragma once

#include "sentry/task.h"

enum argument_kind {
    ARGUMENT_NONE,
    ARGUMENT_INT,
    ARGUMENT_UINT,
    ARGUMENT_LONG,
    ARGUMENT_SIZE,
    ARGUMENT_FLAGS,
    ARGUMENT_MODE,
    ARGUMENT_SIGNAL,
    ARGUMENT_WORD,
    ARGUMENT_STRING,
    ARGUMENT_INPUT,
    ARGUMENT_BUFFER,
};

enum { SYSCALL_ARGUMENTS = 6 };

struct syscall {
    long (*serve)(struct task *task, const uint64_t *arguments); /* NULL if it is refused or unknown */
    int refusal;
    struct {
        uint8_t kind;
        uint16_t size;
    } arguments[SYSCALL_ARGUMENTS];
};

/* Leaves the result in the task's registers. */
void syscall_dispatch(struct task *task, long number);

/* For a call of the 32-bit interface, which is absent. */
void syscall_refuse_foreign(struct task *task);

/* What the stub should carry in the mailbox for each call. */
void syscall_list_prefetches(struct prefetch prefetches[SYSCALL_LIMIT][PREFETCHES_PER_CALL]);

/* Linux's name for it, or one made up in `spare`. */
const char *syscall_name(long number, char spare[static 32]);
