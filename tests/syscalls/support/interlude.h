/* For tests of what a snapshot must keep. tests/e2e/test_freezing.py saves and restores the sandbox at each
 * interlude. In any other run an interlude is nothing, and the test shows what Linux does. */
#pragma once

#include "tests/syscalls/support/descriptors.h"

bool interludes_happen(void);
void interlude(void);

/* A syscall that a thread of its own makes. */
struct blocked;

/* Takes a number and arguments, as syscall does, and returns once the thread sleeps. */
#define BLOCK_IN(...) block_in((const long[7]){__VA_ARGS__})
struct blocked *block_in(const long call[7]);

pthread_t blocked_thread(const struct blocked *blocked);
bool has_returned(const struct blocked *blocked);

/* Waits for the call, and gives its result or negative errno. */
long result_of(struct blocked *blocked);
