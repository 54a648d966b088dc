/* Paths as values. One that would be too long is empty instead, and so names nothing. */
#pragma once

#include "base/macros.h"

#include <limits.h>

struct path {
    char text[PATH_MAX];
};

struct path path_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* `path` from the absolute folder `base`, with ".", ".." and extra slashes worked out by spelling alone. */
struct path path_resolve(const char *base, const char *path);

/* As path_resolve, from the current folder. */
struct path path_absolute(const char *path);

/* With links followed. Empty, with errno set, if that fails. */
struct path path_real(const char *path);

/* `path` is absolute. The root is its own parent. */
struct path path_parent(const char *path);

/* What follows the last slash. */
const char *path_name(const char *path);

/* The rest of `path` after `folder`: "" for the folder itself, and NULL if it lies elsewhere. */
const char *path_within(const char *path, const char *folder);

/* Relative, and with no name in it that is empty, ".", ".." or too long. */
bool path_is_plain(const char *path);

bool path_exists(const char *path);
bool path_is_folder(const char *path);
bool path_is_program(const char *path);

/* Reads the start of a regular file, and puts a NUL after it. False if there is no such file. */
bool path_read_text(const char *path, char *text, size_t capacity);

/* The target of a link; empty for anything else. */
struct path path_link_target(const char *path);
