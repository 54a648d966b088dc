/* What the platform needs to learn of the host, before the sentry gives up paths. */
#pragma once

#include "platform/vdso.h"

struct host_facts {
    struct host_vdso vdso;
    int load_fd;     /* /proc/loadavg, or -1 */
    int own_size_fd; /* /proc/self/statm, or -1 */
    unsigned online_cpus;
    uint64_t descriptor_limit;
};

struct host_facts host_facts_gather(void);
