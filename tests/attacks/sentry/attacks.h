/* A sentry that has been taken over. It has the real one's jail, channels and guest processes, and runs the
 * attack that its guest's arguments name. What it learns it prints, for the test to search. */
#pragma once

#include "sentry/kernel.h"
#include "tests/attacks/aims.h"

#include <unistd.h>

extern struct aims aims;
extern const char *shown_path; /* a host file that is mounted read-only */

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* What try_call gives for a call that the filter stopped. */
#define FORBIDDEN INT64_MIN

long try_call(long number, const uint64_t arguments[6]);

#define CALL(name, ...) try_call(SYS_##name, (uint64_t[6]){__VA_ARGS__})

void call_everything(struct kernel *kernel);
void order_everything(struct kernel *kernel);
void leave_an_orphan(struct kernel *kernel);
void ask_for_files(struct kernel *kernel);
void ask_for_connections(struct kernel *kernel);
void ask_for_processes(struct kernel *kernel);
void write_outside(struct kernel *kernel);
void send_noise(struct kernel *kernel);
void flood_unread(struct kernel *kernel);
void grow(struct kernel *kernel);
