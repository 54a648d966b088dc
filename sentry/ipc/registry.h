/* What System V segments and semaphore sets share: ids, keys and permissions. Every guest is the creator of
 * every object, so only the owner's permission bits matter. */
#pragma once

#include "base/caller.h"
#include "base/tree.h"

#include <sys/ipc.h>

struct ipc_object {
    struct tree_node id_node, key_node;
    struct ipc_perm permissions;
    int id;
    time_t changed;
};

/* A zeroed registry is empty. */
struct ipc_registry {
    struct tree by_id, by_key;
    int last_id;
};

static inline time_t ipc_now(void)
{
    return clock_read(CLOCK_REALTIME) / SECOND;
}

/* The first step of shmget and semget. Gives the key's object, or NULL if the caller is to make one. */
int ipc_lookup(const struct ipc_registry *registry, key_t key, int flags, struct ipc_object **object);

/* Gives the object its id, and returns that. */
int ipc_enter(struct ipc_registry *registry, struct ipc_object *object, struct caller *caller, key_t key,
              int flags);

/* For one that has its id and key. */
void ipc_insert(struct ipc_registry *registry, struct ipc_object *object);

void ipc_forget_key(struct ipc_registry *registry, struct ipc_object *object);
void ipc_remove(struct ipc_registry *registry, struct ipc_object *object);

/* NULL if there is none. */
struct ipc_object *ipc_find(const struct ipc_registry *registry, int id);

/* 0 or -EACCES. `wanted` holds mode bits of any class. */
int ipc_check(const struct ipc_object *object, int wanted);

/* IPC_SET, from a structure that starts with a struct ipc_perm. */
int ipc_set(struct ipc_object *object, struct caller *caller, guest_addr in);
