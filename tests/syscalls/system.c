#include "tests/syscalls/support/descriptors.h"

#include <asm/prctl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/times.h>
#include <sys/utsname.h>

TEST(the_machine_describes_itself)
{
    struct utsname name;
    OK(uname(&name));
    ck_assert_str_eq(name.sysname, "Linux");
    ck_assert_str_eq(name.machine, "x86_64");
    FAILS(syscall(SYS_uname, UNMAPPED), EFAULT);
    struct sysinfo info;
    OK(sysinfo(&info));
    ck_assert(info.mem_unit == 1 && info.freeram < info.totalram && info.procs >= 2 && info.uptime > 0);
    ck_assert_int_eq(personality(0xffffffff) & PER_MASK, PER_LINUX);
    FAILS(syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 1, 0), EINVAL);
}

TEST(getrandom_fills_the_whole_buffer)
{
    static char first[100000], second[sizeof first];
    ck_assert_int_eq(getrandom(first, sizeof first, 0), sizeof first);
    ck_assert_int_eq(getrandom(second, sizeof second, GRND_NONBLOCK), sizeof second);
    ck_assert_mem_ne(first + sizeof first - 16, second + sizeof second - 16, 16);
    FAILS(syscall(SYS_getrandom, first, 1, 64), EINVAL);
    FAILS(syscall(SYS_getrandom, UNMAPPED, 1, 0), EFAULT);
}

TEST(an_ordinary_user_stays_who_they_are)
{
    uid_t user = getuid(), real, effective, saved;
    gid_t group = getgid();
    OK(setuid(user));
    OK(setresuid(-1, user, -1));
    OK(setregid(group, -1));
    FAILS(setuid(0), EPERM);
    FAILS(setuid(-1), EINVAL);
    FAILS(setgid(0), EPERM);
    FAILS(setreuid(-1, 0), EPERM);
    FAILS(setresgid(-1, -1, 0), EPERM);
    FAILS(setgroups(0, NULL), EPERM);
    FAILS(syscall(SYS_getgroups, -1, NULL), EINVAL);
    ck_assert_uint_eq(setfsuid(0), user);
    ck_assert_uint_eq(setfsuid(0), user);
    OK(getresuid(&real, &effective, &saved));
    ck_assert(real == user && effective == user && saved == user && getegid() == group);
}

TEST(an_ordinary_user_has_no_capability)
{
    struct __user_cap_header_struct header = {0};
    struct __user_cap_data_struct sets[2];
    memset(sets, 0xff, sizeof sets);
    FAILS(syscall(SYS_capget, &header, sets), EINVAL);
    ck_assert_uint_eq(header.version, _LINUX_CAPABILITY_VERSION_3);
    OK(syscall(SYS_capget, &header, sets));
    ck_assert_uint_eq(sets[0].permitted | sets[0].effective | sets[1].permitted | sets[1].effective, 0);
    OK(syscall(SYS_capset, &header, sets));
    sets[0].permitted = 1;
    FAILS(syscall(SYS_capset, &header, sets), EPERM);
    header.pid = UNUSED_PID;
    FAILS(syscall(SYS_capget, &header, sets), ESRCH);
}

TEST(a_hard_limit_only_falls_and_children_inherit_it)
{
    struct rlimit limit;
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 60}));
    FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){50, 61}), EPERM);
    FAILS(setrlimit(RLIMIT_NOFILE, &(struct rlimit){60, 50}), EINVAL);
    FAILS(getrlimit(RLIM_NLIMITS, &limit), EINVAL);
    FAILS(prlimit(UNUSED_PID, RLIMIT_NOFILE, NULL, &limit), ESRCH);
    pid_t child = child_pausing();
    OK(prlimit(child, RLIMIT_NOFILE, &(struct rlimit){7, 8}, &limit));
    ck_assert(limit.rlim_cur == 50 && limit.rlim_max == 60);
    OK(prlimit(child, RLIMIT_NOFILE, NULL, &limit));
    ck_assert_uint_eq(limit.rlim_max, 8);
    OK(syscall(SYS_getrlimit, RLIMIT_NOFILE, &limit));
    ck_assert_uint_eq(limit.rlim_max, 60);
    child_end(child);
}

