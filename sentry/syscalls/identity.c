/* User and group ids, and capabilities. The guest is one user with no privilege and no other group, so its
 * real, effective and saved ids are equal, and it can set them only to what they are. */
#include "sentry/syscalls/syscalls.h"

#include <linux/capability.h>

#define UNCHANGED UINT32_MAX

static long store_three(struct task *task, uint32_t id, guest_addr real, guest_addr effective,
                        guest_addr saved)
{
    TRY(copy_out(&task->caller, real, &id, sizeof id));
    TRY(copy_out(&task->caller, effective, &id, sizeof id));
    return copy_out(&task->caller, saved, &id, sizeof id);
}

static long set_three(uint32_t id, uint32_t real, uint32_t effective, uint32_t saved)
{
    const uint32_t wanted[] = {real, effective, saved};
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (wanted[i] != UNCHANGED && wanted[i] != id)
            return -EPERM;
    return 0;
}

long sys_getuid(struct task *task)
{
    return task->caller.uid;
}

long sys_geteuid(struct task *task)
{
    return task->caller.uid;
}

long sys_getgid(struct task *task)
{
    return task->caller.gid;
}

long sys_getegid(struct task *task)
{
    return task->caller.gid;
}

long sys_getresuid(struct task *task, guest_addr real, guest_addr effective, guest_addr saved)
{
    return store_three(task, task->caller.uid, real, effective, saved);
}

long sys_getresgid(struct task *task, guest_addr real, guest_addr effective, guest_addr saved)
{
    return store_three(task, task->caller.gid, real, effective, saved);
}

long sys_getgroups(struct task *task, int capacity, guest_addr out)
{
    return capacity < 0 ? -EINVAL : 0;
}

long sys_setuid(struct task *task, unsigned id)
{
    return id == UNCHANGED ? -EINVAL : set_three(task->caller.uid, id, id, id);
}

long sys_setgid(struct task *task, unsigned id)
{
    return id == UNCHANGED ? -EINVAL : set_three(task->caller.gid, id, id, id);
}

long sys_setreuid(struct task *task, unsigned real, unsigned effective)
{
    return set_three(task->caller.uid, real, effective, UNCHANGED);
}

long sys_setregid(struct task *task, unsigned real, unsigned effective)
{
    return set_three(task->caller.gid, real, effective, UNCHANGED);
}

long sys_setresuid(struct task *task, unsigned real, unsigned effective, unsigned saved)
{
    return set_three(task->caller.uid, real, effective, saved);
}

long sys_setresgid(struct task *task, unsigned real, unsigned effective, unsigned saved)
{
    return set_three(task->caller.gid, real, effective, saved);
}

/* These two return the old id, whether or not they changed it. */
long sys_setfsuid(struct task *task, unsigned id)
{
    return task->caller.uid;
}

long sys_setfsgid(struct task *task, unsigned id)
{
    return task->caller.gid;
}

/* How many words of capabilities the header's version has. An unknown version is replaced by the newest. */
static long load_header(struct task *task, guest_addr address, struct __user_cap_header_struct *header)
{
    TRY(copy_in(&task->caller, header, address, sizeof *header));
    if (header->version == _LINUX_CAPABILITY_VERSION_1)
        return _LINUX_CAPABILITY_U32S_1;
    if (header->version == _LINUX_CAPABILITY_VERSION_2 || header->version == _LINUX_CAPABILITY_VERSION_3)
        return _LINUX_CAPABILITY_U32S_3;
    header->version = _LINUX_CAPABILITY_VERSION_3;
    TRY(copy_out(&task->caller, address, &header->version, sizeof header->version));
    return -EINVAL;
}

long sys_capget(struct task *task, guest_addr header_address, guest_addr out)
{
    struct __user_cap_header_struct header;
    long words = load_header(task, header_address, &header);
    if (!out && words != -EFAULT)
        return 0;
    TRY(words);
    if (header.pid < 0)
        return -EINVAL;
    if (header.pid && !task_find(task->kernel, header.pid) && !process_find(task->kernel, header.pid))
        return -ESRCH;
    static const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3];
    return copy_out(&task->caller, out, none, (size_t)words * sizeof none[0]);
}

long sys_capset(struct task *task, guest_addr header_address, guest_addr in)
{
    struct __user_cap_header_struct header;
    long words = TRY(load_header(task, header_address, &header));
    if (header.pid && header.pid != task->tid)
        return -EPERM;
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    TRY(copy_in(&task->caller, sets, in, (size_t)words * sizeof sets[0]));
    for (long i = 0; i < words; i++)
        if (sets[i].effective || sets[i].permitted || sets[i].inheritable)
            return -EPERM;
    return 0;
}
