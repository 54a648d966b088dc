/* Changing and reaching the memory of a space. */
#include "platform/host/pages.h"

#include "base/panic.h"
#include "platform/host/mapper.h"
#include "platform/trap/spinner.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Below this, /proc/PID/mem is the quicker way. */
enum { LARGE_COPY = 4096 };

/* Fewer pages than this are filled before an idle core has woken. */
enum { WORTH_A_WAKE = 512 * KIB };

enum { SLICE_BYTES = 128 * KIB };

/* The last line of defence for the stub. The sentry's map has already refused such a range. */
static void check_range(const struct space *space, guest_addr start, size_t size)
{
    ASSERT(start <= space->platform->region && size <= space->platform->region - start);
}

void pages_cancel_fill(struct space *space)
{
    if (space->platform->to_fill.space == space)
        space->platform->to_fill.space = NULL;
}

static void begin_change(struct space *space, guest_addr start, size_t size)
{
    check_range(space, start, size);
    if (start < space->platform->to_fill.end && start + size > space->platform->to_fill.start)
        pages_cancel_fill(space);
}

void space_map(struct space *space, guest_addr start, size_t size, int protection, int flags, int fd,
               uint64_t offset)
{
    begin_change(space, start, size);
    /* The sentry does its own accounting, so the host need reserve nothing. */
    flags |= MAP_FIXED | MAP_NORESERVE;
    mapper_order(space,
                 ORDER(SYS_mmap, start, size, (uint64_t)protection, (uint64_t)flags, (uint64_t)fd, offset));
}

void space_unmap(struct space *space, guest_addr start, size_t size)
{
    begin_change(space, start, size);
    mapper_order(space, ORDER(SYS_munmap, start, size));
}

void space_protect(struct space *space, guest_addr start, size_t size, int protection)
{
    begin_change(space, start, size);
    mapper_order(space, ORDER(SYS_mprotect, start, size, (uint64_t)protection));
}

void space_remap(struct space *space, guest_addr from, size_t size, guest_addr to, size_t new_size, int flags)
{
    begin_change(space, from, size);
    begin_change(space, to, new_size);
    flags |= to == from ? 0 : MREMAP_MAYMOVE | MREMAP_FIXED;
    mapper_order(space, ORDER(SYS_mremap, from, size, new_size, (uint64_t)flags, to));
}

void space_advise(struct space *space, guest_addr start, size_t size, int advice)
{
    begin_change(space, start, size);
    mapper_order(space, ORDER(SYS_madvise, start, size, (uint64_t)advice));
}

void space_withdraw(struct space *space, guest_addr start, size_t size)
{
    struct platform *platform = space->platform;
    if (!platform->spinner.on || platform->to_free.space) {
        space_unmap(space, start, size);
        return;
    }
    space_protect(space, start, size, PROT_NONE);
    platform->to_free = (struct put_off){space, start, start + size};
}

void pages_free(struct platform *platform)
{
    struct space *space = platform->to_free.space;
    mapper_order_put_off(space);
    mapper_run(space);
}

int space_commit(struct space *space)
{
    long result = mapper_run(space);
    /* The sentry keeps a range that could not be withdrawn. */
    if (result < 0 && space->platform->to_free.space == space)
        space->platform->to_free.space = NULL;
    return (int)MIN(result, 0);
}

void space_populate(struct space *space, guest_addr start, size_t size)
{
    struct platform *platform = space->platform;
    check_range(space, start, size);
    if (platform->spinner.on) {
        platform->to_fill = (struct put_off){space, start, start + size};
        return;
    }
    mapper_order(space, ORDER(SYS_madvise, start, size, MADV_POPULATE_WRITE));
    if (size >= WORTH_A_WAKE && spinner_sees_idle_core(platform))
        mapper_post_elsewhere(space);
    else
        mapper_run(space);
}

void pages_fill_slice(struct platform *platform)
{
    struct space *space = platform->to_fill.space;
    guest_addr start = platform->to_fill.start;
    size_t left = platform->to_fill.end - start, size = left < 2 * SLICE_BYTES ? left : SLICE_BYTES;
    platform->to_fill.start += size;
    if (size == left)
        platform->to_fill.space = NULL;
    mapper_order(space, ORDER(SYS_madvise, start, size, MADV_POPULATE_WRITE));
    mapper_run(space);
}

/* A pid is safe to name until its process has been reaped. */
static bool by_pid(const struct space *space, size_t size)
{
    return size >= LARGE_COPY && space->platform->options.confined && !space->dead;
}

size_t space_read(struct space *space, void *to, guest_addr from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    if (by_pid(space, size) &&
        process_vm_readv(thread_id(&space->mapper), &local, 1, &remote, 1, 0) == (long)size)
        return size;
    long done = pread(space->handles[HANDLE_MEM], to, size, (off_t)from);
    return (size_t)MAX(done, 0);
}

size_t space_write(struct space *space, guest_addr to, const void *from, size_t size)
{
    check_range(space, to, size);
    space->pages_written += (PAGE_UP(to + size) - PAGE_DOWN(to)) / PAGE_BYTES;
    struct iovec local = {(void *)from, size}, remote = {(void *)to, size};
    if (by_pid(space, size) &&
        process_vm_writev(thread_id(&space->mapper), &local, 1, &remote, 1, 0) == (long)size)
        return size;
    long done = pwrite(space->handles[HANDLE_MEM], from, size, (off_t)to);
    return (size_t)MAX(done, 0);
}

size_t space_fill(struct space *space, guest_addr to, int pipe, size_t size)
{
    check_range(space, to, size);
    spinner_note_bulk(space->platform);
    mapper_order(space, ORDER(SYS_read, (uint64_t)pipe, to, size));
    long done = mapper_run(space);
    return (size_t)MAX(done, 0);
}

int space_residency(struct space *space, guest_addr start, size_t pages, unsigned char *resident)
{
    check_range(space, start, pages * PAGE_BYTES);
    const struct context *context = LIST_FIRST_OF(&space->contexts, struct context, link);
    if (!context)
        return -EAGAIN;
    for (size_t done = 0, step; done < pages; done += step) {
        step = MIN(pages - done, sizeof context->box->answer);
        mapper_order(
            space, ORDER(SYS_mincore, start + done * PAGE_BYTES, step * PAGE_BYTES, answer_address(context)));
        TRY(space_commit(space));
        memcpy(resident + done, context->box->answer, step);
    }
    return 0;
}
