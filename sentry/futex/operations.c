#include "sentry/futex/operations.h"

int futex_wait_as(const struct futex *futex, uint32_t expected, struct futex_waiter *waiter,
                  nanoseconds deadline)
{
    /* A restored waiter has had its look at the word. */
    if (futex->task->caller.progress.resumed) {
        struct futex moved = *futex;
        return futex_follow_requeue(&moved, 0) ? futex_sleep(&moved, waiter, deadline) : 0;
    }
    EXPECT_SLEEPERS(futex);
    uint32_t value;
    TRY(futex_read(futex, &value));
    if (value != expected)
        return -EAGAIN;
    return futex_sleep(futex, waiter, deadline);
}

int futex_wait(const struct futex *futex, uint32_t expected, uint32_t bitset, nanoseconds deadline)
{
    return futex_wait_as(futex, expected, &(struct futex_waiter){.bitset = bitset}, deadline);
}

static int check_watches(const struct futex_watch *watches, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        uint32_t value;
        TRY(futex_read(&watches[i].futex, &value));
        if (value != watches[i].expected)
            return -EAGAIN;
    }
    return 0;
}

static int await_watches(const struct futex_watch *watches, unsigned count, nanoseconds deadline)
{
    for (;;) {
        int result = caller_block(&watches->futex.task->caller, deadline);
        for (unsigned i = count; i--;)
            if (!tree_linked(&watches[i].waiter.node))
                return (int)i;
        TRY(result);
    }
}

int futex_wait_any(struct futex_watch *watches, unsigned count, nanoseconds deadline)
{
    bool resumed = watches->futex.task->caller.progress.resumed;
    for (unsigned i = 0; resumed && i < count; i++)
        if (!futex_follow_requeue(&watches[i].futex, i))
            return (int)i;
    for (unsigned i = 0; i < count; i++) {
        watches[i].waiter = (struct futex_waiter){.bitset = FUTEX_BITSET_MATCH_ANY, .watch = i};
        futex_enlist(&watches[i].futex, &watches[i].waiter);
    }
    int result = resumed ? 0 : check_watches(watches, count);
    if (!result)
        result = await_watches(watches, count, deadline);
    for (unsigned i = 0; i < count; i++)
        futex_withdraw(&watches[i].waiter);
    return result;
}

/* As in Linux, a count below 1 wakes one. */
int futex_wake(const struct futex *futex, int count, uint32_t bitset)
{
    int woken = 0;
    for (struct futex_waiter *waiter = futex_first_waiter(futex), *next; waiter; waiter = next) {
        next = futex_next_waiter(waiter);
        if (waiter->owner || waiter->next_lock)
            return -EINVAL;
        if (!(waiter->bitset & bitset))
            continue;
        futex_wake_waiter(waiter);
        if (++woken >= count)
            break;
    }
    return woken;
}

int futex_requeue(const struct futex *from, const struct futex *to, int wake_count, int move_count)
{
    int done = 0;
    struct futex_waiter *waiter = futex_first_waiter(from);
    for (struct futex_waiter *next; waiter && done - wake_count < move_count; waiter = next) {
        next = futex_next_waiter(waiter);
        if (waiter->owner || waiter->next_lock)
            return -EINVAL;
        if (++done <= wake_count)
            futex_wake_waiter(waiter);
        else
            futex_move_waiter(waiter, to);
    }
    return done;
}

static int32_t signed_field(uint32_t encoded, unsigned shift)
{
    int32_t field = (int32_t)(encoded >> shift & 0xfff);
    return field & 0x800 ? field - 0x1000 : field;
}

/* The word's new value, or -ENOSYS. */
static int64_t apply_operation(uint32_t encoded, uint32_t old)
{
    unsigned operation = encoded >> 28;
    uint32_t operand = (uint32_t)signed_field(encoded, 12);
    if (operation & FUTEX_OP_OPARG_SHIFT)
        operand = 1U << (operand & 31);

    switch (operation & ~FUTEX_OP_OPARG_SHIFT) {
    case FUTEX_OP_SET:
        return operand;
    case FUTEX_OP_ADD:
        return (uint32_t)(old + operand);
    case FUTEX_OP_OR:
        return old | operand;
    case FUTEX_OP_ANDN:
        return old & ~operand;
    case FUTEX_OP_XOR:
        return old ^ operand;
    default:
        return -ENOSYS;
    }
}

/* 1, 0 or -ENOSYS. */
static int apply_comparison(uint32_t encoded, int32_t old)
{
    int32_t operand = signed_field(encoded, 0);
    switch (encoded >> 24 & 0xf) {
    case FUTEX_OP_CMP_EQ:
        return old == operand;
    case FUTEX_OP_CMP_NE:
        return old != operand;
    case FUTEX_OP_CMP_LT:
        return old < operand;
    case FUTEX_OP_CMP_LE:
        return old <= operand;
    case FUTEX_OP_CMP_GT:
        return old > operand;
    case FUTEX_OP_CMP_GE:
        return old >= operand;
    default:
        return -ENOSYS;
    }
}

int futex_wake_op(const struct futex *first, const struct futex *second, int first_count, int second_count,
                  uint32_t encoded)
{
    uint32_t old;
    for (bool exchanged = false; !exchanged;) {
        TRY(futex_read(second, &old));
        int64_t changed = apply_operation(encoded, old);
        if (changed < 0)
            return (int)changed;
        exchanged = TRY(futex_exchange(second, old, (uint32_t)changed));
    }
    bool passed = TRY(apply_comparison(encoded, (int32_t)old));
    int woken = TRY(futex_wake(first, first_count, FUTEX_BITSET_MATCH_ANY));
    if (passed)
        woken += TRY(futex_wake(second, second_count, FUTEX_BITSET_MATCH_ANY));
    return woken;
}
