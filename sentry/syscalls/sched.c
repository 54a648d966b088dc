/* Affinity and scheduling policy. Real-time policies, and any step up in priority, need privilege. */
#include "sentry/machine.h"
#include "sentry/syscalls/syscalls.h"

#include <sched.h>

enum { MAX_REALTIME_PRIORITY = 99 };
enum {
    FLAG_RESET_ON_FORK = 1,
    FLAG_KEEP_POLICY = 8,
    FLAG_KEEP_PARAMETERS = 16,
    FLAG_CLAMPS = 0x60,
    FLAG_ALL = 0x7f
};

/* Linux's struct sched_attr. The first version ends before the clamps. */
struct schedule {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
    uint32_t clamps[2];
};

static int find_target(struct task *task, int tid, struct task_attributes **target)
{
    *target = tid ? attributes_find(task->kernel, tid) : &task->attributes;
    if (tid < 0)
        return -EINVAL;
    return *target ? 0 : -ESRCH;
}

/* Gives the host's scheduler the chance that the guest offers. */
long sys_sched_yield(struct task *task)
{
    sched_yield();
    return 0;
}

long sys_sched_getaffinity(struct task *task, int tid, unsigned size, guest_addr out)
{
    if (!size || size % sizeof(uint64_t))
        return -EINVAL;
    struct task_attributes *target;
    if (find_target(task, tid, &target) < 0)
        return -ESRCH;
    uint64_t mask = ~target->avoided_cores & machine_core_mask(task->kernel);
    TRY(copy_out(&task->caller, out, &mask, sizeof mask));
    return sizeof mask;
}

long sys_sched_setaffinity(struct task *task, int tid, unsigned size, guest_addr in)
{
    uint64_t mask = 0;
    TRY(copy_in(&task->caller, &mask, in, MIN(size, sizeof mask)));
    struct task_attributes *target;
    if (find_target(task, tid, &target) < 0)
        return -ESRCH;
    mask &= machine_core_mask(task->kernel);
    if (!mask)
        return -EINVAL;
    target->avoided_cores = ~mask;
    return 0;
}

long sys_sched_get_priority_max(struct task *task, int policy)
{
    if (policy == SCHED_FIFO || policy == SCHED_RR)
        return MAX_REALTIME_PRIORITY;
    bool known =
        policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE || policy == SCHED_DEADLINE;
    return known ? 0 : -EINVAL;
}

long sys_sched_get_priority_min(struct task *task, int policy)
{
    return TRY(sys_sched_get_priority_max(task, policy)) ? 1 : 0;
}

static struct schedule schedule_of(const struct task_attributes *attributes)
{
    return (struct schedule){
        .policy = (uint32_t)attributes->policy,
        .flags = attributes->reset_on_fork ? FLAG_RESET_ON_FORK : 0,
        .nice = attributes->nice,
    };
}

static long apply_schedule(struct task *task, struct task_attributes *attributes,
                           const struct schedule *wanted)
{
    int policy = (int)wanted->policy;
    long highest = TRY(sys_sched_get_priority_max(task, policy));
    if (wanted->priority > highest || (highest && !wanted->priority))
        return -EINVAL;
    if (policy == SCHED_DEADLINE && (!wanted->deadline || wanted->runtime > wanted->deadline))
        return -EINVAL;
    if (highest || policy == SCHED_DEADLINE || (attributes->policy == SCHED_IDLE && policy != SCHED_IDLE))
        return -EPERM;
    int nice = policy == SCHED_IDLE ? attributes->nice : nice_clamp(wanted->nice);
    bool reset_on_fork = wanted->flags & FLAG_RESET_ON_FORK;
    if (nice < attributes->nice || (attributes->reset_on_fork && !reset_on_fork))
        return -EPERM;
    attributes->policy = policy;
    attributes->nice = nice;
    attributes->reset_on_fork = reset_on_fork;
    return 0;
}

