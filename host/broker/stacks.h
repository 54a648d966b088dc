/* The stacks that the sentry sends after a crash or a limit. Their text is raw, and the guest's. */
#pragma once

#include "base/control.h"
#include "base/stacks.h"

struct thread_stack {
    struct stack_owner owner;
    struct frame_list lists[FRAME_LANGUAGES];
};

/* The thread that the stop is put down to, and then the script's main thread if that is another. */
struct stacks {
    size_t count;
    struct thread_stack *threads[MAX_STACKS];
};

/* False for a message that is not the next part of a stack, or when memory is short. */
bool stacks_accept(struct stacks *stacks, const struct control_message *message);
void stacks_free(struct stacks *stacks);

struct place_text {
    char text[1024];
};

/* A few frames, to end a message with: "; at job.py:3 in main; native: ...". Empty if there are none. */
struct place_text stacks_describe(const struct stacks *stacks);
