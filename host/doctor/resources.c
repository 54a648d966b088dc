/* The host's limits, which a sandbox could meet before its own budgets. */
#include "base/scope.h"
#include "host/doctor/check.h"
#include "host/text/path.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define CGROUPS "/sys/fs/cgroup"

/* The sentry holds five descriptors for each of 256 processes, and one for each file that is mapped. */
enum { ENOUGH_CORES = 2, ENOUGH_MAPPINGS = 65530, ENOUGH_DESCRIPTORS = 4096, RESERVATION_GIB = 64 };

static void try_cores(struct finding *finding)
{
    enum { MOST_CORES = 8192 };
    cpu_set_t cores[MOST_CORES / CPU_SETSIZE];
    insist(finding, sched_getaffinity(0, sizeof cores, cores), "count them");
    int count = CPU_COUNT_S(sizeof cores, cores);
    conclude(finding, count >= ENOUGH_CORES, "%d", count);
}

/* In cores. Version 2 has both numbers in one file, and "max" where version 1 has -1. */
static double quota_of(const char *folder)
{
    char quota[64], period[64], *rest = NULL;
    if (path_read_text(path_format("%s/cpu.max", folder).text, quota, sizeof quota))
        rest = strchr(quota, ' ');
    else if (path_read_text(path_format("%s/cpu.cfs_quota_us", folder).text, quota, sizeof quota) &&
             path_read_text(path_format("%s/cpu.cfs_period_us", folder).text, period, sizeof period))
        rest = period;
    double cores = rest ? strtod(quota, NULL) / strtod(rest, NULL) : 0;
    return cores > 0 ? cores : INFINITY;
}

/* A container sees its own group at the mount, whatever /proc calls it. */
static double least_quota(const char *mount, const char *group)
{
    double least = quota_of(mount);
    for (struct path at = path_resolve("/", group); strlen(at.text) > 1; at = path_parent(at.text)) {
        double quota = quota_of(path_format("%s%s", mount, at.text).text);
        least = MIN(least, quota);
    }
    return least;
}

static void try_cpu_quota(struct finding *finding)
{
    char text[4 * PATH_MAX];
    double least = INFINITY;
    char *rest = path_read_text("/proc/self/cgroup", text, sizeof text) ? text : NULL;
    for (char *group; (group = strsep(&rest, "\n"));) {
        strsep(&group, ":");
        const char *controllers = strsep(&group, ":");
        if (!group || (controllers[0] && !strstr(path_format(",%s,", controllers).text, ",cpu,")))
            continue;
        double quota = least_quota(controllers[0] ? CGROUPS "/cpu" : CGROUPS, group);
        least = MIN(least, quota);
    }
    if (isinf(least))
        conclude(finding, true, "no cgroup sets one");
    conclude(finding, least >= ENOUGH_CORES, "a cgroup allows %.3g cores' worth", least);
}

static void try_mappings(struct finding *finding)
{
    long most = host_setting("vm/max_map_count");
    if (most < 0)
        conclude(finding, false, "cannot read vm.max_map_count");
    conclude(finding, most >= ENOUGH_MAPPINGS, "%ld for each process", most);
}

static void try_descriptors(struct finding *finding)
{
    struct rlimit limit;
    insist(finding, getrlimit(RLIMIT_NOFILE, &limit), "read the limit");
    limit.rlim_cur = limit.rlim_max;
    insist(finding, setrlimit(RLIMIT_NOFILE, &limit), "raise the soft limit to the hard one");
    conclude(finding, limit.rlim_max >= ENOUGH_DESCRIPTORS, "%lu for each sandbox", limit.rlim_max);
}

static void try_overcommit(struct finding *finding)
{
    bool reserved = mmap(NULL, RESERVATION_GIB * GIB, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) != MAP_FAILED;
    conclude(finding, reserved, "%dG %s be reserved, with vm.overcommit_memory at %ld", RESERVATION_GIB,
             reserved ? "can" : "cannot", host_setting("vm/overcommit_memory"));
}

static const struct check checks[] = {
    {"cores", try_cores,
     "Syscalls are fastest with a second core for the sentry. See taskset or --cpuset-cpus."},
    {"cpu_quota", try_cpu_quota,
     "The host will pause busy sandboxes while --timeout runs on. Raise the quota to 2 cores, or allow "
     "for it in --timeout."},
    {"max_map_count", try_mappings, "Guests can run out of mappings. Run: sysctl vm.max_map_count=65530"},
    {"descriptors", try_descriptors,
     "Guests with many processes or mapped files can run out. Raise the hard limit to 4096 or more, with "
     "ulimit -Hn, LimitNOFILE= or docker run --ulimit nofile=."},
    {"overcommit", try_overcommit,
     "Arrow, Node.js and others reserve far more than they use. Lift ulimit -v and ulimit -d, and run: "
     "sysctl vm.overcommit_memory=0"},
};

const struct check_group resource_checks = {"resource", "Resources", checks, COUNT_OF(checks)};
