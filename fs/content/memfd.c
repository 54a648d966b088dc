/* File data in a memfd on the host. Guests fill it through mappings too, so its charge follows the count
 * of blocks that the host reports. */
#include "base/scope.h"
#include "fs/content/content.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* What the host spends on a memfd that has no pages. */
enum { MEMFD_OVERHEAD = 2 * KIB };

/* The host indexes the pages in a tree of such nodes. */
enum { INDEX_NODE_BYTES = 584, INDEX_FANOUT = 64 };

#define ALLOCATION_STEP (4 * MIB)

/* The most that the index can take. Pages far apart in a huge file cost more in nodes than in data. */
static uint64_t index_bytes(const struct content *content, uint64_t data)
{
    uint64_t nodes = 0;
    for (uint64_t width = content->memfd.reach / PAGE_BYTES; width > 1;) {
        width = (width + INDEX_FANOUT - 1) / INDEX_FANOUT;
        nodes += MIN(width, data / PAGE_BYTES);
    }
    return nodes * INDEX_NODE_BYTES;
}

static void extend_reach(struct content *content, uint64_t end)
{
    content->memfd.reach = MAX(content->memfd.reach, PAGE_UP(end));
}

static uint64_t memfd_footprint(struct content *content)
{
    struct stat stat;
    if (syscall(SYS_fstat, content->memfd.fd, &stat) == 0) {
        ledger_uncharge(content->fs->ledger, content->memfd.charged);
        content->memfd.data = (uint64_t)stat.st_blocks * S_BLKSIZE;
        content->memfd.charged = content->memfd.data + index_bytes(content, content->memfd.data);
        ledger_force_charge(content->fs->ledger, content->memfd.charged);
    }
    return content->memfd.data;
}

/* Passes on the result of a host call that may have changed the footprint. */
static long recharged(struct content *content, long result)
{
    result = host_result(result);
    memfd_footprint(content);
    return result;
}

static long memfd_read(struct content *content, void *to, size_t size, uint64_t offset)
{
    return host_result(pread(content->memfd.fd, to, size, (off_t)offset));
}

static long memfd_seek(struct content *content, uint64_t offset, int whence)
{
    return host_result(lseek(content->memfd.fd, (off_t)offset, whence));
}

/* How far towards `end` the ledger can pay for the pages that are missing. */
static uint64_t affordable_end(struct content *content, uint64_t offset, uint64_t end)
{
    struct ledger *ledger = content->fs->ledger;
    uint64_t room = PAGE_DOWN(ledger_file_room(ledger));
    if (PAGE_UP(end) - PAGE_DOWN(offset) <= room)
        return end;
    uint64_t reached = PAGE_DOWN(offset);
    while (reached < end) {
        long data = memfd_seek(content, reached, SEEK_DATA);
        uint64_t gap = (data < 0 ? PAGE_UP(end) : MIN((uint64_t)data, PAGE_UP(end))) - reached;
        if (gap > room) {
            ledger->refusals++;
            return MAX(offset, reached + room);
        }
        room -= gap;
        long hole = data < 0 ? data : memfd_seek(content, (uint64_t)data, SEEK_HOLE);
        reached = hole < 0 ? end : PAGE_UP(hole);
    }
    return end;
}

static long memfd_write(struct content *content, const void *from, size_t size, uint64_t offset)
{
    size = affordable_end(content, offset, offset + size) - offset;
    if (!size)
        return -ENOSPC;
    extend_reach(content, offset + size);
    long written = TRY(recharged(content, pwrite(content->memfd.fd, from, size, (off_t)offset)));
    content->size = MAX(content->size, offset + (uint64_t)written);
    return written;
}

static int memfd_resize(struct content *content, uint64_t size)
{
    TRY(host_result(ftruncate(content->memfd.fd, (off_t)size)));
    if (size < content->size)
        content->memfd.reach = 0;
    extend_reach(content, size);
    memfd_footprint(content);
    content->size = size;
    return 0;
}

static int change_range(struct content *content, int mode, uint64_t offset, uint64_t end)
{
    return (int)recharged(content, fallocate(content->memfd.fd, mode | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                                             (off_t)(end - offset)));
}

static int memfd_punch(struct content *content, uint64_t offset, uint64_t end)
{
    return change_range(content, FALLOC_FL_PUNCH_HOLE, offset, end);
}

int memfd_content_allocate(struct content *content, uint64_t offset, uint64_t end)
{
    if (affordable_end(content, offset, end) < end)
        return -ENOSPC;
    extend_reach(content, end);
    for (uint64_t next; offset < end; offset = next) {
        next = MIN(end, offset + ALLOCATION_STEP);
        TRY(ledger_keep_watch(content->fs->ledger));
        TRY(change_range(content, 0, offset, next));
    }
    return 0;
}

static void memfd_release(struct content *content)
{
    close(content->memfd.fd);
    ledger_uncharge(content->fs->ledger, content->memfd.charged + MEMFD_OVERHEAD);
}

const struct content_ops memfd_content_ops = {memfd_read, memfd_write,     memfd_resize, memfd_punch,
                                              memfd_seek, memfd_footprint, memfd_release};

int memfd_content(struct fs *fs, struct content *content)
{
    AUTO_FD fd = memfd_create("glovebox-file", MFD_CLOEXEC);
    if (fd < 0)
        return errno == EMFILE ? -ENFILE : -errno;
    if (ledger_charge(fs->ledger, MEMFD_OVERHEAD))
        return -ENOSPC;
    *content = (struct content){.ops = &memfd_content_ops, .fs = fs, .memfd = {.fd = take_fd(&fd)}};
    return 0;
}

struct timespec memfd_content_modified(const struct content *content)
{
    struct stat stat = {0};
    syscall(SYS_fstat, content->memfd.fd, &stat);
    return stat.st_mtim;
}
