#include "host/doctor/check.h"

#include "base/scope.h"
#include "host/text/path.h"

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Longer than a sandbox's default timeout, which gives the better message. */
enum { PATIENCE_SECONDS = 45 };

static _Noreturn void attempt(const struct check *check, struct finding *finding)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(PATIENCE_SECONDS);
    check->attempt(finding);
    abort();
}

static struct finding untried(int error)
{
    struct finding finding = {.advice = "Free some memory or processes, and run glovebox doctor again."};
    snprintf(finding.detail, sizeof finding.detail, "cannot start the check: %s", strerror(error));
    return finding;
}

static struct finding await_attempt(const struct check *check, struct finding *shared)
{
    shared->advice = check->advice;
    pid_t child = fork();
    if (child == 0)
        attempt(check, shared);
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return untried(errno);
    if (WIFSIGNALED(status))
        snprintf(shared->detail, sizeof shared->detail, "the attempt %s: %s",
                 WTERMSIG(status) == SIGALRM ? "hung" : "was killed", strsignal(WTERMSIG(status)));
    return *shared;
}

struct finding check_run(const struct check *check)
{
    struct finding *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return untried(errno);
    struct finding finding = await_attempt(check, shared);
    munmap(shared, sizeof *shared);
    return finding;
}

void conclude(struct finding *finding, bool ok, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->detail, sizeof finding->detail, format, arguments);
    va_end(arguments);
    finding->ok = ok;
    _exit(EXIT_SUCCESS);
}

long insist(struct finding *finding, long result, const char *step)
{
    if (result < 0)
        conclude(finding, false, "cannot %s: %s", step, strerror(errno));
    return result;
}

long host_setting(const char *name)
{
    char text[32];
    int error = errno;
    bool known = path_read_text(path_format("/proc/sys/%s", name).text, text, sizeof text);
    errno = error;
    return known ? strtol(text, NULL, 10) : -1;
}

void drop_capabilities(struct finding *finding)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    insist(finding, syscall(SYS_capset, &header, none), "drop capabilities");
}

long filter_call(int number, uint32_t action, unsigned flags)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    TRY(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &(struct sock_fprog){COUNT_OF(steps), steps});
}
