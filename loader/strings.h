/* A program's arguments or environment: NUL-terminated strings end to end, as they will lie on its stack.
 * The bytes are charged to a ledger. A zeroed list is empty. */
#pragma once

#include "base/caller.h"
#include "base/ledger.h"

struct strings {
    char *bytes;
    size_t size, capacity, count;
};

/* What the list takes of a stack: its bytes, and a pointer for each string. */
static inline size_t strings_cost(const struct strings *strings)
{
    return strings->size + strings->count * sizeof(guest_addr);
}

/* `text` is not part of the list. */
int strings_append(struct strings *strings, struct ledger *ledger, const char *text);
int strings_prepend(struct strings *strings, struct ledger *ledger, const char *text);

/* The list is not empty. */
void strings_drop_first(struct strings *strings);

/* Appends the guest's NULL-terminated vector, which may itself be NULL. -E2BIG for an overlong string, or
 * once the list costs more than `room`. Other tasks may run. */
int strings_copy_in(struct strings *strings, struct ledger *ledger, struct caller *caller, guest_addr vector,
                    size_t room);

void strings_release(struct strings *strings, struct ledger *ledger);
