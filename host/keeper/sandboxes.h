/* Lasting sandboxes, by name. Any thread of any process may call these at any time: they keep no state, and
 * leave signals, the environment and the caller's children alone. They block, for well under a millisecond
 * on an awake sandbox unless they save it.
 *
 * `home` is the store's folder, or NULL for the usual one. Each gives 0, or a negative errno with a problem:
 * -ENOENT for no such sandbox or checkpoint, -EEXIST for a name in use, -EINVAL for a bad name, option or
 * policy, -EACCES for a policy above its ceiling, -EBADMSG for a damaged file, and others for the rest. */
#pragma once

#include "host/broker/result.h"
#include "host/store/settings.h"

struct sandbox_name {
    const char *home, *name;
};

/* What happens when the last copy of an owner's descriptor closes, even if the owner was killed. An owned
 * sandbox still sleeps and wakes. One that is to be removed is never synced to disk. */
enum ownership { OWNER_NONE, OWNER_REMOVES, OWNER_PAUSES };

/* A sandbox that is named so, and goes with its owner, is the workings of a template's build. */
#define BUILD_SANDBOX_PREFIX "template-build-"

/* A client's hold on an awake sandbox. A visit serves one request to the sentry. */
struct visit {
    int control, streams;       /* to the sentry, in the parts of CHANNEL_CONTROL and CHANNEL_STREAMS */
    int keeper;                 /* for visit_network; it hangs up when the keeper has gone */
    struct limits limits;       /* the sandbox's own, which are also its commands' defaults */
    char *python;               /* the interpreter's path, or NULL if there is none */
    struct strings environment; /* what each command starts from */
    struct strings options;     /* as in struct settings */
    struct strings notices;     /* raw text for the user, such as that changes were lost; given once */
};

struct sandbox_plan {
    /* Checked and stored, with paths made absolute and the interpreter resolved. The command and what
     * concerns only a command (--in, --out, --stdin, --report, --trace) are ignored. */
    const struct request *request;
    const char *snapshot;           /* the path of one to start from, or NULL */
    const char *template;           /* its name, for the listing; or NULL */
    const char *policy;             /* JSON text in place of the request's rules, or NULL */
    const char *ceiling;            /* JSON text of a policy that this sandbox's may only narrow, or NULL */
    const struct strings *metadata; /* KEY=VALUE, or NULL */
    nanoseconds idle, lifetime;     /* 0 for the defaults, of a minute and NEVER */
    enum ownership ownership;
    const char *view_log; /* the absolute path of a file for view_record, or NULL */
    /* If not NULL, it runs while the sandbox starts, and its failure is the creation's. */
    int (*check)(void *context, struct problem *problem);
    void *check_context;
};

/* Leaves it awake, or else leaves nothing. `*owner` receives the owner's descriptor if the plan has one.
 * With `visit` not NULL it also opens the first visit, which saves a trip. -ESTALE if the snapshot is
 * damaged, or is not for this host. */
int sandbox_create(struct sandbox_name name, const struct sandbox_plan *plan, int *owner, struct visit *visit,
                   struct problem *problem);

/* Wakes it if need be. Call visit_close after a success. */
int sandbox_visit(struct sandbox_name name, struct visit *visit, struct problem *problem);
void visit_close(struct visit *visit);

/* Adds what the whole sandbox was allowed and denied on the network since the visit began, and the hint.
 * Adds nothing if the keeper has gone. */
void visit_network(const struct visit *visit, struct run_result *result);

/* Becomes an owner, or one more. OWNER_NONE frees the sandbox from all its owners, and gives -1. */
int sandbox_own(struct sandbox_name name, enum ownership ownership, int *owner, struct problem *problem);

/* The owners that would have removed it now pause it. */
int sandbox_keep(struct sandbox_name name, struct problem *problem);

struct sandbox_info {
    char name[STORE_NAME_BYTES];
    struct settings settings;
    struct problem problem; /* if set, its settings cannot be read and are zeroed */
    enum ownership ownership;
    bool owned; /* some of those owners remain */
    bool awake;
    bool interrupted;  /* asleep because it was killed, so that its latest changes are lost */
    nanoseconds saved; /* the date of its state, or 0 if it has none */
    uint64_t stored_bytes;
    struct limits limits;
    /* These are 0 while it sleeps. */
    int32_t keeper_pid, sentry_pid;
    uint32_t visits, jobs;
    bool has_standby;
    nanoseconds cpu; /* since it woke */
    uint64_t memory;
};

struct sandbox_list {
    struct sandbox_info *items; /* by name */
    size_t count;
};

/* Neither wakes anything, and the list leaves out those that build templates. Free the result after a
 * success. */
int sandbox_inspect(struct sandbox_name name, struct sandbox_info *info, struct problem *problem);
int sandboxes_list(const char *home, struct sandbox_list *list, struct problem *problem);
void sandbox_info_free(struct sandbox_info *info);
void sandbox_list_free(struct sandbox_list *list);

/* Each returns once no process of the sandbox is left. After a failure to save, it is still running. The
 * first pause, checkpoint or fork of a sandbox that was killed fails, and says what was lost. */
int sandbox_remove(struct sandbox_name name, struct problem *problem);
int sandbox_pause(struct sandbox_name name, struct problem *problem);

/* Saves it, lets it go on, and keeps that state under the label, in place of any that had it. */
int sandbox_checkpoint(struct sandbox_name name, const char *label, struct problem *problem);

/* The same, but to a path outside the sandbox's folder, which is replaced atomically. */
int sandbox_export(struct sandbox_name name, const char *path, struct problem *problem);

/* Drops its present state for the checkpoint's, and leaves it asleep. A damaged checkpoint changes nothing.
 */
int sandbox_restore(struct sandbox_name name, const char *label, struct problem *problem);

struct checkpoint_info {
    char label[STORE_NAME_BYTES];
    nanoseconds saved;
    uint64_t bytes;
};

/* Oldest first. The caller frees `*items`. */
int sandbox_checkpoints(struct sandbox_name name, struct checkpoint_info **items, size_t *count,
                        struct problem *problem);
int sandbox_remove_checkpoint(struct sandbox_name name, const char *label, struct problem *problem);

/* A sleeping copy of it as it is now, with its settings and policy but no checkpoints or published ports. */
int sandbox_fork(struct sandbox_name name, const char *new_name, enum ownership ownership, int *owner,
                 struct problem *problem);

/* Both are JSON text, and the caller frees `*json`. A new policy is in force on return, and open connections
 * that it forbids are cut. `origin` names the text in messages. */
int sandbox_policy(struct sandbox_name name, char **json, struct problem *problem);
int sandbox_set_policy(struct sandbox_name name, const char *json, const char *origin,
                       struct problem *problem);

/* 1 if the ceiling changed, which drops the policy. */
int sandbox_set_ceiling(struct sandbox_name name, const char *json, struct problem *problem);

/* From now; or NEVER. */
int sandbox_set_lifetime(struct sandbox_name name, nanoseconds lifetime, struct problem *problem);

/* `assignment` is KEY=VALUE. */
int sandbox_set_metadata(struct sandbox_name name, const char *assignment, struct problem *problem);

/* Checks every byte of the state and the checkpoints. `findings` gets a line for each, sound or damaged, and
 * the result is -EBADMSG if any is damaged. */
int sandbox_verify(struct sandbox_name name, struct strings *findings, struct problem *problem);
