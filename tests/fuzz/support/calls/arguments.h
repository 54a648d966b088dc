/* The kinds of each action's arguments, from the syscall table, and likely values for each kind. */
#pragma once

#include "tests/fuzz/support/calls/script.h"

enum kind {
    KIND_ANY,
    KIND_FD,
    KIND_INT,
    KIND_SIZE,
    KIND_FLAGS,
    KIND_SIGNAL,
    KIND_ADDRESS,
    KIND_PATH,
    KIND_INPUT
};

struct signature {
    const char *name; /* NULL if there is no such action */
    size_t count;
    enum kind kinds[6];
};

/* `action` is below SYSCALL_LIMIT. */
const struct signature *signature_of(unsigned action);

/* `choice` is below TAG_NUMBER. */
uint64_t likely_number(enum kind kind, unsigned choice);
const char *likely_path(unsigned choice);
