/* An open file description. Each kind of file embeds one, and supplies its operations. */
#pragma once

#include "base/io.h"
#include "base/ledger.h"
#include "base/refcount.h"
#include "base/wait.h"
#include "fs/locks/locks.h"

#include <sys/stat.h>

struct dentry;
struct file;
struct object_kind;

/* Where the pages of a file mapping come from. */
struct backing {
    int fd;             /* on the host; the file's to close, and valid until the matching `unmap` */
    const void *object; /* the same for every open file with these pages: the key of shared futexes */
    bool anonymous;     /* /dev/zero: there is no descriptor, so map fresh memory */
    bool may_write;     /* a shared mapping may be, or become, writable */

    /* If `start` is not 0, the file is only this range of the descriptor's pages, and mappings are private.
     */
    uint64_t start, size;
};

/* Receives one directory entry, with the position that follows it. False means no room. */
typedef bool directory_visitor(void *state, const char *name, size_t length, uint64_t inode, unsigned type,
                               int64_t next);

/* A NULL operation gives Linux's answer for a file that lacks it. */
struct file_ops {
    const struct object_kind *kind; /* see fs/file_record.h */
    bool seekable;                  /* `position` has meaning, and pread works */

    long (*read)(struct file *file, struct io *io, int64_t *position);
    long (*write)(struct file *file, struct io *io, int64_t *position);
    long (*seek)(struct file *file, int64_t offset, int whence);
    long (*ioctl)(struct file *file, struct caller *caller, unsigned request, guest_addr argument);
    int (*stat)(struct file *file, struct stat *stat);

    /* For a file whose next bytes plain reads would take just as they lie: copies some, and drops some. */
    size_t (*peek)(struct file *file, void *to, size_t capacity);
    void (*consume)(struct file *file, size_t size);

    /* F_GET_SEALS and F_ADD_SEALS. */
    long (*seals)(struct file *file, int command, unsigned seals);

    /* Visits entries from `position` on, and advances it past those that the visitor took. */
    int (*list)(struct file *file, struct caller *caller, directory_visitor *visit, void *state);

    /* The events that hold now. Changes are announced on `file->queue`. */
    unsigned (*poll)(struct file *file);

    /* Someone polls for input. For a file that fetches its input only on demand. */
    void (*want_input)(struct file *file);

    /* The sentry has checked the access mode. Each success is paired with one `unmap`, which comes when
     * the last page made by that mmap call, in any process, has gone. */
    int (*map)(struct file *file, bool shared, bool writable, struct backing *backing);
    void (*unmap)(struct file *file, const struct backing *backing);

    /* For a file with no dentry, what /proc/PID/fd shows, such as "pipe:[7]". */
    void (*describe)(struct file *file, char *text, size_t capacity);

    /* The last reference has gone: frees the object. Never blocks. */
    void (*release)(struct file *file);
};

struct file {
    struct refcount refs;
    const struct file_ops *ops;
    int flags; /* the access mode and status flags, as F_GETFL gives them */
    int64_t position;
    struct dentry *dentry;    /* one reference, dropped after `release`; NULL outside the tree */
    struct wait_queue *queue; /* lives as long as the file; NULL if `poll` is */
    struct list watchers;     /* struct file_watcher */
    struct lock_owner locks;  /* its flock and its OFD locks */
};

/* Refers to a file without keeping it open, as an epoll entry does. */
struct file_watcher {
    struct list link;
    /* The file is about to be released, and the watcher is off its list. */
    void (*closed)(struct file_watcher *watcher);
};

/* Gives the caller the first reference. */
void file_init(struct file *file, const struct file_ops *ops, int flags);

struct file *file_get(struct file *file);
void file_put(struct file *file); /* accepts NULL */

static inline void file_put_scoped(struct file **file)
{
    file_put(*file);
}

#define AUTO_FILE CLEANUP(file_put_scoped) struct file *

bool file_readable(const struct file *file);
bool file_writable(const struct file *file);

/* With `position` NULL they use and advance the file's own. They check the access mode and apply O_NONBLOCK.
 */
long file_read(struct file *file, struct io *io, int64_t *position);
long file_write(struct file *file, struct io *io, int64_t *position);

long file_seek(struct file *file, int64_t offset, int whence);

/* A `seek` operation's work for a file of `size` bytes that has no holes. */
long file_seek_within(struct file *file, int64_t offset, int whence, int64_t size);

int file_stat(struct file *file, struct stat *stat);
unsigned file_poll(struct file *file);

/* As file_poll, for one who waits for the `wanted` events. Gives only those. */
unsigned file_poll_for(struct file *file, unsigned wanted);

/* Blocks once on the file's queue, or gives -EAGAIN if `io` may not. Loop until your condition holds. */
int file_wait(struct file *file, const struct io *io, unsigned events);

/* The S_IFMT bits of its mode; 0 if it has none. */
mode_t file_type(struct file *file);

/* The file's path, or its description. Returns the length, or -ENAMETOOLONG. */
long file_name(struct file *file, char *text, size_t capacity);
