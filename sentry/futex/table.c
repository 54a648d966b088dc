#include "sentry/futex/table.h"

#include "platform/answers.h"
#include "sentry/memory/memory.h"

#include <sys/mman.h>

/* Set in the key of a shared futex in private memory, which Linux keeps apart from the private one. */
enum { KEY_SHARED_CALL = 1 };

#define GOLDEN_RATIO 0x9e3779b97f4a7c15U

int futex_table_create(struct kernel *kernel)
{
    kernel->futexes = ledger_alloc(&kernel->ledger, sizeof *kernel->futexes);
    return kernel->futexes ? 0 : -ENOMEM;
}

void futex_table_destroy(struct kernel *kernel)
{
    ledger_free(&kernel->ledger, TAKE(kernel->futexes));
}

static int find_shared_key(struct memory *memory, guest_addr address, struct futex_key *key)
{
    struct mapping_info mapping;
    if (!memory_find(memory, address, &mapping) || mapping.start > address ||
        !(mapping.protection & (PROT_READ | PROT_WRITE)))
        return -EFAULT;
    if (mapping.shared && mapping.object)
        *key = (struct futex_key){mapping.object, mapping.offset + (address - mapping.start)};
    else if (mapping.file || (mapping.protection & PROT_WRITE))
        *key = (struct futex_key){memory, address | KEY_SHARED_CALL};
    else
        return -EFAULT;
    return 0;
}

int futex_find(struct task *task, guest_addr address, bool shared, struct futex *futex)
{
    if (address % sizeof(uint32_t))
        return -EINVAL;
    if (address > USER_ADDRESS_END)
        return -EFAULT;
    *futex =
        (struct futex){.task = task, .address = address, .shared = shared, .key = {task->memory, address}};
    return shared ? find_shared_key(task->memory, address, &futex->key) : 0;
}

int futex_read(const struct futex *futex, uint32_t *value)
{
    return task_read_now(futex->task, value, futex->address, sizeof *value);
}

int futex_exchange(const struct futex *futex, uint32_t expected, uint32_t desired)
{
    struct task *task = futex->task;
    TRY(caller_yield(&task->caller)); /* callers retry for as long as the guest keeps changing the word */
    if (memory_accessible(task->memory, futex->address, sizeof desired, PROT_WRITE, NULL) < sizeof desired)
        return -EFAULT;
    uint32_t found = expected;
    TRY(context_compare_exchange(task->context, futex->address, &found, desired));
    return found == expected;
}

static uint64_t hash_key(struct futex_key key)
{
    return (uintptr_t)key.object * GOLDEN_RATIO + key.offset;
}

/* The first waiter for `key` from `node` on. */
static struct futex_waiter *matching_waiter(struct tree_node *node, struct futex_key key)
{
    for (; node && node->key == hash_key(key); node = tree_next(node)) {
        struct futex_waiter *waiter = CONTAINER_OF(node, struct futex_waiter, node);
        if (waiter->key.object == key.object)
            return waiter;
    }
    return NULL;
}

struct futex_waiter *futex_first_waiter(const struct futex *futex)
{
    const struct tree *waiters = &futex->task->kernel->futexes->waiters;
    return matching_waiter(tree_find(waiters, hash_key(futex->key)), futex->key);
}

struct futex_waiter *futex_next_waiter(const struct futex_waiter *waiter)
{
    return matching_waiter(tree_next(&waiter->node), waiter->key);
}

static void count_sleepers(const struct task *task, struct futex_key key, int change)
{
    platform_count_sleepers(task->kernel->platform, key.offset, change);
}

const struct futex *futex_expect_sleepers(const struct futex *futex)
{
    count_sleepers(futex->task, futex->key, 1);
    return futex;
}

void futex_stop_expecting(const struct futex **futex)
{
    count_sleepers((*futex)->task, (*futex)->key, -1);
}

static void enqueue(struct futex_waiter *waiter, struct futex_key key)
{
    struct futex_table *table = waiter->task->kernel->futexes;
    waiter->key = key;
    count_sleepers(waiter->task, key, 1);
    tree_insert(&table->waiters, &waiter->node, hash_key(key));
    if (waiter->owner)
        list_append(&table->lock_waiters, &waiter->lock_link);
}

static void dequeue(struct futex_waiter *waiter)
{
    tree_remove(&waiter->task->kernel->futexes->waiters, &waiter->node);
    list_remove(&waiter->lock_link);
    count_sleepers(waiter->task, waiter->key, -1);
}

void futex_enlist(const struct futex *futex, struct futex_waiter *waiter)
{
    waiter->task = futex->task;
    enqueue(waiter, futex->key);
}

void futex_withdraw(struct futex_waiter *waiter)
{
    if (tree_linked(&waiter->node))
        dequeue(waiter);
}

int futex_sleep(const struct futex *futex, struct futex_waiter *waiter, nanoseconds deadline)
{
    futex_enlist(futex, waiter);
    for (;;) {
        int result = caller_block(&futex->task->caller, deadline);
        if (!tree_linked(&waiter->node))
            return 0;
        if (result < 0) {
            dequeue(waiter);
            return result;
        }
    }
}

void futex_wake_waiter(struct futex_waiter *waiter)
{
    dequeue(waiter);
    caller_wake(&waiter->task->caller);
}

void futex_move_waiter(struct futex_waiter *waiter, const struct futex *to)
{
    if (waiter->key.object == to->key.object && waiter->key.offset == to->key.offset)
        return;
    dequeue(waiter);
    enqueue(waiter, to->key);

    struct task *task = waiter->task;
    task->call.requeued = (struct requeue){(task->memory == to->task->memory ? task : to->task)->process->pid,
                                           to->address, to->shared, waiter->watch};
    list_remove(&task->call.link);
    list_append(&task->kernel->freezer.blocked_calls, &task->call.link);
}

bool futex_follow_requeue(struct futex *futex, unsigned watch)
{
    const struct requeue *requeued = &futex->task->call.requeued;
    if (!requeued->pid || requeued->watch != watch)
        return true;
    const struct process *process = process_find(futex->task->kernel, requeued->pid);
    struct task *namer = process ? process_first_task(process) : NULL;
    struct futex found;
    if (!namer || !namer->memory || futex_find(namer, requeued->address, requeued->shared, &found))
        return false;
    futex->key = found.key;
    return true;
}
