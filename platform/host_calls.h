/* The fixed arguments of the platform's host calls, for the filters to pin. */
#pragma once

#include "platform/stub/layout.h"

#include <sched.h>
#include <signal.h>

#define PROCESS_CLONE_FLAGS (CLONE_FILES | CLONE_PARENT | CLONE_PTRACE | SIGCHLD)
#define THREAD_CLONE_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

/* The low three bits of a clock that counts one thread's time. Such a clock works only inside its own
 * process. */
#define THREAD_CLOCK_BITS 6U
