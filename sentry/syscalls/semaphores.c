/* The System V semaphore calls. */
#include "sentry/ipc/semaphores.h"
#include "sentry/syscalls/syscalls.h"
#include "sentry/time/clocks.h"

/* Linux's default limits. */
enum { MOST_SETS = 32000, MOST_OPERATIONS = 500 };

long sys_semget(struct task *task, int key, int count, int flags)
{
    if (count < 0 || count > SEMAPHORES_IN_SET_MAX)
        return -EINVAL;
    struct ipc_object *object;
    TRY(ipc_lookup(&task->kernel->semaphore_sets, key, flags, &object));
    if (!object) {
        if (task->kernel->semaphore_sets.by_id.count >= MOST_SETS)
            return -ENOSPC;
        return count ? semaphores_create(task, key, (unsigned)count, flags) : -EINVAL;
    }
    if ((unsigned)count > CONTAINER_OF(object, struct semaphore_set, object)->count)
        return -EINVAL;
    TRY(ipc_check(object, flags & ACCESSPERMS));
    return object->id;
}

long sys_semtimedop(struct task *task, int id, guest_addr in, unsigned count, guest_addr timeout)
{
    if (!count || count > MOST_OPERATIONS)
        return count ? -E2BIG : -EINVAL;
    struct sembuf operations[MOST_OPERATIONS];
    TRY(copy_in(&task->caller, operations, in, count * sizeof *operations));
    nanoseconds deadline = timeout ? deadline_after(TRY(timespec_copy_in(task, timeout))) : NEVER;
    struct semaphore_set *set = semaphores_find(task->kernel, id);
    if (!set)
        return -EINVAL;

    bool alters = false;
    for (unsigned i = 0; i < count; i++) {
        if (operations[i].sem_num >= set->count)
            return -EFBIG;
        alters = alters || operations[i].sem_op;
    }
    TRY(ipc_check(&set->object, alters ? S_IWUSR : S_IRUSR));
    return semaphores_operate(task, set, operations, count, deadline);
}

long sys_semop(struct task *task, int id, guest_addr in, unsigned count)
{
    return sys_semtimedop(task, id, in, count, 0);
}

static int give_status(struct task *task, const struct semaphore_set *set, guest_addr out)
{
    TRY(ipc_check(&set->object, S_IRUSR));
    struct semid_ds status = {
        .sem_otime = set->operated, .sem_ctime = set->object.changed, .sem_nsems = set->count};
    memcpy(&status.sem_perm, &set->object.permissions, sizeof status.sem_perm);
    return copy_out(&task->caller, out, &status, sizeof status);
}

static int get_all(struct task *task, const struct semaphore_set *set, guest_addr out)
{
    TRY(ipc_check(&set->object, S_IRUSR));
    uint16_t values[SEMAPHORES_IN_SET_MAX];
    for (unsigned i = 0; i < set->count; i++)
        values[i] = (uint16_t)set->members[i].value;
    return copy_out(&task->caller, out, values, set->count * sizeof *values);
}

static int set_all(struct task *task, struct semaphore_set *set, guest_addr in)
{
    TRY(ipc_check(&set->object, S_IWUSR));
    uint16_t values[SEMAPHORES_IN_SET_MAX];
    TRY(copy_in(&task->caller, values, in, set->count * sizeof *values));
    return semaphores_assign(task, set, 0, values, set->count);
}

static int set_one(struct task *task, struct semaphore_set *set, unsigned member, int value)
{
    if (value < 0 || value > SEMAPHORE_MAX)
        return -ERANGE;
    if (member >= set->count)
        return -EINVAL;
    TRY(ipc_check(&set->object, S_IWUSR));
    return semaphores_assign(task, set, member, &(uint16_t){(uint16_t)value}, 1);
}

static int get_one(const struct semaphore_set *set, unsigned member, int command)
{
    TRY(ipc_check(&set->object, S_IRUSR));
    if (member >= set->count)
        return -EINVAL;
    if (command == GETNCNT || command == GETZCNT)
        return semaphores_count_sleepers(set, member, command == GETZCNT);
    return command == GETPID ? set->members[member].last_user : set->members[member].value;
}

long sys_semctl(struct task *task, int id, unsigned member, int command, uint64_t argument)
{
    if (command == IPC_INFO || command == SEM_INFO || command == SEM_STAT || command == SEM_STAT_ANY)
        return syscall_unsupported(task, -EINVAL);
    struct semaphore_set *set = semaphores_find(task->kernel, id);
    if (!set)
        return -EINVAL;
    switch (command) {
    case IPC_STAT:
        return give_status(task, set, argument);
    case IPC_SET:
        return ipc_set(&set->object, &task->caller, argument);
    case IPC_RMID:
        semaphores_remove(set);
        return 0;
    case GETALL:
        return get_all(task, set, argument);
    case SETALL:
        return set_all(task, set, argument);
    case SETVAL:
        return set_one(task, set, member, (int)argument);
    case GETVAL:
    case GETPID:
    case GETNCNT:
    case GETZCNT:
        return get_one(set, member, command);
    default:
        return -EINVAL;
    }
}
