/* What a thread's end does to futexes. The thread may be past running guest code, so words are stored from
 * outside and not exchanged. That is enough for a word that names it as the owner: others can only add
 * FUTEX_WAITERS, and they then find the word changed when they come to wait. */
#include "sentry/futex/operations.h"
#include "sentry/memory/memory.h"

/* The lowest bit of a link marks a priority-inheritance lock. */
#define LINK_INHERITS ((guest_addr)1)

struct robust_head {
    guest_addr first;
    uint64_t word_offset;
    guest_addr in_progress;
};

static void wake_one(struct task *task, guest_addr address)
{
    struct futex futex;
    if (futex_find(task, address, true, &futex) == 0)
        futex_wake(&futex, 1, FUTEX_BITSET_MATCH_ANY);
}

static int release_robust(struct task *task, const struct robust_head *head, guest_addr link)
{
    guest_addr address = (link & ~LINK_INHERITS) + head->word_offset;
    uint32_t value;
    if (address % sizeof value)
        return -EINVAL;
    TRY(task_read_now(task, &value, address, sizeof value));

    uint32_t owner = value & FUTEX_TID_MASK;
    /* With no owner, the thread may have died between unlocking and waking. */
    bool wake = !owner && link == head->in_progress;
    if (owner == (uint32_t)task->tid) {
        wake = value & FUTEX_WAITERS;
        value = (value & FUTEX_WAITERS) | FUTEX_OWNER_DIED;
        TRY(task_write_now(task, address, &value, sizeof value));
    }
    if (wake && !(link & LINK_INHERITS))
        wake_one(task, address);
    return 0;
}

static int release_robust_list(struct task *task)
{
    struct robust_head head;
    TRY(task_read_now(task, &head, task->robust_list, sizeof head));

    guest_addr link = head.first;
    for (int left = ROBUST_LIST_LIMIT; left && (link & ~LINK_INHERITS) != task->robust_list; left--) {
        /* Once released, the lock and its link belong to somebody else. */
        guest_addr next = 0;
        int readable = task_read_now(task, &next, link & ~LINK_INHERITS, sizeof next);
        if (link != head.in_progress)
            TRY(release_robust(task, &head, link));
        TRY(readable);
        link = next;
    }
    return head.in_progress ? release_robust(task, &head, head.in_progress) : 0;
}

void futex_task_exit(struct task *task)
{
    if (task->robust_list)
        (void)release_robust_list(task);
    futex_abandon_locks(task);

    if (task->clear_tid && task->memory->refs.count > 1) {
        uint32_t zero = 0;
        (void)task_write_now(task, task->clear_tid, &zero, sizeof zero);
        wake_one(task, task->clear_tid);
    }
    task->robust_list = task->clear_tid = 0;
}
