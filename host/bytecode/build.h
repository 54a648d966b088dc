/* Builds an interpreter's bytecode cache, in a sandbox that runs the standard library's compiler and no other
 * code. */
#pragma once

#include "host/text/problem.h"

/* Waits for any other build of the same cache. */
int bytecode_build(const char *python, struct problem *problem);

/* The whole life of a process that bytecode_catch_up has started. Gives its exit status. */
int bytecode_build_in_background(const char *python, const char *home);
