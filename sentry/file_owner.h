/* Signal-driven I/O: who gets SIGIO when a file with O_ASYNC becomes ready, and SIGURG when a socket gets
 * urgent data. The record is made on first use and goes with the file. */
#pragma once

#include "sentry/task.h"

#include <fcntl.h>

struct saver;

struct file_owner {
    struct f_owner_ex target; /* a pid of 0 is nobody */
    int signal;               /* 0 for a plain SIGIO */
    int fd;                   /* the one through which O_ASYNC was set, for si_fd */

    struct kernel *kernel;
    struct list link;
    struct file *file;
    struct file_watcher watcher;
    struct waiter waiter, urgent_waiter;
};

/* NULL if the file has none. */
struct file_owner *file_owner_find(struct file *file);

/* Finds or makes it. NULL when memory is short. */
struct file_owner *file_owner_make(struct kernel *kernel, struct file *file);

/* True if some task, process or group answers to `target`. */
bool file_owner_exists(struct kernel *kernel, struct f_owner_ex target);

/* Sets or clears O_ASYNC. -ENOTTY for a kind of file that sends no signals. */
int file_set_async(struct kernel *kernel, struct file *file, int fd, bool async);

/* The root of their records. */
void file_owners_save(struct saver *saver, struct kernel *kernel);
