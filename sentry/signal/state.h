/* What tasks and processes hold about signals. */
#pragma once

#include "base/macros.h"

struct task_signals {
    uint64_t blocked;
};

struct process_signals {
    uint64_t pending;
};
