/* A table of descriptors. Each holds one reference to its file. */
#pragma once

#include "fs/file.h"

struct fdtable;

/* NULL when memory is short. */
struct fdtable *fdtable_create(struct ledger *ledger);
struct fdtable *fdtable_copy(const struct fdtable *table);

struct fdtable *fdtable_get(struct fdtable *table);
void fdtable_put(struct fdtable *table);
bool fdtable_shared(const struct fdtable *table);
void fdtable_close_on_exec(struct fdtable *table);

/* A new reference, or NULL. fd_get does not see O_PATH files; fd_get_any does. */
struct file *fd_get(const struct fdtable *table, int fd);
struct file *fd_get_any(const struct fdtable *table, int fd);

/* Takes a reference of its own. Returns the lowest free descriptor in [lowest, limit), or -EMFILE. */
int fd_install(struct fdtable *table, struct file *file, bool close_on_exec, int lowest, uint64_t limit);
int fd_close(struct fdtable *table, int fd);

/* The first open descriptor from `fd` on, or -1. */
int fd_next(const struct fdtable *table, int fd);
