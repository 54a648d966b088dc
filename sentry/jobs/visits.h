/* The visits of a lasting sandbox, each on a fiber that the loop enters; and the one that stands for the
 * broker or the keeper, which has no fiber and blocks the whole sentry instead. */
#pragma once

#include "platform/fiber.h"
#include "sentry/jobs/visit.h"

struct client {
    struct visit visit;
    struct list link; /* in the job table */
    struct watch control;
    int streams;
    struct fiber fiber;
    struct timer wake_timer;
    nanoseconds turn_ends;
    bool woken;   /* since it last began to block */
    bool unread;  /* a message is known to wait */
    bool hung_up; /* what the client sent before that can still be read */
    bool parting, finished;
    enum parting_reason reason;
    uint64_t inputs_taken;
};

static inline struct client *client_of(struct visit *visit)
{
    return CONTAINER_OF(visit, struct client, visit);
}

/* `client` is zeroed. It has no context yet. */
void client_init_direct(struct client *client, struct kernel *kernel);

/* Makes the visit's context. */
int client_enter_home(struct client *client);

/* Makes every later call on the visit fail, and then tells the client why. */
void client_part(struct client *client, enum parting_reason reason);

/* The body of a visit's fiber. */
void client_serve(struct client *client);

/* Takes both descriptors. */
void visits_accept(struct kernel *kernel, int control, int streams);

/* No visit runs while they are held. */
void visits_hold(struct kernel *kernel, bool held);

/* Runs every visit to its end. Call it outside any fiber. */
void visits_end(struct kernel *kernel, enum parting_reason reason);
