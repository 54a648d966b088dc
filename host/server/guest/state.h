/* What the server keeps in memory about one sandbox. Each list has a cap. */
#pragma once

#include "base/list.h"
#include "host/server/exchange.h"
#include "host/server/lock.h"
#include "host/server/sandbox.h"

/* Fewer than the clients that a sandbox takes, so that a call to kill a command still gets in. */
enum { LONG_CALLS_MAX = 96 };

struct guest_state {
    pthread_mutex_t lock; /* for all of it; nothing waits while holding it, or takes another lock */
    size_t long_calls;
    struct list attachments; /* empty while there is no request */
    struct list notes, watchers, contexts;
};

/* NULL after an error. */
struct guest_state *guest_state(struct exchange *exchange, struct sandbox *sandbox);

/* The same for a call that may last as long as the guest likes. It is counted to the end of the scope. */
struct guest_state *long_call_begin(struct exchange *exchange, struct sandbox *sandbox);
void long_call_end(struct guest_state **state);
#define AUTO_LONG_CALL CLEANUP(long_call_end) struct guest_state *

/* Each is in the file that keeps the list. */
void notes_free(struct list *notes);
void watchers_free(struct list *watchers);
void contexts_free(struct list *contexts);
