/* What Glovebox's own programs share: finding each other, and a process's limits. */
#pragma once

#include "host/text/path.h"

/* The exit status of a program that lacks a shared library. */
enum { LOADER_FAILED = 127 };

/* Looks from the file that holds this code, be it a program or the shared library: beside it, as in the build
 * folder and in a wheel, and then in the libexec/glovebox of its installation. Empty if it is not found. */
struct path own_program(const char *name);

/* Raises this process's soft limit on descriptors to the hard one. */
void allow_many_descriptors(void);

/* Keeps this thread on one of the cores that it may use. A child would inherit that, so let go before making
 * one. */
void stay_on_core(int core);
void let_go_of_core(void);
