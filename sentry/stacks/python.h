/* Reads a thread's Python frames from outside, so the interpreter runs no code for it and need not be in a
 * state to. It knows CPython 3.9 to 3.14 with the GIL. */
#pragma once

#include "base/stacks.h"
#include "sentry/stacks/image.h"
#include "sentry/task.h"

/* Adds none if `images` hold no such interpreter, or if the thread runs no Python. */
void python_read_frames(struct task *task, const struct image *images, size_t count, struct frame_list *list);
