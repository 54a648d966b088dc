/* The bytecode cache: for each interpreter, the compiled form of the modules that were installed without one.
 * docs/bytecode.md describes it. */
#pragma once

#include "host/python/python.h"

/* Beside the folders that view_add_bytecode describes, a cache has these two files. */
#define BYTECODE_PYTHON_FILE "python"
#define BYTECODE_STAMP_FILE "stamp"

/* Beside the caches; a build holds it. */
#define BYTECODE_LOCK_FILE ".lock"

/* With this, an interpreter's path and the store's, glovebox-broker builds a cache. */
#define BYTECODE_SWITCH "--bytecode"

struct digest {
    char text[17];
};

/* The name of the interpreter's cache in the store. */
struct digest bytecode_name(const struct python *python);

/* It changes when a package is installed or removed. */
struct digest bytecode_stamp(const struct python *python);

/* The stamp of a build that failed. It holds for a day at most. */
struct digest bytecode_stamp_of_failure(struct digest stamp);

bool bytecode_is_current(int cache, const struct python *python);

/* Gives the view the interpreter's cache, if there is one. It fails only for a bad $GLOVEBOX_BYTECODE. */
int bytecode_show(const struct python *python, struct view *view, struct problem *problem);

/* For the end of a sandbox: starts a build in the background if the guest had to compile much. */
void bytecode_catch_up(const char *python, const struct view *view);
