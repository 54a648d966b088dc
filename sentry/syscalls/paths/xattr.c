/* The calls for extended attributes. Each comes in three forms, which differ only in how they name the file.
 */
#include "fs/xattr.h"

#include "sentry/syscalls/paths/argument.h"

#include <linux/limits.h>
#include <sys/xattr.h>

struct target {
    enum { FOLLOWED, UNFOLLOWED, DESCRIPTOR } kind;
    guest_addr path;
    int fd;
};

static int find(struct task *task, struct target target, struct dentry **dentry)
{
    if (target.kind == DESCRIPTOR)
        return find_by_descriptor(task, target.fd, false, dentry);
    return find_by_path(task, AT_FDCWD, target.path, target.kind == FOLLOWED ? 0 : AT_SYMLINK_NOFOLLOW,
                        dentry);
}

static long read_name(struct task *task, char name[XATTR_NAME_MAX + 1], guest_addr address)
{
    long length = copy_string_in(&task->caller, name, address, XATTR_NAME_MAX + 1);
    return !length || length == -ENAMETOOLONG ? -ERANGE : length;
}

static long set_attribute(struct task *task, struct target target, guest_addr key, guest_addr value,
                          size_t size, int flags)
{
    if (flags & ~(XATTR_CREATE | XATTR_REPLACE))
        return -EINVAL;
    char name[XATTR_NAME_MAX + 1], bytes[XATTR_SIZE_MAX];
    TRY(read_name(task, name, key));
    if (size > sizeof bytes)
        return -E2BIG;
    if (size)
        TRY(copy_in(&task->caller, bytes, value, size));
    AUTO_DENTRY dentry = NULL;
    TRY(find(task, target, &dentry));
    return xattr_set(dentry, &task->caller, name, bytes, size, flags);
}

static long get_attribute(struct task *task, struct target target, guest_addr key, guest_addr out,
                          size_t capacity)
{
    char name[XATTR_NAME_MAX + 1];
    TRY(read_name(task, name, key));
    AUTO_DENTRY dentry = NULL;
    TRY(find(task, target, &dentry));
    return xattr_get(dentry, &task->caller, name, out, capacity);
}

static long list_attributes(struct task *task, struct target target, guest_addr out, size_t capacity)
{
    AUTO_DENTRY dentry = NULL;
    TRY(find(task, target, &dentry));
    return xattr_list(dentry, &task->caller, out, capacity);
}

static long remove_attribute(struct task *task, struct target target, guest_addr key)
{
    char name[XATTR_NAME_MAX + 1];
    TRY(read_name(task, name, key));
    AUTO_DENTRY dentry = NULL;
    TRY(find(task, target, &dentry));
    return xattr_remove(dentry, &task->caller, name);
}

long sys_setxattr(struct task *task, guest_addr path, guest_addr name, guest_addr value, size_t size,
                  int flags)
{
    return set_attribute(task, (struct target){FOLLOWED, .path = path}, name, value, size, flags);
}

long sys_lsetxattr(struct task *task, guest_addr path, guest_addr name, guest_addr value, size_t size,
                   int flags)
{
    return set_attribute(task, (struct target){UNFOLLOWED, .path = path}, name, value, size, flags);
}

long sys_fsetxattr(struct task *task, int fd, guest_addr name, guest_addr value, size_t size, int flags)
{
    return set_attribute(task, (struct target){DESCRIPTOR, .fd = fd}, name, value, size, flags);
}

long sys_getxattr(struct task *task, guest_addr path, guest_addr name, guest_addr out, size_t capacity)
{
    return get_attribute(task, (struct target){FOLLOWED, .path = path}, name, out, capacity);
}

long sys_lgetxattr(struct task *task, guest_addr path, guest_addr name, guest_addr out, size_t capacity)
{
    return get_attribute(task, (struct target){UNFOLLOWED, .path = path}, name, out, capacity);
}

long sys_fgetxattr(struct task *task, int fd, guest_addr name, guest_addr out, size_t capacity)
{
    return get_attribute(task, (struct target){DESCRIPTOR, .fd = fd}, name, out, capacity);
}

long sys_listxattr(struct task *task, guest_addr path, guest_addr out, size_t capacity)
{
    return list_attributes(task, (struct target){FOLLOWED, .path = path}, out, capacity);
}

long sys_llistxattr(struct task *task, guest_addr path, guest_addr out, size_t capacity)
{
    return list_attributes(task, (struct target){UNFOLLOWED, .path = path}, out, capacity);
}

long sys_flistxattr(struct task *task, int fd, guest_addr out, size_t capacity)
{
    return list_attributes(task, (struct target){DESCRIPTOR, .fd = fd}, out, capacity);
}

long sys_removexattr(struct task *task, guest_addr path, guest_addr name)
{
    return remove_attribute(task, (struct target){FOLLOWED, .path = path}, name);
}

long sys_lremovexattr(struct task *task, guest_addr path, guest_addr name)
{
    return remove_attribute(task, (struct target){UNFOLLOWED, .path = path}, name);
}

long sys_fremovexattr(struct task *task, int fd, guest_addr name)
{
    return remove_attribute(task, (struct target){DESCRIPTOR, .fd = fd}, name);
}
