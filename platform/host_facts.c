#include "platform/host_facts.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

struct host_facts host_facts_gather(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return (struct host_facts){
        .vdso = host_vdso_find(),
        .load_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
        .own_size_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC),
        .online_cpus = (unsigned)get_nprocs(),
        .descriptor_limit = descriptors.rlim_max,
    };
}
