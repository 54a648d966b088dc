/* A regular file. Its content starts in the heap, on the host or in a snapshot, is copied to the heap when it
 * is first changed, and moves to a memfd when it is mapped, so that read, write and mmap see the same pages.
 */
#pragma once

#include "fs/content/content.h"
#include "fs/tree/dentry.h"

struct regular {
    struct inode inode;
    struct content content;
    struct host_file *host; /* NULL unless it came from the host */
    unsigned seals;
    bool is_memfd;  /* to the guest */
    bool restoring; /* any mapping made now is one that it had when it was saved */

    uint64_t writers, runners;            /* open files of each kind, which exclude each other with ETXTBSY */
    uint64_t mappings, writable_mappings; /* of its memfd */
    struct timespec last_store;           /* the memfd's time of modification, when last seen */
    struct list link;                     /* on the list of mapped files, or of idle memfds */
};

/* NULL when memory is short. */
struct inode *regular_create(struct fs *fs, mode_t permissions);

/* Makes a new file stand for the one at this path in the broker's view. */
int regular_set_origin(struct regular *regular, const char *path, uint64_t size);

struct open_regular {
    struct file file;
    uint64_t *count; /* the inode's writers or runners, if it is among them */
};

/* Opens it with no checks. `count` may be NULL. NULL when memory is short. */
struct file *regular_open_counted(struct dentry *dentry, int flags, uint64_t *count);

/* NULL for any other kind, generated files included. */
struct regular *regular_of(struct inode *inode);

bool regular_is_memfd(struct inode *inode);

/* Opens it for execve, which keeps writers out for as long as the file stays open. */
int regular_open_program(struct dentry *dentry, struct file **file);

/* Permissions have been checked. */
int regular_truncate(struct dentry *dentry, struct caller *caller, uint64_t size);

/* Copies a host file or a stored one up. Does nothing to any other. */
int regular_make_writable(struct regular *regular);

/* Notes a change to the contents. */
void regular_mark_written(struct file *file, const struct caller *caller);

/* May the file grow to `size`? Past RLIMIT_FSIZE it sends SIGXFSZ. */
int regular_permit_growth(const struct regular *regular, struct caller *caller, uint64_t size);

bool regular_write_sealed(const struct regular *regular);

/* Moves the content to a memfd, if it is not in one. */
int regular_use_memfd(struct regular *regular);
void regular_forget_memfd(struct regular *regular);

/* Brings the times up to date with stores through mappings, which only the host sees. */
void regular_notice_stores(struct regular *regular);

/* File operations. */
int regular_map(struct file *file, bool shared, bool writable, struct backing *backing);
void regular_unmap(struct file *file, const struct backing *backing);
long regular_seals(struct file *file, int command, unsigned seals);

extern const struct file_ops regular_file_ops;

static inline struct regular *regular_of_file(const struct file *file)
{
    return CONTAINER_OF(file->dentry->inode, struct regular, inode);
}
