/* Running a new program. The whole new address space is built beside the old one, so every failure that a
 * file can cause leaves the caller as it was. */
#pragma once

#include "loader/program.h"
#include "sentry/task.h"

/* A program that this task would run, with no strings or files yet. `path` outlives it. */
struct program exec_describe(struct task *task, const char *path);

/* Loads an opened program and moves the task into it, named after the last part of `path`. On failure
 * `program->problem` may name the cause. */
int exec_program(struct task *task, struct program *program, const char *path);

/* Starts the job's program, searching the PATH of its environment. Call it on the fiber of the first
 * task, which has no memory or context yet. On failure it has called job_fail. */
int exec_first_program(struct task *task);
