/* Runs a command as a strict container would: launcher ptrace|namespaces|listener COMMAND...
 * The first two are forbidden to the command; the third holds the one seccomp listener that it may have. */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* As Docker's default profile does. */
static int forbid_namespaces(scmp_filter_ctx filter)
{
    const unsigned kinds[] = {CLONE_NEWUSER, CLONE_NEWNS,  CLONE_NEWPID,   CLONE_NEWNET,
                              CLONE_NEWIPC,  CLONE_NEWUTS, CLONE_NEWCGROUP};
    int failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) ||
                 seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(unshare), 0) ||
                 seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(setns), 0);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !failed; i++)
        failed = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
                                  SCMP_A0(SCMP_CMP_MASKED_EQ, kinds[i], kinds[i]));
    return failed;
}

static int add_rules(scmp_filter_ctx filter, const char *mode)
{
    if (strcmp(mode, "ptrace") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0);
    if (strcmp(mode, "listener") == 0)
        return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0);
    return strcmp(mode, "namespaces") != 0 || forbid_namespaces(filter);
}

int main(int count, char **arguments)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (count < 3 || !filter || add_rules(filter, arguments[1]) || seccomp_load(filter))
        errx(99, "could not install the filter");

    /* The listener closes at exec, so this process stays to hold it. */
    pid_t child = fork();
    if (child == 0) {
        execv(arguments[2], arguments + 2);
        err(99, "%s", arguments[2]);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        err(99, "could not run the command");
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
