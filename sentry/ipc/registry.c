#include "sentry/ipc/registry.h"

#include <limits.h>
#include <sys/stat.h>

int ipc_lookup(const struct ipc_registry *registry, key_t key, int flags, struct ipc_object **object)
{
    *object = TREE_ENTRY(tree_find(&registry->by_key, (uint32_t)key), struct ipc_object, key_node);
    if (*object)
        return flags & IPC_CREAT && flags & IPC_EXCL ? -EEXIST : 0;
    return key == IPC_PRIVATE || flags & IPC_CREAT ? 0 : -ENOENT;
}

void ipc_insert(struct ipc_registry *registry, struct ipc_object *object)
{
    tree_insert(&registry->by_id, &object->id_node, (uint64_t)object->id);
    if (object->permissions.__key != IPC_PRIVATE)
        tree_insert(&registry->by_key, &object->key_node, (uint32_t)object->permissions.__key);
}

int ipc_enter(struct ipc_registry *registry, struct ipc_object *object, struct caller *caller, key_t key,
              int flags)
{
    do
        registry->last_id = registry->last_id % INT_MAX + 1;
    while (ipc_find(registry, registry->last_id));
    object->id = registry->last_id;
    object->changed = ipc_now();
    object->permissions.__key = key;
    object->permissions.uid = object->permissions.cuid = caller->uid;
    object->permissions.gid = object->permissions.cgid = caller->gid;
    object->permissions.mode = flags & ACCESSPERMS;
    ipc_insert(registry, object);
    return object->id;
}

void ipc_forget_key(struct ipc_registry *registry, struct ipc_object *object)
{
    if (object->permissions.__key != IPC_PRIVATE)
        tree_remove(&registry->by_key, &object->key_node);
    object->permissions.__key = IPC_PRIVATE;
}

void ipc_remove(struct ipc_registry *registry, struct ipc_object *object)
{
    ipc_forget_key(registry, object);
    tree_remove(&registry->by_id, &object->id_node);
}

struct ipc_object *ipc_find(const struct ipc_registry *registry, int id)
{
    return TREE_ENTRY(tree_find(&registry->by_id, (uint64_t)id), struct ipc_object, id_node);
}

int ipc_check(const struct ipc_object *object, int wanted)
{
    unsigned bits = (unsigned)(wanted | wanted << 3 | wanted << 6) & S_IRWXU;
    return bits & ~object->permissions.mode ? -EACCES : 0;
}

int ipc_set(struct ipc_object *object, struct caller *caller, guest_addr in)
{
    struct ipc_perm wanted;
    TRY(copy_in(caller, &wanted, in, sizeof wanted));
    if (wanted.uid == (uid_t)-1 || wanted.gid == (gid_t)-1)
        return -EINVAL;
    object->permissions.uid = wanted.uid;
    object->permissions.gid = wanted.gid;
    object->permissions.mode = (object->permissions.mode & ~ACCESSPERMS) | (wanted.mode & ACCESSPERMS);
    object->changed = ipc_now();
    return 0;
}
