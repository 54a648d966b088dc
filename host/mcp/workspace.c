#include "host/mcp/workspace.h"

#include "base/panic.h"
#include "host/mcp/memory.h"

#include <sys/random.h>

#define FIRST_STATE "start"

struct random_name random_name(void)
{
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != sizeof bits)
        panic("the host gives no random bytes");
    struct random_name name;
    snprintf(name.text, sizeof name.text, "%016lx%016lx", bits[0], bits[1]);
    return name;
}

void workspace_close(struct workspace *workspace)
{
    if (!workspace->context)
        return;
    glovebox_context_free(TAKE(workspace->context));
    glovebox_sandbox_remove(workspace->name, NULL);
    close(workspace->owner);
    workspace->used = workspace->has_variables = false;
}

static int create(struct workspace *workspace, const struct mcp_settings *settings, glovebox_error *error)
{
    struct workspace made = {0};
    snprintf(made.name, sizeof made.name, "mcp-%.16s", random_name().text);
    TRY(glovebox_context_open(made.name, NULL, NULL, &made.context, error));
    int result =
        glovebox_sandbox_create(made.name, settings->options, GLOVEBOX_OWNER_REMOVES, &made.owner, error);
    if (result < 0)
        glovebox_context_free(made.context);
    else if (settings->one_sandbox_ever &&
             (result = glovebox_sandbox_checkpoint(made.name, FIRST_STATE, error)) < 0)
        workspace_close(&made);
    else
        *workspace = made;
    return result;
}

bool workspace_open(struct workspace *workspace, struct reply *reply)
{
    glovebox_error error;
    if (!workspace->context && workspace->name[0] && reply->settings->one_sandbox_ever)
        REPLY_FAIL(
            reply,
            "the sandbox is gone, and a new one would escape the limits on the network; restart the server");
    else if (!workspace->context && create(workspace, reply->settings, &error) < 0)
        REPLY_FAIL(reply, "cannot make a sandbox: %s", error.message);
    workspace->used = workspace->context;
    return workspace->used;
}

bool workspace_clear(struct workspace *workspace, struct reply *reply)
{
    if (!workspace->used)
        return true;
    if (!reply->settings->one_sandbox_ever) {
        workspace_close(workspace);
        return true;
    }
    glovebox_error error;
    glovebox_context_release(workspace->context);
    if (glovebox_sandbox_restore(workspace->name, FIRST_STATE, &error) < 0) {
        REPLY_FAIL(reply, "cannot reset the sandbox: %s", error.message);
        return false;
    }
    workspace->used = workspace->has_variables = false;
    return true;
}

bool workspace_was_lost(struct workspace *workspace)
{
    AUTO_FREE char *json = NULL;
    if (!workspace->context || glovebox_sandbox_inspect(workspace->name, &json, NULL) != GLOVEBOX_NOT_FOUND)
        return false;
    workspace_close(workspace);
    return true;
}
