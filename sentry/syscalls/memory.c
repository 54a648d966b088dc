/* Mapping, protecting and inspecting memory. */
#include "sentry/memory/change.h"
#include "sentry/syscalls/syscalls.h"

enum { MADV_POPULATE_FOR_READ = 22, MADV_POPULATE_FOR_WRITE = 23 };

long sys_mmap(struct task *task, guest_addr address, size_t size, int protection, int flags, int fd,
              uint64_t offset)
{
    if (offset % PAGE_BYTES)
        return -EINVAL;
    AUTO_FILE file = flags & MAP_ANONYMOUS ? NULL : fd_get(task->files, fd);
    if (!file && !(flags & MAP_ANONYMOUS))
        return -EBADF;

    struct map_request request = {address, size,   protection,    flags,
                                  file,    offset, &task->caller, task->process->limits};
    long start = TRY(memory_map(task->memory, &request));
    /* Most programs that ask for this never use the growth, so they get the mapping, and the report a note.
     */
    if (flags & MAP_GROWSDOWN)
        (void)syscall_unsupported(task, 0);
    return start;
}

long sys_munmap(struct task *task, guest_addr start, size_t size)
{
    return memory_unmap(task->memory, start, size);
}

long sys_mprotect(struct task *task, guest_addr start, size_t size, uint64_t protection)
{
    return memory_protect(task->memory, start, size, protection, task->process->limits);
}

long sys_brk(struct task *task, guest_addr wanted)
{
    return (long)memory_set_break(task->memory, wanted, task->process->limits);
}

long sys_mremap(struct task *task, guest_addr from, size_t size, size_t new_size, uint64_t flags,
                guest_addr to)
{
    struct remap_request request = {from, to, size, new_size, flags, task->process->limits};
    return memory_remap(task->memory, &request);
}

long sys_madvise(struct task *task, guest_addr start, size_t size, int advice)
{
    if (advice == MADV_POPULATE_FOR_READ || advice == MADV_POPULATE_FOR_WRITE)
        return syscall_unsupported(task, -EINVAL);
    return memory_advise(task->memory, start, size, advice);
}

long sys_msync(struct task *task, guest_addr start, size_t size, int flags)
{
    return memory_sync(task->memory, start, size, flags);
}

long sys_mincore(struct task *task, guest_addr start, size_t size, guest_addr out)
{
    guest_addr end = 0;
    if (start % PAGE_BYTES)
        return -EINVAL;
    if (page_range_end(start, size, &end) || end > USER_ADDRESS_END)
        return -ENOMEM;

    while (start < end) {
        unsigned char resident[PAGE_BYTES] = {0};
        guest_addr step_end = MIN(end, start + sizeof resident * PAGE_BYTES);
        size_t pages = (map_first_hole(&task->memory->map, start, step_end) - start) / PAGE_BYTES;
        if (!pages)
            return -ENOMEM;
        TRY(space_residency(task->memory->space, start, pages, resident));
        TRY(copy_out(&task->caller, out, resident, pages));
        start += pages * PAGE_BYTES;
        out += pages;
        TRY(caller_yield(&task->caller));
    }
    return 0;
}
