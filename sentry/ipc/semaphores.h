/* System V semaphore sets. Whoever changes a set also completes the blocked operations that can now go ahead,
 * so a sleeper misses no passing value. A set lives until IPC_RMID, and is charged to the ledger. */
#pragma once

#include "sentry/task.h"

#include <sys/sem.h>

enum { SEMAPHORE_MAX = 32767, SEMAPHORES_IN_SET_MAX = 32000 };

struct semaphore {
    int value, last_user;
};

struct semaphore_set {
    struct ipc_object object;
    struct kernel *kernel;
    struct list sleepers, undos;
    time_t operated;
    unsigned count;
    struct semaphore members[];
};

/* What one process owes one set. */
struct semaphore_undo {
    struct list set_link;
    struct tree_node node; /* in its process, by the set's id */
    struct process *process;
    struct semaphore_set *set;
    int16_t adjustments[];
};

/* Each gives NULL when memory is short. The caller enters a new set in the registry. */
struct semaphore_set *semaphores_allocate(struct kernel *kernel, unsigned count);
struct semaphore_undo *semaphores_undo_for(struct process *process, struct semaphore_set *set);

/* Gives the id. */
int semaphores_create(struct task *task, key_t key, unsigned count, int flags);

/* NULL if there is none. */
struct semaphore_set *semaphores_find(struct kernel *kernel, int id);

void semaphores_remove(struct semaphore_set *set);

/* Applies all the operations at once, or none. Each names a member of the set. It may block, and the set may
 * be gone when it returns. */
int semaphores_operate(struct task *task, struct semaphore_set *set, const struct sembuf *operations,
                       unsigned count, nanoseconds deadline);

/* Sets `count` members from `first` on, and cancels what SEM_UNDO owes them. */
int semaphores_assign(struct task *task, struct semaphore_set *set, unsigned first, const uint16_t *values,
                      unsigned count);

/* How many tasks wait for the member to reach zero, or else to grow. */
int semaphores_count_sleepers(const struct semaphore_set *set, unsigned member, bool for_zero);

/* Reverses the process's SEM_UNDO operations, when it ends. */
void semaphores_undo(struct process *process);
