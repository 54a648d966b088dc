/* An exposed regular file. Its descriptor is held while the file is mapped; otherwise only the most recently
 * used ones stay open, and the others are asked for again. */
#pragma once

#include "base/view_message.h"
#include "fs/content/content.h"
#include "fs/tree/inode.h"

/* What tells one version of a host file from another. */
struct host_stamp {
    uint64_t size;
    int64_t seconds;
    uint32_t nanoseconds;
};

struct host_file {
    struct fs *fs;
    int fd;                  /* or -1 */
    struct inode *inode;     /* its owner */
    struct host_stamp stamp; /* when it was last opened */
    bool stamped, early;
    uint64_t pins, users;
    struct list idle_link, used_link;
    char origin[]; /* its path in the broker's view */
};

/* NULL when memory is short. */
struct host_file *host_file_create(struct inode *inode, const char *origin);
void host_file_destroy(struct host_file *file); /* accepts NULL */

/* Takes over a descriptor for a file that has none. `entry` came with it. */
void host_file_adopt(struct host_file *file, int fd, const struct view_entry *entry);

/* The same, for a file that the guest has not asked for yet. */
void host_file_adopt_early(struct host_file *file, int fd, const struct view_entry *entry);

/* These count the guest's open files. */
void host_file_add_user(struct host_file *file);
void host_file_drop_user(struct host_file *file);

/* Gives a descriptor that is valid until the matching unpin. */
int host_file_pin(struct host_file *file);
void host_file_unpin(struct host_file *file);

struct content host_content(struct host_file *file, uint64_t size);

/* Makes sure that the file can be read, and takes its size from the host if it had to be opened. */
int host_content_open(struct content *content);
