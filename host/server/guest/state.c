#include "host/server/guest/state.h"

#include <stdlib.h>

static void *make(void)
{
    struct guest_state *state = calloc(1, sizeof *state);
    if (state)
        pthread_mutex_init(&state->lock, NULL);
    return state;
}

static void destroy(void *kept)
{
    struct guest_state *state = kept;
    notes_free(&state->notes);
    watchers_free(&state->watchers);
    contexts_free(&state->contexts);
    pthread_mutex_destroy(&state->lock);
    free(state);
}

struct guest_state *guest_state(struct exchange *exchange, struct sandbox *sandbox)
{
    struct guest_state *state = sandbox_state(sandbox, make, destroy);
    if (!state)
        exchange_fail(exchange, 503, "the server is out of memory");
    return state;
}

static bool take_place(struct guest_state *state)
{
    HOLD(&state->lock);
    return state->long_calls < LONG_CALLS_MAX && ++state->long_calls;
}

struct guest_state *long_call_begin(struct exchange *exchange, struct sandbox *sandbox)
{
    struct guest_state *state = guest_state(exchange, sandbox);
    if (!state || take_place(state))
        return state;
    exchange_fail(exchange, 429, "the sandbox already has %d streams, cells and inputs in progress",
                  LONG_CALLS_MAX);
    return NULL;
}

void long_call_end(struct guest_state **state)
{
    if (!*state)
        return;
    HOLD(&(*state)->lock);
    (*state)->long_calls--;
}
