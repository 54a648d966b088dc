/* The state of the whole tree. Only fs sees it. */
#pragma once

#include "fs/host/foresight.h"
#include "fs/paths.h"

struct terminals;
struct view_reply;

enum { BOUNCE_BYTES = 256 * KIB };

struct fs {
    struct ledger *ledger;
    struct dentry *root;
    uint64_t hash_seed; /* secret, because guests choose the names */
    uint64_t last_inode_number;
    uint64_t version;

    char *bounce;         /* BOUNCE_BYTES for file data on its way; its contents do not outlast a yield */
    uint64_t freed_bytes; /* of file data, since the heap was last trimmed */

    struct list mapped_files; /* those whose memfd a guest can fill */
    struct list idle_memfds;  /* the least recently used first */
    size_t idle_memfd_count;

    struct tree locked_files;
    size_t inotify_count;
    struct list observers; /* see fs/notify/observer.h */
    uint32_t last_move_cookie;

    struct terminals *terminals; /* NULL until they are mounted */

    int channel;
    struct view_reply *reply;
    struct list idle_host_files; /* open but not mapped, the least recently used first */
    size_t idle_host_file_count;
    struct list early_host_files; /* open in case the guest asks, the next to be closed first */
    size_t early_host_file_count, early_host_file_limit;
    struct list used_host_files; /* those that a guest has open or mapped */
    struct foresight foresight;
    uint64_t host_changes;
};

struct fs_context {
    struct refcount refs;
    struct fs *fs;
    struct dentry *folder;
    mode_t umask;
};
