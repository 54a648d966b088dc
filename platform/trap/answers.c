#include "platform/answers.h"

#include "platform/host/state.h"
#include "platform/trap/spinner.h"

#include <string.h>

void platform_count_observers(struct platform *platform, int change)
{
    platform->observers += change;
    platform->board->answers = !platform->observers;
}

void platform_count_sleepers(struct platform *platform, guest_addr address, int change)
{
    platform->board->sleepers[address / sizeof(uint32_t) % SLEEPER_BUCKETS] += (uint32_t)change;
}

void context_set_ids(struct context *context, int pid, int tid)
{
    if (context->trap.pid == pid && context->trap.tid == tid)
        return;
    context->box->pid = context->trap.pid = pid;
    context->box->tid = context->trap.tid = tid;
}

/* A thread whose last call trapped is unlikely to make its next from a patched site. */
static bool takes_answers(const struct context *context)
{
    return context->trap.patched && !context->space->platform->observers;
}

/* It is inverted, so that a blank quote is never current. */
void platform_set_tree_version(struct platform *platform, uint64_t version)
{
    platform->board->tree_version = ~version;
}

void context_quote(struct context *context, const char *path, int flags, const struct stat *status)
{
    size_t size = strlen(path) + 1;
    if (!takes_answers(context) || size > QUOTE_PATH_BYTES)
        return;
    uint32_t hash = (uint32_t)flags;
    for (size_t i = 0; i < size; i++)
        hash = (hash + (unsigned char)path[i]) * QUOTE_MIXER;
    size_t table = SLOT_QUOTES + (status && S_ISDIR(status->st_mode) ? 0 : QUOTE_TABLE);
    struct quote *quote = (struct quote *)((char *)context->box + table) + (hash >> (32 - QUOTE_INDEX_BITS));
    quote->tree_version = context->space->platform->board->tree_version;
    quote->flags = flags;
    quote->result = status ? 0 : -ENOENT;
    if (status)
        quote->status = *status;
    memcpy(quote->path, path, size);
}

void *context_loan_room(struct context *context)
{
    _Static_assert(LOAN_BYTES == SLOT_BYTES - SLOT_LOAN, "a loan lies at the end of the slot");
    return takes_answers(context) ? (char *)context->box + SLOT_LOAN : NULL;
}

bool context_resumes_apart(const struct context *context)
{
    return context->space->platform->spinner.on && !context->thread.ringing;
}

void context_enlarge_loan(struct context *context, const struct loan *loan)
{
    uint32_t kind = loan->late ? LOAN_OF_FILE_SOON : LOAN_OF_STREAM;
    if (loan->status && !loan->late)
        kind = loan->status->st_size - loan->position <= (int64_t)loan->size ? LOAN_OF_FILE_END
                                                                             : LOAN_OF_FILE_PART;
    atomic_store_explicit(&context->box->loan.size, (uint32_t)loan->size, memory_order_release);
    atomic_store_explicit(&context->box->loan.kind, kind, memory_order_release);
}

void context_lend(struct context *context, const struct loan *loan)
{
    struct mailbox *box = context->box;
    if (loan->size == LOAN_BYTES)
        spinner_note_bulk(context->space->platform);
    box->loan.fd = loan->fd;
    context_enlarge_loan(context, loan);
    if (loan->status) {
        box->loan.position = loan->position;
        box->loan.status = *loan->status;
    }
    atomic_store_explicit(&box->loan.state, 0, memory_order_relaxed);
}

struct loan_use context_end_loan(struct context *context, size_t size)
{
    uint64_t state = atomic_exchange(&context->box->loan.state, UINT32_MAX);
    return (struct loan_use){.bytes = MIN(state & UINT32_MAX, size),
                             .calls = state >> LOAN_CALLS_BIT,
                             .closed = state >> LOAN_CLOSED_BIT & 1};
}
