#include "base/snapshot/format.h"

#include "base/scope.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t snapshot_checksum(const void *data, size_t size)
{
    return XXH3_64bits(data, size);
}

static int read_exactly(int fd, void *to, size_t size, uint64_t offset, const char **problem)
{
    for (size_t done = 0; done < size;) {
        long got = host_result(pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));
        if (got <= 0) {
            *problem = got ? strerrordesc_np((int)-got) : "it is cut short";
            return -EIO;
        }
        done += (size_t)got;
    }
    return 0;
}

static int refuse(const char **problem, const char *cause)
{
    *problem = cause;
    return -EBADMSG;
}

static uint64_t block_count(const struct snapshot_trailer *trailer)
{
    return (trailer->parts[PART_PAGES].size + SNAPSHOT_BLOCK_BYTES - 1) / SNAPSHOT_BLOCK_BYTES;
}

static bool parts_fill(const struct snapshot_trailer *trailer, uint64_t room)
{
    for (size_t part = 0; part < PART_COUNT; part++)
        if (__builtin_sub_overflow(room, trailer->parts[part].size, &room))
            return false;
    uint64_t pages = trailer->parts[PART_PAGES].size;
    return !room && pages && pages % PAGE_BYTES == 0 &&
           trailer->parts[PART_CHECKSUMS].size == block_count(trailer) * sizeof(uint64_t);
}

int snapshot_read_trailer(int fd, struct snapshot_trailer *trailer, const char **problem)
{
    struct snapshot_header header;
    TRY(read_exactly(fd, &header, sizeof header, 0, problem));
    if (memcmp(header.magic, SNAPSHOT_MAGIC, sizeof header.magic) != 0)
        return refuse(problem, "it is not a snapshot");
    if (header.version > SNAPSHOT_VERSION)
        return refuse(problem, "it was written by a later version of Glovebox, or its header is damaged");

    off_t end = lseek(fd, 0, SEEK_END) - (off_t)sizeof *trailer;
    if (end < (off_t)PAGE_BYTES)
        return refuse(problem, "it is cut short");
    TRY(read_exactly(fd, trailer, sizeof *trailer, (uint64_t)end, problem));
    if (trailer->checksum != snapshot_checksum(trailer, offsetof(struct snapshot_trailer, checksum)))
        return refuse(problem, "it is cut short, or its end is damaged");
    if (memcmp(&header, &trailer->header, sizeof header) != 0 || !header.version)
        return refuse(problem, "its header is damaged");
    return parts_fill(trailer, (uint64_t)end) ? 0 : refuse(problem, "its length is wrong");
}

int snapshot_read_part(int fd, const struct snapshot_trailer *trailer, enum snapshot_part part, char **bytes,
                       const char **problem)
{
    uint64_t offset = 0, size = trailer->parts[part].size;
    for (size_t earlier = 0; earlier < part; earlier++)
        offset += trailer->parts[earlier].size;
    AUTO_FREE char *read = malloc(MAX(size, 1));
    if (!read) {
        *problem = "there is not enough memory to read it";
        return -ENOMEM;
    }
    TRY(read_exactly(fd, read, size, offset, problem));
    if (snapshot_checksum(read, size) != trailer->parts[part].checksum)
        return refuse(problem, "its metadata is damaged");
    *bytes = TAKE(read);
    return 0;
}

int snapshot_verify(int fd, int64_t *offset, const char **problem)
{
    static char block[SNAPSHOT_BLOCK_BYTES];
    struct snapshot_trailer trailer;
    *offset = -1;
    TRY(snapshot_read_trailer(fd, &trailer, problem));
    for (enum snapshot_part part = PART_FILES; part < PART_COUNT; part++) {
        AUTO_FREE char *records = NULL;
        TRY(snapshot_read_part(fd, &trailer, part, &records, problem));
    }

    AUTO_FREE char *checksums = NULL;
    TRY(snapshot_read_part(fd, &trailer, PART_CHECKSUMS, &checksums, problem));
    for (uint64_t index = 0; index < block_count(&trailer); index++) {
        uint64_t start = index * sizeof block,
                 size = MIN(sizeof block, trailer.parts[PART_PAGES].size - start);
        TRY(read_exactly(fd, block, size, start, problem));
        uint64_t found = snapshot_checksum(block, size);
        if (memcmp(&found, checksums + index * sizeof found, sizeof found) != 0) {
            *offset = (int64_t)start;
            return refuse(problem, "a page is damaged");
        }
    }
    return 0;
}
