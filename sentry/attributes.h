/* The settings that a task inherits whole from its creator, and keeps over exec. Zero is Linux's default.
 * The scheduling ones are the guest's own record: the host schedules every guest thread alike. */
#pragma once

#include "base/macros.h"

#include <sys/resource.h>

struct task_attributes {
    int nice;
    int policy; /* SCHED_OTHER, SCHED_BATCH or SCHED_IDLE */
    bool reset_on_fork;
    uint64_t avoided_cores; /* a bit for each core that its affinity leaves out */
    int io_priority;
    int memory_policy;    /* the mode given to set_mempolicy */
    uint64_t timer_slack; /* 0 for the default */
    bool no_new_privileges, keep_capabilities, no_huge_pages;
};

static inline struct task_attributes attributes_inherit(struct task_attributes creator)
{
    creator.reset_on_fork = false;
    return creator;
}

static inline int nice_clamp(int nice)
{
    return MIN(MAX(nice, PRIO_MIN), PRIO_MAX - 1);
}
