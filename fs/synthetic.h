/* Generated trees, such as /proc and /sys. Nothing in them is cached: each step of each walk asks again.
 *
 * A node is a plain value that fs copies and keeps for as long as it likes, so it names things by id, and
 * an operation whose subject has gone gives -ENOENT or -ESRCH. Only `open` and a file's `generate` may block.
 */
#pragma once

#include "fs/fs.h"

struct synthetic_ops;

struct synthetic_node {
    const struct synthetic_ops *ops;
    mode_t mode;     /* S_IFDIR, S_IFREG or S_IFLNK, and the permissions, which fs enforces */
    uint32_t uid;    /* the group too */
    void *owner;     /* these three are the implementer's; with `ops` they decide the inode number */
    const void *row; /* such as an entry in a static table */
    int ids[3];      /* such as a process, a thread and a descriptor */
};

/* Text that grows, charged to the ledger. After a failed allocation it takes no more, and fs gives ENOMEM. */
struct synthetic_text {
    struct ledger *ledger;
    char *data;
    size_t size, capacity;
    bool failed;
};

void synthetic_append(struct synthetic_text *text, const void *data, size_t size);
void synthetic_print(struct synthetic_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct synthetic_listing;

/* Adds an entry. `position` is not negative, is below 2^62 and grows from one entry to the next: a pid or
 * an index, say. Entries before the place that the reader has reached are skipped. False means stop. */
bool synthetic_emit(struct synthetic_listing *listing, const char *name, const struct synthetic_node *node,
                    int64_t position);

struct synthetic_ops {
    /* Folders. fs supplies "." and "..". `found` starts zeroed but for `owner` and `ids`, the folder's own.
     * `list` may leave out the entries before position `from`. */
    int (*lookup)(const struct synthetic_node *folder, struct caller *caller, const char *name,
                  struct synthetic_node *found);
    int (*list)(const struct synthetic_node *folder, struct caller *caller, int64_t from,
                struct synthetic_listing *listing);

    /* Folders, for a restore: as `lookup`, whether or not the node's subject exists. */
    int (*recall)(const struct synthetic_node *folder, const char *name, struct synthetic_node *found);

    /* A file's whole contents, made at the first read and at each read from offset 0; or a link's target. */
    int (*generate)(const struct synthetic_node *node, struct caller *caller, struct synthetic_text *text);

    /* One write to a file. `data` is at most a page, with a NUL after it. Gives 0 or an error. */
    int (*store)(const struct synthetic_node *node, struct caller *caller, const char *data, size_t size);

    /* Makes a link magic: a walk lands on this file, of any kind, and readlink gives its name. The caller
     * gets one reference. A mode of 0700 is narrowed to the file's access mode, as in /proc/PID/fd. */
    int (*jump)(const struct synthetic_node *link, struct caller *caller, struct file **file);

    /* Optional, for a file with operations of its own. fs sets its dentry. */
    int (*open)(const struct synthetic_node *node, struct caller *caller, int flags, struct file **file);
};

/* Makes `root` appear at the path, in place of whatever is there. `magic` is what statfs gives as its type.
 */
int fs_graft(const struct path_request *request, const struct synthetic_node *root, long magic);

/* The node that the file was opened on, or NULL for another kind of file. */
const struct synthetic_node *synthetic_file_node(const struct file *file);

/* O_PATH files for `jump`: the working folder, and the root. The caller owns one reference. */
int fs_context_open_folder(const struct fs_context *context, struct file **file);
int fs_context_open_root(const struct fs_context *context, struct file **file);

mode_t fs_context_umask(const struct fs_context *context);
