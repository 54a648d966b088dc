/* A sandbox's commands, which E2B calls processes. The sandbox has the list, whoever started them. */
#pragma once

#include "host/server/guest/state.h"

/* With its tag, the label of a command. So no request can name a context's. */
#define TAG_LABEL "tag:"

struct command_name {
    uint64_t id;
    int pid;
    bool has_pty, input_closed;
};

/* What glovebox_sandbox_commands gives, for the caller to delete. NULL after an error. */
cJSON *commands_list(struct exchange *exchange, struct sandbox *sandbox);

/* Whether a row of that list is a process to a client: not a context, and not over. */
bool command_is_shown(const cJSON *row);

/* A ProcessSelector has one of these. */
struct selector {
    int pid;
    const char *tag;
};

int selector_read(struct exchange *exchange, const cJSON *request, struct selector *selector);

/* With `or_ended`, it also finds one whose outcome nobody has had yet. */
int command_find(struct exchange *exchange, struct sandbox *sandbox, struct selector selector, bool or_ended,
                 struct command_name *name);
