/* Files for tests of the tree. Each function asserts that it succeeds. */
#pragma once

#include "tests/support/test.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NO_DESCRIPTOR = 999, FILE_PAGE = 4096 };

/* Gives a read-write descriptor, positioned at the end. */
int file_with(const char *path, const char *text);

/* The results last until the next call of the same function. */
const char *text_at(const char *path);
const char *target_of(const char *path);
const char *descriptor_link(int fd); /* its path under /proc */

struct stat status_at(const char *path); /* follows no link */
struct stat status_of(int fd);
