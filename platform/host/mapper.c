#include "platform/host/mapper.h"

#include "base/panic.h"
#include "platform/host/lifetime.h"
#include "platform/host/pool.h"
#include "platform/host/threads.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

static void release(struct space *space)
{
    if (space->platform->board->listener) {
        thread_answer(space->platform, &space->mapper);
    } else if (space->mapper.ringing) {
        space->mapper.ringing = false;
        ptrace(PTRACE_CONT, thread_id(&space->mapper), 0, 0);
    }
}

static void reported(struct thread *thread, uint64_t sequence, int64_t result)
{
    struct space *space = CONTAINER_OF(thread, struct space, mapper);
    if (sequence != space->orders->sequence) {
        release(space);
    } else if (space->busy) {
        space->busy = false;
        space->result = result;
    }
}

static void changed(struct thread *thread, int status)
{
    struct space *space = CONTAINER_OF(thread, struct space, mapper);
    if (!WIFSTOPPED(status)) {
        space_died(space);
        return;
    }

    long forwarded = 0;
    struct user_regs_struct registers;
    if (status >> 16 == PTRACE_EVENT_STOP) {
        /* A mapper goes on working while the rest of its process is held. */
        space->stopped |= WSTOPSIG(status) == SIGSTOP;
    } else if (WSTOPSIG(status) == SIGSTOP) {
        forwarded = space->held ? SIGSTOP : 0;
    } else if (WSTOPSIG(status) == SIGTRAP && !space->platform->board->listener) {
        thread->ringing = true;
        if (ptrace(PTRACE_GETREGS, thread_id(thread), 0, &registers) == 0)
            reported(thread, registers.r14, (int64_t)registers.r12);
        return;
    } else {
        forwarded = SIGKILL;
    }
    ptrace(PTRACE_CONT, thread_id(thread), 0, forwarded);
}

int mapper_init(struct space *space)
{
    struct platform *platform = space->platform;
    space->order_index = (unsigned)TRY(pool_take(&platform->order_pool));
    space->orders = (struct order_page *)(platform->board + 1) + space->order_index;
    space->orders->sequence = 0;
    space->mapper = (struct thread){.rang = reported, .changed = changed, .leads = true};
    return 0;
}

void mapper_attach(struct space *space, int id)
{
    thread_register(space->platform, &space->mapper, id);
}

/* The page may be written only while the mapper is not reading it. */
static void finish_posted(struct space *space)
{
    while (space->busy && !space->dead)
        threads_wait_watchfully(space->platform);
}

static void queue(struct space *space, struct order order)
{
    finish_posted(space);
    if (space->queued == COUNT_OF(space->orders->list)) {
        long result = mapper_run(space);
        space->error = (int)MIN(result, 0);
    }
    if (!space->error && !space->dead)
        space->orders->list[space->queued++] = order;
}

void mapper_order_put_off(struct space *space)
{
    struct put_off *range = &space->platform->to_free;
    if (range->space != space)
        return;
    range->space = NULL;
    queue(space, ORDER(SYS_munmap, range->start, range->end - range->start));
}

void mapper_order(struct space *space, struct order order)
{
    mapper_order_put_off(space);
    queue(space, order);
}

guest_addr mapper_data(struct space *space, const void *data, size_t size)
{
    ASSERT(size <= sizeof space->orders->data);
    finish_posted(space);
    memcpy(space->orders->data, data, size);
    return control_address(space->platform, space->orders->data);
}

void mapper_post(struct space *space)
{
    finish_posted(space);
    space->result = space->error;
    space->error = 0;
    if (!space->queued)
        return;
    space->orders->count = space->queued;
    space->queued = 0;
    space->busy = true;
    space->orders->sequence++;
    release(space);
}

void mapper_post_elsewhere(struct space *space)
{
    threads_wake_elsewhere(space->platform, true);
    mapper_post(space);
    threads_wake_elsewhere(space->platform, false);
}

long mapper_wait(struct space *space)
{
    finish_posted(space);
    return space->dead ? -ESRCH : space->result;
}

long mapper_run(struct space *space)
{
    mapper_post(space);
    return mapper_wait(space);
}
