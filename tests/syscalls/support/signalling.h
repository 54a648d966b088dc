/* What the tests of signals, futexes and timers share. None of it depends on how fast anything runs. */
#pragma once

#include "tests/support/test.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define UNMAPPED ((void *)8)

/* Long enough never to pass during a test. */
enum { HOUR = 3600 };

/* What `record` has seen. */
struct caught {
    volatile int count, thread;
    siginfo_t info; /* of the last one */
};

extern struct caught caught;

typedef void signal_handler(int number, siginfo_t *info, void *context);

void record(int number, siginfo_t *info, void *context);
void handle(int number, signal_handler *handler, int flags);

sigset_t only(int number);
void block(int number);
void unblock(int number);
bool is_blocked(int number);
bool is_pending(int number);

/* Waits for a blocked signal. */
siginfo_t take(int number);

/* Sends SIGALRM every few milliseconds, so that one is sure to land in a call that blocks. */
void start_ticking(signal_handler *handler, int flags);
void stop_ticking(void);

pid_t start_child(void (*run)(void));
int await_child(pid_t child);
void assert_dies_of(void (*run)(void), int number);
void pause_for_ever(void);
void spin_for_ever(void);

pthread_t start_thread(void *(*run)(void *), void *argument);
intptr_t join_thread(pthread_t thread);

int64_t now_on(clockid_t clock);
struct timespec time_after(clockid_t clock, int64_t nanoseconds);
void *shared_page(void);
