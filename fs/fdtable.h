/* A table of descriptors. Each holds one reference to its file. */
#pragma once

#include "fs/file.h"

struct fdtable;

/* Linux's fs.nr_open: no descriptor reaches it. */
enum { FD_LIMIT = 1 << 20 };

/* NULL when memory is short. */
struct fdtable *fdtable_create(struct ledger *ledger);
struct fdtable *fdtable_copy(const struct fdtable *table);

struct fdtable *fdtable_get(struct fdtable *table);
void fdtable_put(struct fdtable *table);
bool fdtable_shared(const struct fdtable *table);

/* The owner of its POSIX record locks. A copy starts with none. */
struct lock_owner *fdtable_locks(struct fdtable *table);

/* Swaps a shared table for a copy. -ENOMEM leaves it as it was. */
int fdtable_unshare(struct fdtable **table);
void fdtable_close_on_exec(struct fdtable *table);

/* A new reference, or NULL. fd_get does not see O_PATH files; fd_get_any does. */
struct file *fd_get(const struct fdtable *table, int fd);
struct file *fd_get_any(const struct fdtable *table, int fd);

/* Takes a reference of its own. Returns the lowest free descriptor in [lowest, limit), or -EMFILE. */
int fd_install(struct fdtable *table, struct file *file, bool close_on_exec, int lowest, uint64_t limit);
int fd_close(struct fdtable *table, int fd);

/* What fd_install would return now. */
int fd_lowest_free(struct fdtable *table, int lowest, uint64_t limit);

/* As dup2: takes a reference of its own, and closes what was at `fd`. Returns `fd`, or -ENOMEM. */
int fd_replace(struct fdtable *table, int fd, struct file *file, bool close_on_exec);

/* `fd` is open. */
bool fd_close_on_exec(const struct fdtable *table, int fd);
void fd_set_close_on_exec(struct fdtable *table, int fd, bool close_on_exec);

/* No descriptor from this number on is open. */
int fdtable_capacity(const struct fdtable *table);

/* The first open descriptor from `fd` on, or -1. */
int fd_next(const struct fdtable *table, int fd);

/* Its objects are a `struct fdtable`. The descriptors are its links, so a file may refer to a process. */
extern const struct object_kind fdtable_kind;
