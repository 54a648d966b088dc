/* Plain work on files and folders, by descriptor. Functions give a negative errno on failure. */
#pragma once

#include "base/macros.h"

/* `flags` is 0 or O_NOFOLLOW. */
int open_folder(int parent, const char *name, int flags);

/* A new one is private, and on disk on return. */
int open_or_make_folder(int parent, const char *name);

bool has_entry(int folder, const char *name);

/* Whether `name` still leads to the file that `fd` is open on. */
bool is_named(int fd, int folder, const char *name);

/* Stops at the first failure that `visit` gives. */
int each_entry(int folder, int (*visit)(int folder, const char *name, void *context), void *context);

/* A file, or a folder with all that is beneath it. One that is already gone is a success. */
int delete_entry(int folder, const char *name);

int write_whole(int fd, const void *data, size_t size);

/* From the start of a regular file, with a NUL after it. The caller frees `*text`. */
int read_whole(int fd, char **text, size_t *size);
