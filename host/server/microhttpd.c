#include "host/server/microhttpd.h"

#include <dlfcn.h>

#define LIBRARY "libmicrohttpd.so.12"

struct microhttpd microhttpd;

int microhttpd_load(struct problem *problem)
{
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return PROBLEM(problem, "serve needs libmicrohttpd (on Debian or Ubuntu, libmicrohttpd12): %s",
                       dlerror());
    bool whole = true;
#define FIND(name) whole &= (microhttpd.name = dlsym(library, "MHD_" #name)) != NULL;
    MICROHTTPD_FUNCTIONS(FIND)
    return whole ? 0 : PROBLEM(problem, "this " LIBRARY " is too old; serve needs version 0.9.75 or later");
}
