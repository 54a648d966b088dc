/* Where a guest thread was when its run stopped, as the sentry tells the broker. All text is the guest's. */
#pragma once

#include "base/macros.h"

enum { MAX_STACKS = 2, MAX_FRAMES_LISTED = 64 };

enum frame_language { FRAME_PYTHON, FRAME_NATIVE, FRAME_LANGUAGES };

struct stack_owner {
    int32_t pid, tid;
    char name[16];
};

struct stack_frame {
    uint64_t place; /* a Python line; an address in the file as it was linked; or with no file, in memory */
    char file[256], function[128]; /* each empty if unknown */
};

/* The innermost frame comes first. */
struct frame_list {
    size_t count;
    struct stack_frame frames[MAX_FRAMES_LISTED];
};
