/* The bytes of a regular file, in one of four stores:
 *
 *   host   an exposed file, read-only and free of charge
 *   stored pages in the snapshot that the sandbox woke from, read-only
 *   heap   pages in the sentry's memory, where writes go
 *   memfd  pages that the host can map into guests too
 *
 * A content is a plain value that can be moved. All but the host's are charged. */
#pragma once

#include "fs/tree/state.h"

struct content;
struct host_file;
struct restorer;
struct saver;

/* Offsets and sizes stay within INT64_MAX. The operations that write are NULL for a read-only store. */
struct content_ops {
    /* The range lies within the size. */
    long (*read)(struct content *content, void *to, size_t size, uint64_t offset);

    /* Short, or -ENOSPC, when the ledger is full. It grows the size. */
    long (*write)(struct content *content, const void *from, size_t size, uint64_t offset);

    int (*resize)(struct content *content, uint64_t size);
    int (*punch)(struct content *content, uint64_t offset, uint64_t end);

    /* SEEK_DATA or SEEK_HOLE, from an offset within the size. */
    long (*seek)(struct content *content, uint64_t offset, int whence);

    /* The bytes that it takes up. */
    uint64_t (*footprint)(struct content *content);

    void (*release)(struct content *content);
};

struct content {
    const struct content_ops *ops;
    struct fs *fs;
    uint64_t size;
    union {
        struct host_file *host; /* borrowed */
        struct tree pages;
        struct {
            int fd; /* borrowed */
            struct stored_run *runs;
            size_t count;
            uint64_t charged;
        } stored;
        struct {
            int fd;
            uint64_t data, charged; /* its pages, and those with the host's index of them */
            uint64_t reach;         /* no page lies beyond this offset */
        } memfd;
    };
};

extern const struct content_ops host_content_ops, stored_content_ops, heap_content_ops, memfd_content_ops;

struct content heap_content(struct fs *fs);
int memfd_content(struct fs *fs, struct content *content);

/* When the host last saw it change. */
struct timespec memfd_content_modified(const struct content *content);

/* Reserves the pages of a range. It leaves the size alone. */
int memfd_content_allocate(struct content *content, uint64_t offset, uint64_t end);

/* Moves the first `size` bytes to `fresh`, an empty content, which then takes the old one's place. It
 * consumes `fresh` either way, and uses the bounce buffer. */
int content_move(struct content *content, struct content fresh, uint64_t size);

/* Writes all but the holes. It uses the bounce buffer. */
void content_save(struct saver *saver, struct content *content);

/* Gives a stored content, and reads none of its pages. */
struct content content_restore(struct restorer *restorer);

/* Says where in the snapshot a content lies. False unless it is stored, and has no holes. */
bool stored_content_locate(const struct content *content, struct backing *backing);
