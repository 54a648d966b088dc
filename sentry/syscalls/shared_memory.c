/* The System V shared memory calls. */
#include "sentry/ipc/segments.h"
#include "sentry/memory/change.h"
#include "sentry/syscalls/syscalls.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/shm.h>

enum { MOST_SEGMENTS = 4096 };

/* NULL for a mapping of anything else. */
static struct segment *segment_behind(const struct extent *extent)
{
    return extent->source ? segment_of_file(extent->source->file) : NULL;
}

static long segment_create(struct task *task, key_t key, size_t size, int flags)
{
    struct kernel *kernel = task->kernel;
    if (!size || size > INT64_MAX)
        return -EINVAL;
    if (kernel->segments.by_id.count >= MOST_SEGMENTS)
        return -ENOSPC;
    if (flags & SHM_HUGETLB)
        return -EPERM;
    if (size > kernel->ledger.limit && !(flags & SHM_NORESERVE))
        return -ENOMEM;

    char name[sizeof "SYSV12345678"];
    (void)snprintf(name, sizeof name, "SYSV%08x", (unsigned)key);
    AUTO_FILE file = NULL;
    TRY(fs_create_unnamed(kernel->fs, &task->caller, name, PAGE_UP(size), &file));
    struct segment *segment = segment_allocate(kernel, file, size);
    if (!segment)
        return -ENOMEM;
    segment->creator = task->process->pid;
    return ipc_enter(&kernel->segments, &segment->object, &task->caller, key, flags);
}

long sys_shmget(struct task *task, int key, size_t size, int flags)
{
    struct ipc_object *object;
    TRY(ipc_lookup(&task->kernel->segments, key, flags, &object));
    if (!object)
        return segment_create(task, key, size, flags);
    if (size > CONTAINER_OF(object, struct segment, object)->size)
        return -EINVAL;
    TRY(ipc_check(object, flags & ACCESSPERMS));
    return object->id;
}

static long attach(struct task *task, struct segment *segment, guest_addr address, int flags)
{
    bool writable = !(flags & SHM_RDONLY);
    int placement = flags & SHM_REMAP ? MAP_FIXED : MAP_FIXED_NOREPLACE;
    /* A remapping can replace the last attachment. */
    AUTO_FILE file = file_get(segment->file);
    struct map_request request = {
        .address = address,
        .size = segment->size,
        .protection = PROT_READ | (writable ? PROT_WRITE : 0) | (flags & SHM_EXEC ? PROT_EXEC : 0),
        .flags = MAP_SHARED | (address ? placement : 0),
        .file = file,
        .caller = &task->caller,
        .limits = task->process->limits,
    };
    /* No descriptor names the file. Its access mode only tells this mapping what mprotect may allow. */
    file->flags = writable ? O_RDWR : O_RDONLY;
    long start = memory_map(task->memory, &request);
    file->flags = O_RDWR;
    if (start < 0)
        return start == -EEXIST ? -EINVAL : start;
    segment->attached = ipc_now();
    segment->last_user = task->process->pid;
    return start;
}

long sys_shmat(struct task *task, int id, guest_addr address, int flags)
{
    if (flags & SHM_RND)
        address = PAGE_DOWN(address);
    struct segment *segment = segment_find(task->kernel, id);
    if (!segment || address % PAGE_BYTES || (!address && flags & SHM_REMAP))
        return -EINVAL;
    TRY(ipc_check(&segment->object,
                  S_IRUSR | (flags & SHM_RDONLY ? 0 : S_IWUSR) | (flags & SHM_EXEC ? S_IXUSR : 0)));
    return attach(task, segment, address, flags);
}

/* The first piece, from `from` to `end`, of a segment that was attached at `base`. */
static const struct extent *next_piece(const struct map *map, guest_addr base, guest_addr from,
                                       guest_addr end)
{
    MAP_FOR_EACH(mapping, map, from, end)
        if (segment_behind(&mapping->extent) && mapping->extent.start - base == mapping->extent.offset)
            return &mapping->extent;
    return NULL;
}

long sys_shmdt(struct task *task, guest_addr address)
{
    const struct map *map = &task->memory->map;
    if (address % PAGE_BYTES || address >= USER_ADDRESS_END)
        return -EINVAL;
    const struct extent *piece = next_piece(map, address, address, USER_ADDRESS_END);
    if (!piece)
        return -EINVAL;
    struct segment *segment = segment_behind(piece);
    AUTO_FILE file __attribute__((unused)) = file_get(segment->file);
    guest_addr end = address + PAGE_UP(segment->size);
    while (piece) {
        guest_addr next = piece->end;
        if (segment_behind(piece) == segment)
            TRY(memory_unmap(task->memory, piece->start, extent_size(piece)));
        piece = next < end ? next_piece(map, address, next, end) : NULL;
    }
    segment->detached = ipc_now();
    segment->last_user = task->process->pid;
    return 0;
}

static uint64_t count_attachments(const struct segment *segment)
{
    uint64_t count = 0;
    LIST_FOR_EACH(memory, &segment->kernel->memories, struct memory, link)
        MAP_FOR_EACH(mapping, &memory->map, 0, USER_ADDRESS_END)
            count += segment_behind(&mapping->extent) == segment;
    return count;
}

static int give_status(struct task *task, const struct segment *segment, guest_addr out)
{
    TRY(ipc_check(&segment->object, S_IRUSR));
    struct shmid_ds status;
    memset(&status, 0, sizeof status);
    memcpy(&status.shm_perm, &segment->object.permissions, sizeof status.shm_perm);
    status.shm_segsz = segment->size;
    status.shm_atime = segment->attached;
    status.shm_dtime = segment->detached;
    status.shm_ctime = segment->object.changed;
    status.shm_cpid = segment->creator;
    status.shm_lpid = segment->last_user;
    status.shm_nattch = count_attachments(segment);
    return copy_out(&task->caller, out, &status, sizeof status);
}

long sys_shmctl(struct task *task, int id, int command, guest_addr buffer)
{
    if (command != IPC_STAT && command != IPC_SET && command != IPC_RMID)
        return syscall_unsupported(task, -EINVAL);
    struct segment *segment = segment_find(task->kernel, id);
    if (!segment)
        return -EINVAL;
    if (command == IPC_STAT)
        return give_status(task, segment, buffer);
    if (command == IPC_SET)
        return ipc_set(&segment->object, &task->caller, buffer);
    segment_remove(segment);
    return 0;
}
