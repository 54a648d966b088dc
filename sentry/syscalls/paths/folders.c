/* Listing folders, and the working folder. */
#include "sentry/syscalls/paths/argument.h"

#include <string.h>
#include <unistd.h>

struct record_header {
    uint64_t inode;
    int64_t next;
    uint16_t size;
};

enum { RECORD_HEADER_BYTES = offsetof(struct record_header, size) + sizeof(uint16_t) };

struct records {
    bool type_first; /* getdents64 puts the type before the name, and getdents in the last byte */
    bool refused;
    size_t used, capacity;
    char bytes[32 * KIB];
};

static bool add_record(void *state, const char *name, size_t length, uint64_t inode, unsigned type,
                       int64_t next)
{
    struct records *records = state;
    size_t size = (RECORD_HEADER_BYTES + length + 2 + 7) & ~(size_t)7;
    records->refused = size > records->capacity - records->used;
    if (records->refused)
        return false;
    char *record = memset(records->bytes + records->used, 0, size);
    memcpy(record, &(struct record_header){inode, next, (uint16_t)size}, RECORD_HEADER_BYTES);
    memcpy(record + RECORD_HEADER_BYTES + records->type_first, name, length);
    record[records->type_first ? RECORD_HEADER_BYTES : size - 1] = (char)type;
    records->used += size;
    return true;
}

static long list_folder(struct task *task, int fd, guest_addr out, size_t capacity, bool type_first)
{
    AUTO_FILE file = fd_get(task->files, fd);
    if (!file)
        return -EBADF;
    if (!file->ops->list)
        return -ENOTDIR;

    UNZEROED struct records records;
    records.type_first = type_first;
    size_t done = 0;
    do {
        records.refused = false;
        records.used = 0;
        records.capacity = MIN(capacity - done, sizeof records.bytes);
        int64_t start = file->position;
        int result = file->ops->list(file, &task->caller, add_record, &records);
        if (!result)
            result = copy_out(&task->caller, out + done, records.bytes, records.used);
        if (result) {
            file->position = start;
            return done ? (long)done : result;
        }
        done += records.used;
    } while (records.refused && records.used);
    return done || !records.refused ? (long)done : -EINVAL;
}

long sys_getdents(struct task *task, int fd, guest_addr out, unsigned capacity)
{
    return list_folder(task, fd, out, capacity, false);
}

long sys_getdents64(struct task *task, int fd, guest_addr out, unsigned capacity)
{
    return list_folder(task, fd, out, capacity, true);
}

long sys_getcwd(struct task *task, guest_addr out, size_t capacity)
{
    char path[PATH_MAX];
    size_t size = (size_t)TRY(fs_context_path(task->fs, path, sizeof path)) + 1;
    if (size > capacity)
        return -ERANGE;
    TRY(copy_out(&task->caller, out, path, size));
    return (long)size;
}

long sys_chdir(struct task *task, guest_addr path)
{
    AUTO_DENTRY folder = NULL;
    TRY(find_by_path(task, AT_FDCWD, path, 0, &folder));
    return fs_context_enter(task->fs, &task->caller, folder);
}

long sys_fchdir(struct task *task, int fd)
{
    AUTO_DENTRY folder = NULL;
    TRY(find_by_descriptor(task, fd, true, &folder));
    return fs_context_enter(task->fs, &task->caller, folder);
}

/* The guest lacks CAP_SYS_CHROOT, which Linux checks last. */
long sys_chroot(struct task *task, guest_addr path)
{
    AUTO_DENTRY folder = NULL;
    TRY(find_by_path(task, AT_FDCWD, path, 0, &folder));
    struct stat stat;
    TRY(dentry_stat(folder, &stat));
    if (!S_ISDIR(stat.st_mode))
        return -ENOTDIR;
    TRY(dentry_access(folder, &task->caller, X_OK));
    return -EPERM;
}

long sys_umask(struct task *task, mode_t mask)
{
    return fs_context_set_umask(task->fs, mask);
}
