/* The fixed arguments of the platform's host calls, for the filters to pin. */
#pragma once

#include "platform/stub/layout.h"

#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>

#define PROCESS_CLONE_FLAGS (CLONE_FILES | CLONE_PARENT | CLONE_PTRACE | SIGCHLD)
#define THREAD_CLONE_FLAGS (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)

/* The low three bits of a clock that counts one thread's time. Such a clock works only inside its own
 * process. */
#define THREAD_CLOCK_BITS 6U

/* From Linux 6.6: the woken side of a ring or an answer runs on the waker's core. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNCHRONOUS_WAKE 1UL

/* The low bits of the id of a process's CPU clock. */
#define PROCESS_CLOCK_BITS 2
