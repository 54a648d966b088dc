/* A caller whose guest addresses are the test's own pointers. The first page is bad. It cannot sleep:
 * blocking fails with -ERESTARTSYS. */
#pragma once

#include "base/caller.h"

struct fake_caller {
    struct caller caller;
    int last_signal;
};

struct fake_caller fake_caller(void);

#define ADDRESS_OF(pointer) ((guest_addr)(uintptr_t)(pointer))
