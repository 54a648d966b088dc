/* What no sandbox runs without. */
#include "base/scope.h"
#include "host/doctor/check.h"
#include "host/text/path.h"

#include <fcntl.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#define OLDEST_KERNEL "5.10"

enum { YAMA_ADMIN_ONLY = 2, YAMA_NOBODY = 3 };

/* A child to try things on. */
struct subject {
    pid_t pid;
    char name_in_proc[16]; /* /proc may belong to an outer PID namespace */
};

static struct subject start_subject(struct finding *finding)
{
    int ends[2];
    insist(finding, pipe(ends), "make a pipe");
    struct subject subject = {.pid = (pid_t)insist(finding, fork(), "start a process")};
    if (subject.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        struct path name = path_link_target("/proc/self");
        if (write(ends[1], name.text, strlen(name.text) + 1) > 0)
            pause();
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    insist(finding, read(ends[0], subject.name_in_proc, sizeof subject.name_in_proc - 1),
           "hear from a child");
    return subject;
}

/* Reaps it too, since a container's first process may not. Keeps errno. */
static void end_subject(const struct subject *subject)
{
    int error = errno;
    kill(subject->pid, SIGKILL);
    waitpid(subject->pid, NULL, 0);
    errno = error;
}

static void try_kernel(struct finding *finding)
{
    struct utsname host;
    insist(finding, uname(&host), "name the kernel");
    conclude(finding, strverscmp(host.release, OLDEST_KERNEL) >= 0, "Linux %s", host.release);
}

static void try_seccomp(struct finding *finding)
{
    insist(finding, filter_call(SYS_getppid, SECCOMP_RET_ERRNO | EDOM, 0), "install a filter");
    bool stopped = host_result(syscall(SYS_getppid)) == -EDOM;
    conclude(finding, stopped, stopped ? "a filter stops a call" : "a filter has no effect");
}

static void try_ptrace(struct finding *finding)
{
    long scope = host_setting("kernel/yama/ptrace_scope");
    if (scope == YAMA_ADMIN_ONLY)
        finding->advice = "Yama forbids it. Run: sysctl kernel.yama.ptrace_scope=1";
    if (scope == YAMA_NOBODY)
        finding->advice = "Yama forbids it until the next boot. Set kernel.yama.ptrace_scope=1 in "
                          "/etc/sysctl.d and reboot.";
    drop_capabilities(finding);
    struct subject subject = start_subject(finding);
    long result = ptrace(PTRACE_SEIZE, subject.pid, 0, PTRACE_O_EXITKILL);
    end_subject(&subject);
    insist(finding, result, "trace a child");
    if (scope < 0)
        conclude(finding, true, "a child can be traced");
    conclude(finding, true, "a child can be traced, with Yama's scope at %ld", scope);
}

static void try_pidfd(struct finding *finding)
{
    struct subject subject = start_subject(finding);
    long pidfd = syscall(SYS_pidfd_open, subject.pid, 0);
    long sent = pidfd < 0 ? -1 : syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0);
    end_subject(&subject);
    insist(finding, pidfd, "open a pidfd");
    insist(finding, sent, "signal through a pidfd");
    conclude(finding, true, "a child can be killed by descriptor");
}

/* Gives the step that failed, or NULL. */
static const char *use_proc(const struct subject *subject)
{
    char byte = 0, text[64];
    off_t address = (off_t)subject->name_in_proc; /* the child is a copy, so it has this address too */
    if (!subject->name_in_proc[0]) {
        errno = ENOENT;
        return "find /proc/self";
    }
    AUTO_FD memory = open(path_format("/proc/%s/mem", subject->name_in_proc).text, O_RDWR);
    if (memory < 0 || pread(memory, &byte, 1, address) != 1 || pwrite(memory, &byte, 1, address) != 1)
        return "use a child's /proc/PID/mem";
    AUTO_FD usage = open(path_format("/proc/%s/smaps_rollup", subject->name_in_proc).text, O_RDONLY);
    return usage < 0 || read(usage, text, sizeof text) < 0 ? "read a child's /proc/PID/smaps_rollup" : NULL;
}

static void try_proc(struct finding *finding)
{
    struct subject subject = start_subject(finding);
    const char *failed = use_proc(&subject);
    end_subject(&subject);
    insist(finding, failed ? -1 : 0, failed);
    conclude(finding, true, "a child's memory and its usage can be read");
}

static const struct check checks[] = {
    {"kernel", try_kernel, "Upgrade to Linux " OLDEST_KERNEL " or later."},
    {"seccomp", try_seccomp,
     "Use a kernel with CONFIG_SECCOMP_FILTER. In a container, allow seccomp and prctl in its profile."},
    {"ptrace", try_ptrace,
     "Allow ptrace in the container's or service's seccomp profile, as Docker's default does, and in any "
     "AppArmor or SELinux policy. Do not run under strace -f."},
    {"pidfd", try_pidfd, "Allow pidfd_open and pidfd_send_signal in the container's seccomp profile."},
    {"proc", try_proc, "Mount /proc, on a kernel with CONFIG_PROC_PAGE_MONITOR."},
};

const struct check_group required_checks = {"required", "Required", checks, COUNT_OF(checks)};
