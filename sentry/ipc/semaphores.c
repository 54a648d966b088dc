#include "sentry/ipc/semaphores.h"

/* One call. It lives on its task's fiber. */
struct request {
    struct list link;
    struct task *task;
    const struct sembuf *operations, *obstacle;
    unsigned count;
    struct semaphore_undo *undo; /* NULL if no operation has SEM_UNDO */
    int result;
};

enum { MUST_WAIT = 1 };

struct semaphore_set *semaphores_allocate(struct kernel *kernel, unsigned count)
{
    struct semaphore_set *set = ledger_alloc(&kernel->ledger, sizeof *set + count * sizeof *set->members);
    if (!set)
        return NULL;
    set->kernel = kernel;
    set->count = count;
    return set;
}

int semaphores_create(struct task *task, key_t key, unsigned count, int flags)
{
    struct semaphore_set *set = semaphores_allocate(task->kernel, count);
    return set ? ipc_enter(&task->kernel->semaphore_sets, &set->object, &task->caller, key, flags) : -ENOMEM;
}

struct semaphore_set *semaphores_find(struct kernel *kernel, int id)
{
    struct ipc_object *object = ipc_find(&kernel->semaphore_sets, id);
    return object ? CONTAINER_OF(object, struct semaphore_set, object) : NULL;
}

struct semaphore_undo *semaphores_undo_for(struct process *process, struct semaphore_set *set)
{
    struct semaphore_undo *undo = TREE_ENTRY(tree_find(&process->semaphore_undos, (uint64_t)set->object.id),
                                             struct semaphore_undo, node);
    if (undo)
        return undo;
    undo = ledger_alloc(&set->kernel->ledger, sizeof *undo + set->count * sizeof *undo->adjustments);
    if (!undo)
        return NULL;
    undo->process = process;
    undo->set = set;
    list_append(&set->undos, &undo->set_link);
    tree_insert(&process->semaphore_undos, &undo->node, (uint64_t)set->object.id);
    return undo;
}

static void undo_free(struct semaphore_undo *undo)
{
    list_remove(&undo->set_link);
    tree_remove(&undo->process->semaphore_undos, &undo->node);
    ledger_free(&undo->set->kernel->ledger, undo);
}

static void finish(struct request *request, int result)
{
    request->result = result;
    list_remove(&request->link);
    caller_wake(&request->task->caller);
}

void semaphores_remove(struct semaphore_set *set)
{
    LIST_FOR_EACH(request, &set->sleepers, struct request, link)
        finish(request, -EIDRM);
    LIST_FOR_EACH(undo, &set->undos, struct semaphore_undo, set_link)
        undo_free(undo);
    ipc_remove(&set->kernel->semaphore_sets, &set->object);
    ledger_free(&set->kernel->ledger, set);
}

/* NULL unless the operation has SEM_UNDO. */
static int16_t *adjustment_of(const struct request *request, const struct sembuf *operation)
{
    return operation->sem_flg & SEM_UNDO ? &request->undo->adjustments[operation->sem_num] : NULL;
}

static int check_step(const struct semaphore_set *set, const struct request *request,
                      const struct sembuf *operation)
{
    int value = set->members[operation->sem_num].value + operation->sem_op;
    if (operation->sem_op ? value < 0 : value != 0)
        return operation->sem_flg & IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
    const int16_t *adjustment = adjustment_of(request, operation);
    int owed = adjustment ? *adjustment - operation->sem_op : 0;
    return value > SEMAPHORE_MAX || owed < INT16_MIN || owed > INT16_MAX ? -ERANGE : 0;
}

/* `direction` is 1, or -1 to take the step back. */
static void step(struct semaphore_set *set, const struct request *request, const struct sembuf *operation,
                 int direction)
{
    int16_t *adjustment = adjustment_of(request, operation);
    set->members[operation->sem_num].value += direction * operation->sem_op;
    if (adjustment)
        *adjustment = (int16_t)(*adjustment - direction * operation->sem_op);
}

/* 0, MUST_WAIT or an error. */
static int attempt(struct semaphore_set *set, struct request *request)
{
    for (unsigned i = 0; i < request->count; i++) {
        int result = check_step(set, request, &request->operations[i]);
        if (result) {
            request->obstacle = &request->operations[i];
            while (i--)
                step(set, request, &request->operations[i], -1);
            return result;
        }
        step(set, request, &request->operations[i], 1);
    }
    for (unsigned i = 0; i < request->count; i++)
        set->members[request->operations[i].sem_num].last_user = request->task->process->pid;
    set->operated = ipc_now();
    return 0;
}

/* Those that wait for zero go first, before another sleeper can move the value on. */
static bool serve_one(struct semaphore_set *set, bool for_zero)
{
    LIST_FOR_EACH(request, &set->sleepers, struct request, link) {
        int result = !request->obstacle->sem_op == for_zero ? attempt(set, request) : MUST_WAIT;
        if (result != MUST_WAIT) {
            finish(request, result);
            return true;
        }
    }
    return false;
}

static void serve_sleepers(struct semaphore_set *set)
{
    while (serve_one(set, true) || serve_one(set, false))
        ;
}

int semaphores_operate(struct task *task, struct semaphore_set *set, const struct sembuf *operations,
                       unsigned count, nanoseconds deadline)
{
    struct request request = {.task = task, .operations = operations, .count = count};
    for (unsigned i = 0; i < count && !request.undo; i++)
        if (operations[i].sem_flg & SEM_UNDO && !(request.undo = semaphores_undo_for(task->process, set)))
            return -ENOMEM;

    request.result = attempt(set, &request);
    if (request.result == MUST_WAIT)
        list_append(&set->sleepers, &request.link);
    else if (!request.result)
        serve_sleepers(set);
    while (request.result == MUST_WAIT) {
        int error = caller_block(&task->caller, deadline);
        if (error && request.result == MUST_WAIT)
            request.result = error == -ETIMEDOUT ? -EAGAIN : -EINTR;
    }
    list_remove(&request.link);
    return request.result;
}

int semaphores_assign(struct task *task, struct semaphore_set *set, unsigned first, const uint16_t *values,
                      unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (values[i] > SEMAPHORE_MAX)
            return -ERANGE;
    for (unsigned i = 0; i < count; i++)
        set->members[first + i] = (struct semaphore){values[i], task->process->pid};
    LIST_FOR_EACH(undo, &set->undos, struct semaphore_undo, set_link)
        memset(&undo->adjustments[first], 0, count * sizeof *undo->adjustments);
    set->object.changed = ipc_now();
    serve_sleepers(set);
    return 0;
}

int semaphores_count_sleepers(const struct semaphore_set *set, unsigned member, bool for_zero)
{
    int count = 0;
    LIST_FOR_EACH(request, &set->sleepers, struct request, link)
        count += request->obstacle->sem_num == member && !request->obstacle->sem_op == for_zero;
    return count;
}

void semaphores_undo(struct process *process)
{
    TREE_FOR_EACH(undo, &process->semaphore_undos, struct semaphore_undo, node) {
        struct semaphore_set *set = undo->set;
        for (unsigned i = 0; i < set->count; i++) {
            int value = MAX(set->members[i].value + undo->adjustments[i], 0);
            if (undo->adjustments[i])
                set->members[i] = (struct semaphore){MIN(value, SEMAPHORE_MAX), process->pid};
        }
        undo_free(undo);
        serve_sleepers(set);
    }
}
