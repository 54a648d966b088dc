/* Why Glovebox could not do what was asked: one line for the user, and the exit status that goes with it. */
#pragma once

#include "base/outcome.h"

/* A zeroed problem is none. The message is raw text: escape it before showing it. */
struct problem {
    int status;
    char message[1024];
};

/* The first problem is kept. Each returns -1, so that TRY passes it up. */
int problem_with_status(struct problem *problem, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define PROBLEM(problem, ...) (problem_with_status(problem, STATUS_FAILED, __VA_ARGS__), -1)
#define OUT_OF_MEMORY(problem) PROBLEM(problem, "out of memory")
