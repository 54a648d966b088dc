/* Advisory locks on files of any kind. A POSIX record lock belongs to a descriptor table; an OFD lock and a
 * flock belong to an open file. A flock is a lock on every byte, in a space of its own. All are charged. */
#pragma once

#include "base/caller.h"
#include "base/list.h"
#include "base/tree.h"

struct file;
struct fs;
struct restorer;
struct saver;

/* A zeroed one holds nothing. */
struct lock_owner {
    struct tree holdings; /* one for each file that it has locks on */
    struct list waits;    /* its blocked POSIX requests */
};

/* The end of a lock that covers the file however far it grows. */
#define LOCK_NO_END ((uint64_t)INT64_MAX + 1)

/* The pid of a lock that an open file owns. */
enum { LOCK_NO_PID = -1 };

struct lock {
    int type;            /* F_RDLCK, F_WRLCK or F_UNLCK */
    uint64_t start, end; /* the end is not included */
    int pid;
};

/* Replaces `lock` with the first that stands in its way, or sets its type to F_UNLCK. Asked about F_UNLCK, it
 * finds the owner's own first lock in the range. */
void lock_test(struct fs *fs, struct file *file, struct lock_owner *owner, struct lock *lock);

/* With no `waiter`, a conflict gives -EAGAIN. The owner outlives the call. On failure nothing has changed. */
int lock_set(struct fs *fs, struct file *file, struct lock_owner *owner, struct lock lock,
             struct caller *waiter);

/* As flock(2): a lock of the other type is given up before the new one is tried. */
int lock_set_whole(struct fs *fs, struct file *file, int type, struct caller *waiter);

/* Drops the owner's record locks on the file, through whichever descriptor they were taken. */
void lock_owner_leave(struct lock_owner *owner, struct file *file);
void lock_owner_release(struct lock_owner *owner);

/* The owner's locks, as a part of its own record. */
void save_locks(struct saver *saver, const struct lock_owner *owner);
void restore_locks(struct restorer *restorer, struct lock_owner *owner);
