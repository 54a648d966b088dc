/* A sandbox's folder, and the two locks that order all work on it.
 *
 * The keeper holds one for as long as it lives. It alone writes the state while it does. A client holds the
 * other, the turn, to start or stop a keeper or to change any other file. So a client that has the turn and
 * finds no keeper knows that none will come. */
#pragma once

#include "host/keeper/sandboxes.h"
#include "host/policy/policy.h"

#define CHECKPOINTS_FOLDER "checkpoints"
#define TURN_FILE "lock"
#define KEEPER_FILE "keeper"
#define STATE_FILE "state"
#define POLICY_FILE "policy.json"
#define CEILING_FILE "ceiling.json"
#define NOTICES_FILE "notices"
#define USAGE_FILE "usage"
#define VIEW_LOG_FILE "view-log" /* a link, in a sandbox that builds a template */

/* Only a keeper that has saved everything removes it, so one that nobody answers means lost changes. */
#define SOCKET_FILE "socket"

/* How long a client waits for its turn, and for a keeper's answer. */
#define CLIENT_PATIENCE (300 * SECOND)

struct place {
    const char *name;
    int section, folder, turn; /* each may be negative */
};

#define AUTO_PLACE(variable) \
    CLEANUP(place_close) struct place variable = {.section = -1, .folder = -1, .turn = -1}

void place_close(struct place *place);

/* Opens the folder of all sandboxes. */
int place_find(struct place *place, struct sandbox_name name, struct problem *problem);

/* Then each of these opens the sandbox's own, or gives -ENOENT. The second also takes the turn, and removes
 * a sandbox that has expired. */
int place_open(struct place *place, struct problem *problem);
int place_claim(struct place *place, struct problem *problem);

/* place_find and place_claim. */
int place_take(struct place *place, struct sandbox_name name, struct problem *problem);

/* With the turn: stops its keeper and deletes it. */
int place_remove(const struct place *place, struct problem *problem);

/* Its lifetime is over, or the owner that it was to die with has gone. */
bool place_expired(const struct place *place);

/* Whether what is written here must survive a power cut. */
bool place_is_durable(const struct place *place);

/* Owners hold a FIFO open for writing, so that anyone can tell whether some remain, keeper or no keeper. */
const char *owners_file(enum ownership ownership);
int owners_join(int folder, enum ownership ownership);

/* A descriptor that hangs up when the last owner goes. -ENOENT if it never had one; -EPIPE if all have gone.
 */
int owners_watch(int folder, enum ownership ownership);

/* Reads POLICY_FILE or CEILING_FILE. A missing one is a policy that allows nothing. */
int place_read_policy(const struct place *place, const char *file, struct policy **policy,
                      struct problem *problem);

/* For a failure of the host's: "cannot ACTION sandbox NAME: cause". Passes a success on. Its result is never
 * one that sandboxes.h gives a meaning. */
int place_explain(const struct place *place, int result, const char *action, struct problem *problem);
