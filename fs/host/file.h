/* An exposed regular file. Its descriptor is held while the file is mapped; otherwise only the most recently
 * used ones stay open, and the others are asked for again. */
#pragma once

#include "fs/content/content.h"

struct host_file {
    struct fs *fs;
    int fd; /* or -1 */
    uint64_t pins;
    struct list idle_link;
    char origin[]; /* its path in the broker's view */
};

/* NULL when memory is short. */
struct host_file *host_file_create(struct fs *fs, const char *origin);
void host_file_destroy(struct host_file *file); /* accepts NULL */

/* Takes over a descriptor for a file that has none. */
void host_file_adopt(struct host_file *file, int fd);

/* Gives a descriptor that is valid until the matching unpin. */
int host_file_pin(struct host_file *file);
void host_file_unpin(struct host_file *file);

struct content host_content(struct host_file *file, uint64_t size);

/* Makes sure that the file can be read, and takes its size from the host if it had to be opened. */
int host_content_open(struct content *content);
