#include "tests/unit/support/caller.h"

#include "base/config.h"

#include <string.h>
#include <unistd.h>

static size_t read_memory(struct caller *caller, void *to, guest_addr from, size_t size)
{
    if (from < PAGE_BYTES)
        return 0;
    memcpy(to, (const void *)from, size);
    return size;
}

static size_t write_memory(struct caller *caller, guest_addr to, const void *from, size_t size)
{
    if (to < PAGE_BYTES)
        return 0;
    memcpy((void *)to, from, size);
    return size;
}

static size_t fill_memory(struct caller *caller, guest_addr to, int pipe, size_t size)
{
    long moved = read(pipe, (void *)to, size);
    return (size_t)MAX(moved, 0);
}

static long read_string(struct caller *caller, char *to, guest_addr from, size_t capacity)
{
    if (from < PAGE_BYTES)
        return -EFAULT;
    size_t length = strnlen((const char *)from, capacity);
    if (length == capacity)
        return -ENAMETOOLONG;
    memcpy(to, (const void *)from, length + 1);
    return (long)length;
}

static int block(struct caller *caller, nanoseconds deadline)
{
    return -ERESTARTSYS;
}

static void wake(struct caller *caller)
{
}

static int yield(struct caller *caller)
{
    return 0;
}

static void record_signal(struct caller *caller, int number)
{
    CONTAINER_OF(caller, struct fake_caller, caller)->last_signal = number;
}

struct fake_caller fake_caller(void)
{
    static const struct caller_ops ops = {read_memory, write_memory, read_string,   block,
                                          wake,        yield,        record_signal, fill_memory};
    return (struct fake_caller){
        .caller = {.ops = &ops, .pid = 2, .uid = GUEST_UID, .gid = GUEST_GID, .file_size_limit = UINT64_MAX}};
}
