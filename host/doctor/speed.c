/* The fast paths. Sandboxes give the same answers without them. */
#include "base/clock.h"
#include "base/scope.h"
#include "host/doctor/check.h"

#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* Headers before Linux 6.6 lack these. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNCHRONOUS_WAKE 1UL

static int open_listener(struct finding *finding)
{
    long listener = filter_call(SYS_getppid, SECCOMP_RET_USER_NOTIF, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener < 0 && errno == EBUSY)
        conclude(finding, false, "something above this process holds the one seccomp listener");
    return (int)insist(finding, listener, "make a seccomp listener");
}

static void try_listener(struct finding *finding)
{
    open_listener(finding);
    conclude(finding, true, "free for the trap platform");
}

static void try_synchronous_wake(struct finding *finding)
{
    insist(finding, ioctl(open_listener(finding), NOTIFY_SET_FLAGS, NOTIFY_SYNCHRONOUS_WAKE), "turn it on");
    conclude(finding, true, "a guest and its sentry wake each other on one core");
}

/* Where the instruction is off, SIGILL ends the attempt. */
__attribute__((target("fsgsbase"))) static void try_fsgsbase(struct finding *finding)
{
    __builtin_ia32_wrfsbase64(__builtin_ia32_rdfsbase64());
    conclude(finding, true, "threads set their own FS base");
}

/* A vDSO that cannot read the clock source makes the syscall after all. */
static void try_vdso(struct finding *finding)
{
    struct timespec time;
    insist(finding, filter_call(SYS_clock_gettime, SECCOMP_RET_ERRNO | EDOM, 0), "install a filter");
    bool direct = clock_gettime(CLOCK_MONOTONIC, &time) == 0;
    conclude(finding, direct, "reading the clock takes %s syscall", direct ? "no" : "a");
}

static const struct check checks[] = {
    {"seccomp_listener", try_listener,
     "Sandboxes use the slower ptrace platform. For trap, turn off the container's syscall interception."},
    {"synchronous_wake", try_synchronous_wake,
     "Calls that sleep are slower. It takes Linux 6.6 and a free seccomp listener."},
    {"fsgsbase", try_fsgsbase,
     "Setting the FS base costs a host call. Remove nofsgsbase from the boot parameters, or pass the CPU's "
     "flag to the virtual machine."},
    {"vdso", try_vdso,
     "Each reading of the clock is a trip to the sentry. Boot without vdso=0, and with a clock source such "
     "as tsc or kvm-clock."},
};

const struct check_group speed_checks = {"speed", "Fast paths", checks, COUNT_OF(checks)};
