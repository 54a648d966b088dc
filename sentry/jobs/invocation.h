/* A command's strings. They come from outside, and are not charged. A zeroed invocation has none yet. */
#pragma once

#include "base/control.h"

struct visit;

#define INVOCATION_MAX_BYTES (64 * MIB)

struct invocation {
    struct command_body counts;
    char *strings;
    size_t size;

    /* Each list ends with NULL. */
    char **arguments; /* the first is looked up on the guest's PATH if it has no slash */
    char **environment;
    char **exposed; /* host files inside GUEST_HOME, by their paths from it */
    char **folder;  /* at most one */
};

/* Copies the strings. -EPROTO if they do not match the counts. */
int invocation_set(struct invocation *invocation, struct command_body counts, const char *strings,
                   size_t size);

/* Receives COMMAND and its DATA, and adds whatever of `inherited` they do not override. */
int invocation_receive(struct invocation *invocation, struct visit *visit,
                       const struct invocation *inherited);

const char *invocation_folder(const struct invocation *invocation);

/* The arguments and the environment lie at the start of the strings, and take up this much. */
size_t invocation_list_bytes(const struct invocation *invocation, bool with_environment);

void invocation_clear(struct invocation *invocation);
