#include "sentry/jail/jail.h"

#include "base/channel.h"
#include "base/scope.h"
#include "sentry/jail/filters.h"
#include "sentry/jail/landlock.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

/* Started as root, each sandbox runs under an id of its own from a range that no account uses. */
#define PRIVATE_IDS 0x7f000000U
#define PRIVATE_ID_MASK 0x7fffffU
#define NOBODY 65534U

static void lower_limit(int resource, uint64_t value)
{
    struct rlimit limit;
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, value);
    setrlimit(resource, &limit);
}

static int become(uid_t id)
{
    TRY(host_result(setresgid(id, id, id)));
    return (int)host_result(setresuid(id, id, id));
}

/* Before Linux 5.14, RLIMIT_NPROC counts all of a user's processes, inside a user namespace or not. */
static bool namespaces_count_apart(void)
{
    struct utsname host;
    return uname(&host) == 0 && strverscmp(host.release, "5.14") >= 0;
}

/* Sets `*alone` if the host counts this sandbox's processes apart from all others. */
static int leave_root(bool confined, bool *alone)
{
    uid_t real, effective, saved;
    getresuid(&real, &effective, &saved);
    if (real && effective && saved) {
        /* An ordinary user's PID namespace comes with a user namespace. */
        *alone = confined && namespaces_count_apart();
        return 0;
    }
    uid_t id = PRIVATE_IDS | (arc4random() & PRIVATE_ID_MASK);
    /* A user namespace may forbid setgroups, or have only a few ids. */
    if (setgroups(0, NULL) && errno != EPERM)
        return -errno;
    *alone = become(id) == 0;
    if (*alone)
        return 0;
    int error = become(NOBODY);
    /* With no other id to take, this is the root of someone's own namespace: an ordinary user outside. */
    return error == -EINVAL ? 0 : error;
}

static int drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    return (int)host_result(syscall(SYS_capset, &header, none));
}

static void limit_resources(const struct limits *limits, bool alone)
{
    enum { CPU_SLACK_SECONDS = 10, THREADS_PER_TASK = 8, SPARE_THREADS = 2048 };
    lower_limit(RLIMIT_NOFILE, RLIM_INFINITY);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_MEMLOCK, 0);
    lower_limit(RLIMIT_FSIZE, RLIM_INFINITY);
    if (limits->cpu_time != NEVER && limits->timeout != NEVER)
        lower_limit(RLIMIT_CPU,
                    (uint64_t)(MAX(limits->cpu_time, limits->timeout) / SECOND) + CPU_SLACK_SECONDS);
    if (alone)
        lower_limit(RLIMIT_NPROC, (uint64_t)limits->pids * THREADS_PER_TASK + SPARE_THREADS);
}

/* No rlimit covers all that a sentry could map after a takeover. If the host runs short, it goes first. */
static void volunteer_for_the_oom_killer(void)
{
    AUTO_FD score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    (void)!write(score, "1000", strlen("1000"));
}

static bool broker_gone(void)
{
    struct pollfd control = {.fd = CHANNEL_CONTROL};
    return poll(&control, 1, 0) != 0;
}

int jail_enter(const struct limits *limits, uint32_t *layers, const char **problem)
{
    bool confined = getpid() == 1;
    bool alone = false;
    volunteer_for_the_oom_killer();
    *problem = "cannot give up root";
    TRY(leave_root(confined, &alone));
    TRY(drop_capabilities());

    /* Changing ids clears both of these. */
    *problem = "cannot tie the sentry to the broker";
    TRY(host_result(prctl(PR_SET_DUMPABLE, 1)));
    TRY(host_result(prctl(PR_SET_PDEATHSIG, SIGKILL)));
    if (broker_gone())
        return -EPIPE;

    *problem = "cannot set no_new_privs";
    TRY(host_result(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)));
    limit_resources(limits, alone);
    *layers |= confined ? LAYER_NAMESPACES : 0;
    *layers |= landlock_deny_everything() ? LAYER_LANDLOCK : 0;
    return 0;
}

int jail_seal(const struct limits *limits, uint32_t *layers, const char **problem)
{
    /* The ledger stops well short of this. Fiber stacks count in full, touched or not. */
    uint64_t stacks = (uint64_t)limits->pids * MIB, slack = 256 * MIB;
    if (limits->memory < UINT64_MAX / 4)
        lower_limit(RLIMIT_DATA, 2 * limits->memory + stacks + slack);

    *problem = "this host does not allow seccomp filters";
    const struct sock_fprog *filter = *layers & LAYER_NAMESPACES ? &confined_sentry_filter : &sentry_filter;
    TRY(host_result(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter)));
    *layers |= LAYER_SECCOMP;
    return 0;
}
