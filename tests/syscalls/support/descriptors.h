/* Descriptors for tests, and ways to look at them. */
#pragma once

#include "tests/syscalls/support/children.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

/* An open descriptor never has this number. */
enum { CLOSED_FD = 999 };

struct ends {
    int reader, writer;
};

struct ends pipe_ends(int flags);

/* Makes a file with this text, and opens it. */
int file_holding(const char *name, const char *text, int flags);

/* Writes all of the text. */
void put_text(int fd, const char *text);

/* What one read gives. It is valid until the next call. */
const char *get_text(int fd);

/* A whole file, and its size unless `size` is NULL. It is valid until the next call. */
const char *contents_of(const char *path, size_t *size);

/* The events that hold now, of POLLIN, POLLOUT and those that cannot be masked. */
int events_of(int fd);

/* Returns once /proc shows that the process sleeps. */
void await_sleep(pid_t pid);

/* Gives the signal a handler, which counts it in `signals_caught`. */
void catch_signal(int number, int flags);
extern volatile sig_atomic_t signals_caught;
