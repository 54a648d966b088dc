/* The tools. One table gives their schemas and checks their arguments, so the two cannot disagree. */
#pragma once

#include "host/mcp/message.h"
#include "host/mcp/workspace.h"

#include <stdatomic.h>

/* How long a tool waits before it looks at `cancelled` again. */
enum { TOOL_PATIENCE_MS = 50 };

struct tool_use {
    const cJSON *arguments; /* they have been checked */
    struct workspace *workspace;
    struct reply *reply;
    const atomic_bool *cancelled;
};

enum parameter_kind {
    PARAMETER_TEXT,
    PARAMETER_SWITCH,
    PARAMETER_COUNT,
    PARAMETER_SECONDS,
    PARAMETER_ENCODING
};

struct tool_parameter {
    const char *name, *description;
    enum parameter_kind kind;
    bool required;
};

struct tool {
    const char *name, *description;
    void (*run)(const struct tool_use *use);
    bool read_only, needs_no_sandbox;
    struct tool_parameter parameters[4]; /* the last has no name */
};

/* NULL if there is none. */
const struct tool *tool_find(const char *name);

/* The array for tools/list. */
cJSON *tools_describe(const struct mcp_settings *settings, bool stateless);

/* False after a failure, which is in `reply`. `arguments` is an object or NULL. */
bool tool_accepts(const struct tool *tool, const cJSON *arguments, bool stateless, struct reply *reply);

/* The argument "timeout", but no more than the operator's. */
nanoseconds tool_timeout(const struct tool_use *use);

void tool_run_python(const struct tool_use *use);
void tool_run_command(const struct tool_use *use);
void tool_reset(const struct tool_use *use);
void tool_read_file(const struct tool_use *use);
void tool_write_file(const struct tool_use *use);
void tool_list_files(const struct tool_use *use);