TEST(the_file_size_limit_applies_at_once)
{
    int fd = file_holding("file", "", O_WRONLY);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){3, 3}) && write(fd, "abcde", 5) == 3);
        _exit((int)write(fd, "f", 1));
    }
    ASSERT_KILLED(child, SIGXFSZ);
}

TEST(usage_counts_the_children_that_were_waited_for)
{
    struct rusage usage;
    pid_t child = child_fork();
    if (!child) {
        for (struct tms used = {0}; used.tms_utime + used.tms_stime < 2;)
            times(&used);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    struct tms used;
    times(&used);
    ck_assert_int_ge(used.tms_cutime + used.tms_cstime, 1);
    OK(getrusage(RUSAGE_CHILDREN, &usage));
    ck_assert(usage.ru_utime.tv_usec || usage.ru_stime.tv_usec);
    OK(getrusage(RUSAGE_THREAD, &usage));
    ck_assert_int_gt(usage.ru_maxrss, 0);
    FAILS(getrusage(7, &usage), EINVAL);
}

static void *lower_own_priority(void *unused)
{
    return (void *)(long)setpriority(PRIO_PROCESS, 0, 100);
}

TEST(each_thread_has_a_nice_value_that_only_rises)
{
    int before = getpriority(PRIO_PROCESS, 0);
    void *result;
    pthread_join(thread_start(lower_own_priority, NULL), &result);
    ck_assert_ptr_null(result);
    ck_assert_int_eq(getpriority(PRIO_PROCESS, 0), before);
    lower_own_priority(NULL);
    FAILS(setpriority(PRIO_PROCESS, 0, 18), EACCES);
    FAILS(getpriority(PRIO_PROCESS, UNUSED_PID), ESRCH);
    FAILS(getpriority(9, 0), EINVAL);
    pid_t child = child_pausing();
    ck_assert_int_eq(getpriority(PRIO_PROCESS, (id_t)child), 19);
    child_end(child);
}

TEST(io_priority_can_be_anything_but_real_time)
{
    enum { THREAD = 1, REAL_TIME = 1 << 13, BEST_EFFORT = 2 << 13 };
    OK(syscall(SYS_ioprio_set, THREAD, 0, BEST_EFFORT | 6));
    ck_assert_int_eq(syscall(SYS_ioprio_get, THREAD, 0), BEST_EFFORT | 6);
    FAILS(syscall(SYS_ioprio_set, THREAD, 0, REAL_TIME), EPERM);
    FAILS(syscall(SYS_ioprio_get, 0, 0), EINVAL);
}

TEST(affinity_narrows_and_names_the_core)
{
    cpu_set_t all, one;
    OK(sched_getaffinity(0, sizeof all, &all));
    for (int core = 0; core < CPU_SETSIZE; core++) {
        if (!CPU_ISSET(core, &all))
            continue;
        CPU_ZERO(&one);
        CPU_SET(core, &one);
        OK(sched_setaffinity(0, sizeof one, &one));
        int running_on;
        OK(syscall(SYS_getcpu, &running_on, NULL, NULL));
        ck_assert_int_eq(running_on, core);
    }
    pid_t child = child_pausing();
    OK(sched_getaffinity(child, sizeof all, &all));
    ck_assert(CPU_EQUAL(&all, &one));
    child_end(child);
    CPU_ZERO(&one);
    FAILS(sched_setaffinity(0, sizeof one, &one), EINVAL);
    FAILS(syscall(SYS_sched_getaffinity, 0, 1023, &(char[1024]){0}), EINVAL);
    FAILS(sched_getaffinity(UNUSED_PID, sizeof all, &all), ESRCH);
    OK(sched_yield());
}

TEST(only_ordinary_policies_can_be_set)
{
    struct sched_param zero = {0}, one = {1};
    ck_assert_int_eq(sched_get_priority_max(SCHED_RR), 99);
    ck_assert_int_eq(sched_get_priority_min(SCHED_FIFO), 1);
    FAILS(sched_get_priority_min(77), EINVAL);
    FAILS(sched_setscheduler(0, SCHED_FIFO, &one), EPERM);
    FAILS(sched_setscheduler(0, SCHED_FIFO, &zero), EINVAL);
    FAILS(sched_setparam(0, &one), EINVAL);
    FAILS(sched_getscheduler(-1), EINVAL);
    OK(sched_setscheduler(0, SCHED_BATCH | SCHED_RESET_ON_FORK, &zero));
    ck_assert_int_eq(sched_getscheduler(0), SCHED_BATCH | SCHED_RESET_ON_FORK);
    FAILS(sched_setscheduler(0, SCHED_OTHER, &zero), EPERM);
    pid_t child = child_pausing();
    ck_assert_int_eq(sched_getscheduler(child), SCHED_BATCH);
    child_end(child);

    enum { SIZE, POLICY, NICE = 4 };
    int attributes[12];
    OK(syscall(SYS_sched_getattr, 0, attributes, sizeof attributes, 0));
    ck_assert_int_eq(attributes[POLICY], SCHED_BATCH);
    attributes[NICE] = 19;
    OK(syscall(SYS_sched_setattr, 0, attributes, 0));
    ck_assert_int_eq(getpriority(PRIO_PROCESS, 0), 19);
    attributes[SIZE] = 1;
    FAILS(syscall(SYS_sched_setattr, 0, attributes, 0), E2BIG);
}

TEST(prctl_keeps_what_it_is_told)
{
    char name[16];
    int value;
    OK(prctl(PR_SET_NAME, "a name that is too long"));
    OK(prctl(PR_GET_NAME, name));
    ck_assert_str_eq(name, "a name that is ");
    FAILS(prctl(PR_SET_NAME, UNMAPPED), EFAULT);
    OK(prctl(PR_SET_PDEATHSIG, SIGUSR2));
    OK(prctl(PR_GET_PDEATHSIG, &value));
    ck_assert_int_eq(value, SIGUSR2);
    FAILS(prctl(PR_SET_PDEATHSIG, 65), EINVAL);
    OK(prctl(PR_SET_DUMPABLE, 0));
    ck_assert_int_eq(prctl(PR_GET_DUMPABLE), 0);
    FAILS(prctl(PR_SET_DUMPABLE, 2), EINVAL);
    OK(prctl(PR_SET_TIMERSLACK, 1234));
    ck_assert_int_eq(prctl(PR_GET_TIMERSLACK), 1234);
    FAILS(prctl(PR_SET_NO_NEW_PRIVS, 0, 0, 0, 0), EINVAL);
    OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    ck_assert_int_eq(prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0), 1);
    FAILS(prctl(PR_CAPBSET_DROP, 1), EPERM);
    FAILS(prctl(-1), EINVAL);
}

TEST(the_fs_base_is_the_thread_pointer)
{
    void *base;
    OK(syscall(SYS_arch_prctl, ARCH_GET_FS, &base));
    ck_assert_ptr_eq(base, __builtin_thread_pointer());
    FAILS(syscall(SYS_arch_prctl, ARCH_SET_FS, 1UL << 63), EPERM);
    FAILS(syscall(SYS_arch_prctl, 0x9999, 0), EINVAL);
}

/* Each has arguments with which even root would change nothing. */
TEST(privileged_calls_are_refused)
{
    FAILS(syscall(SYS_reboot, 0, 0, 0, 0), EPERM);
    FAILS(syscall(SYS_sethostname, NULL, -1), EPERM);
    FAILS(syscall(SYS_setdomainname, NULL, -1), EPERM);
    FAILS(syscall(SYS_mount, "none", ".", "no such type", 0, NULL), EPERM);
    FAILS(syscall(SYS_umount2, ".", 0), EPERM);
}