/* A negative `policy` keeps the present one. */
static long set_parameters(struct task *task, int tid, int policy, guest_addr in)
{
    if (!in || tid < 0)
        return -EINVAL;
    uint32_t priority;
    TRY(copy_in(&task->caller, &priority, in, sizeof priority));
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    struct schedule wanted = schedule_of(target);
    wanted.priority = priority;
    if (policy >= 0) {
        wanted.policy = (uint32_t)policy & ~SCHED_RESET_ON_FORK;
        wanted.flags = policy & SCHED_RESET_ON_FORK ? FLAG_RESET_ON_FORK : 0;
    }
    return apply_schedule(task, target, &wanted);
}

long sys_sched_setscheduler(struct task *task, int tid, int policy, guest_addr in)
{
    return policy < 0 ? -EINVAL : set_parameters(task, tid, policy, in);
}

long sys_sched_setparam(struct task *task, int tid, guest_addr in)
{
    return set_parameters(task, tid, -1, in);
}

long sys_sched_getscheduler(struct task *task, int tid)
{
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    return target->policy | (target->reset_on_fork ? SCHED_RESET_ON_FORK : 0);
}

long sys_sched_getparam(struct task *task, int tid, guest_addr out)
{
    if (!out)
        return -EINVAL;
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    uint32_t priority = schedule_of(target).priority;
    return copy_out(&task->caller, out, &priority, sizeof priority);
}

long sys_sched_getattr(struct task *task, int tid, guest_addr out, unsigned size, int flags)
{
    if (!out || flags || size < offsetof(struct schedule, clamps) || size > PAGE_BYTES)
        return -EINVAL;
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    struct schedule schedule = schedule_of(target);
    schedule.size = MIN(size, sizeof schedule);
    return copy_out(&task->caller, out, &schedule, schedule.size);
}

/* A later version's fields must be zero. For a size that we cannot take, the guest is told ours. */
static int load_schedule(struct task *task, guest_addr in, struct schedule *schedule)
{
    uint32_t size;
    TRY(copy_in(&task->caller, &size, in, sizeof size));
    size = size ? size : offsetof(struct schedule, clamps);
    union {
        struct schedule known;
        char bytes[PAGE_BYTES];
    } given = {.bytes = {0}};
    bool fits = size >= offsetof(struct schedule, clamps) && size <= sizeof given;
    if (fits)
        TRY(copy_in(&task->caller, &given, in, size));
    for (size_t i = sizeof *schedule; fits && i < size; i++)
        fits = !given.bytes[i];
    *schedule = given.known;
    if (fits)
        return 0;
    size = sizeof *schedule;
    copy_out(&task->caller, in, &size, sizeof size);
    return -E2BIG;
}

long sys_sched_setattr(struct task *task, int tid, guest_addr in, int flags)
{
    if (!in || flags || tid < 0)
        return -EINVAL;
    struct schedule wanted;
    TRY(load_schedule(task, in, &wanted));
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    if (wanted.flags & ~(uint64_t)FLAG_ALL)
        return -EINVAL;
    if (wanted.flags & FLAG_CLAMPS)
        return -EOPNOTSUPP;
    struct schedule present = schedule_of(target);
    if (wanted.flags & FLAG_KEEP_PARAMETERS) {
        wanted.nice = present.nice;
        wanted.priority = present.priority;
    }
    if (wanted.flags & FLAG_KEEP_POLICY) {
        wanted.policy = present.policy;
        wanted.flags = present.flags;
    }
    return apply_schedule(task, target, &wanted);
}

/* Only SCHED_RR has a fixed slice. For the others Linux gives its scheduler's present choice, or zero. */
long sys_sched_rr_get_interval(struct task *task, int tid, guest_addr out)
{
    struct task_attributes *target;
    TRY(find_target(task, tid, &target));
    struct timespec slice = {0};
    return copy_out(&task->caller, out, &slice, sizeof slice);
}
