/* The store: the folder that holds sandboxes and templates, and the ways to change it that survive a crash.
 * docs/sandboxes.md has its layout. Functions give a negative errno on failure. */
#pragma once

#include "host/text/path.h"
#include "host/text/problem.h"
#include "host/text/strings.h"

enum { STORE_NAME_BYTES = 64 + 1 };

/* All that a home holds. */
#define SANDBOXES_FOLDER "sandboxes"
#define TEMPLATES_FOLDER "templates"
#define TEMPLATE_LOCKS_FOLDER "template-locks"
#define BYTECODE_FOLDER "bytecode"

#define HOME_VARIABLE "GLOVEBOX_HOME"

/* Sets the problem, and evaluates to `error`. */
#define FAILURE(problem, error, ...) (problem_with_status(problem, STATUS_FAILED, __VA_ARGS__), (error))

/* `kind` is for the message: "sandbox", "checkpoint" or "template". No valid name starts with a dot. */
int store_check_name(const char *kind, const char *name, struct problem *problem);

/* The absolute path of `home`, or of the usual one. It makes nothing. */
int store_find_home(const char *home, struct path *path, struct problem *problem);

/* Opens one of the store's folders, and makes what is missing. `home` is NULL for the usual one.
 * `path` receives the folder's absolute path, and may be NULL. */
int store_open(const char *home, const char *section, struct path *path, struct problem *problem);

/* A descriptor that holds the lock file `name`, which is made if need be. -ETIMEDOUT after `patience`. */
int store_lock(int folder, const char *name, nanoseconds patience);

/* Lets go even if a forked child has a copy. Accepts a negative descriptor. */
void store_unlock(const int *lock);
#define AUTO_LOCK __attribute__((unused)) CLEANUP(store_unlock) int

/* A file that takes its name only once it is whole. It is locked, so that a sweep can tell it from a stale
 * one. */
struct draft {
    int folder; /* borrowed */
    int fd;     /* or -1 */
    char name[32];
};

int draft_open(struct draft *draft, int folder);

/* With `durable`, the file and its name are on disk on return. It closes the draft, even on failure. */
int draft_commit(struct draft *draft, const char *name, bool durable);

/* Does nothing to a draft that is closed. */
void draft_discard(struct draft *draft);

/* Removes the drafts, files or folders, whose writers have died. */
void store_sweep(int folder);

/* Each replaces `name` atomically. The second makes a hard link, or a copy where it cannot. */
int store_write(int folder, const char *name, const char *text, bool durable);
int store_link(int from_folder, const char *from, int folder, const char *name, bool durable);

/* The caller frees `*text`. */
int store_read(int folder, const char *name, char **text);

/* The valid names in a folder, sorted. */
int store_list(int folder, struct strings *names);

/* A folder that is filled before it takes its name. `fd` is the folder. -EEXIST if the name is taken. */
int draft_open_folder(struct draft *draft, int folder);
int draft_commit_folder(struct draft *draft, const char *name, bool durable);

/* Takes the name away at once, and then deletes all that is beneath it. */
int store_remove_folder(int folder, const char *name, bool durable);
