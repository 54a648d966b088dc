/* platform/platform.h with no host process. These objects are linked ahead of the platform's library, so a
 * function that is missing here shows as duplicate symbols from there. */
#pragma once

#include "platform/answers.h"
#include "platform/vectors.h"

struct platform {
    struct loop *loop;
    struct ledger *ledger;
    struct list contexts;
    size_t spaces, pages;
    struct vector_format vectors;
    int vdso;
    char loan[LOAN_BYTES];
};

struct space {
    struct platform *platform;
    struct tree regions, pages;
};

struct platform *mock_platform_create(struct loop *loop, struct ledger *ledger);
void mock_platform_destroy(struct platform *platform);

bool mock_space_writable(struct space *space, guest_addr address);

/* Resumed, and with no event on its way. */
bool mock_context_running(const struct context *context);
void mock_context_stop(struct context *context, struct event event);
