/* File data in a memfd on the host. Guests fill it through mappings too, so its charge follows the count
 * of blocks that the host reports. */
#include "base/scope.h"
#include "fs/content/content.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* What the host spends on a memfd that has no pages. */
enum { MEMFD_OVERHEAD = 2 * KIB };

static uint64_t memfd_footprint(struct content *content)
{
    struct stat stat;
    if (syscall(SYS_fstat, content->memfd.fd, &stat) == 0) {
        ledger_uncharge(content->fs->ledger, content->memfd.charged);
        content->memfd.charged = (uint64_t)stat.st_blocks * S_BLKSIZE;
        ledger_force_charge(content->fs->ledger, content->memfd.charged);
    }
    return content->memfd.charged;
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
    uint64_t room = PAGE_DOWN(ledger_room(ledger));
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
    long written = TRY(recharged(content, pwrite(content->memfd.fd, from, size, (off_t)offset)));
    content->size = MAX(content->size, offset + (uint64_t)written);
    return written;
}

static int memfd_resize(struct content *content, uint64_t size)
{
    TRY(recharged(content, ftruncate(content->memfd.fd, (off_t)size)));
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
    return affordable_end(content, offset, end) < end ? -ENOSPC : change_range(content, 0, offset, end);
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
    *content = (struct content){.ops = &memfd_content_ops, .fs = fs, .memfd = {take_fd(&fd), 0}};
    return 0;
}

struct timespec memfd_content_modified(const struct content *content)
{
    struct stat stat = {0};
    syscall(SYS_fstat, content->memfd.fd, &stat);
    return stat.st_mtim;
}
