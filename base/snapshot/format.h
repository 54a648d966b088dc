/* The layout of a snapshot file. docs/snapshot-format.md describes it in full. Numbers are little-endian.
 *
 *   header page | pages | a checksum for each block so far | files' records | processes' records | trailer
 *
 * It is written front to back, so that it can go through a pipe. */
#pragma once

#include "base/macros.h"

/* Raise it with any change to a record, read the older ones too, and store a sample in tests/samples/. */
enum { SNAPSHOT_VERSION = 1 };

#define SNAPSHOT_MAGIC "GLOVEBOX"
#define SNAPSHOT_BLOCK_BYTES (256 * KIB)

struct snapshot_header {
    char magic[8];
    uint64_t version;
    uint64_t address_limit;                 /* where the stub lay */
    int64_t date, monotonic, raw, boottime; /* the sandbox's clocks, in nanoseconds */
};

enum snapshot_part { PART_PAGES, PART_CHECKSUMS, PART_FILES, PART_PROCESSES, PART_COUNT };

struct snapshot_trailer {
    struct snapshot_header header;
    struct {
        uint64_t size, checksum; /* the pages, with the header's, have theirs block by block */
    } parts[PART_COUNT];
    uint64_t checksum; /* of the rest of the trailer */
};

enum { TAG_BYTES = 4 };

/* The tag of the record that holds an earlier object's links. */
#define LINKS_TAG "link"

uint64_t snapshot_checksum(const void *data, size_t size);

/* Reads and checks the header and the trailer. On failure `*problem` names the cause. */
int snapshot_read_trailer(int fd, struct snapshot_trailer *trailer, const char **problem);

/* Reads and checks one part other than the pages. The caller frees `*bytes`. */
int snapshot_read_part(int fd, const struct snapshot_trailer *trailer, enum snapshot_part part, char **bytes,
                       const char **problem);

/* Checks every byte. `*offset` receives where the first damaged block of pages starts, or -1. */
int snapshot_verify(int fd, int64_t *offset, const char **problem);
