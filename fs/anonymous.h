/* Operations for the files that share Linux's one anonymous inode: eventfd, epoll, timerfd and the like. */
#pragma once

#include "fs/file.h"

int anonymous_stat(struct file *file, struct stat *stat);

/* Succeeds, and moves nothing. */
long anonymous_seek(struct file *file, int64_t offset, int whence);

/* The work of a `describe` operation. `kind` is such as "[eventfd]". */
void anonymous_describe(const char *kind, char *text, size_t capacity);
