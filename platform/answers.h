/* What the sentry tells the stub, so that it can answer some calls with no trip. Only patched call sites
 * gain, and the ptrace platform ignores all of this. A guest can spoil only the answers that it gets itself.
 */
#pragma once

#include "platform/platform.h"

#include <sys/stat.h>

/* Counts those who need every call to reach the sentry. */
void platform_count_observers(struct platform *platform, int change);

/* Counts the tasks that sleep, or are about to, on a private futex at this address in any space. While there
 * are none, the stub answers a wake-up itself. So count one before reading the word. */
void platform_count_sleepers(struct platform *platform, guest_addr address, int change);

/* What getpid and gettid give. */
void context_set_ids(struct context *context, int pid, int tid);

/* What stat gives for an absolute path while the tree stays at its version. With no `status`, it is ENOENT.
 */
void context_quote(struct context *context, const char *path, int flags, const struct stat *status);
void platform_set_tree_version(struct platform *platform, uint64_t version);

/* A loan is input that the thread may read by itself until the loan ends. Fill the room and lend it just
 * before resuming, and end it before anything else looks at that descriptor. */
enum { LOAN_BYTES = 64 * KIB };

struct loan {
    int fd;
    size_t size;

    /* Only for a regular file. The thread may then also ask for these two, and close the descriptor. */
    const struct stat *status;
    int64_t position;
    bool late; /* see context_resumes_apart */
};

struct loan_use {
    size_t bytes, calls;
    bool closed;
};

void *context_loan_room(struct context *context); /* NULL if the thread would not use a loan */
void context_lend(struct context *context, const struct loan *loan);
struct loan_use context_end_loan(struct context *context, size_t size);

/* Whether the thread will run on another core than the sentry's. If so, it need not wait for a file's bytes:
 * make an empty `late` loan, resume it, fill the room, and then give the loan as it really is. */
bool context_resumes_apart(const struct context *context);
void context_enlarge_loan(struct context *context, const struct loan *loan);
