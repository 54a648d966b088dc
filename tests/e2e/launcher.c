/* Runs a command as a strict host or container would: launcher RESTRICTION[,RESTRICTION...] COMMAND... */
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

static int forbid_ptrace(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ptrace), 0);
}

/* A process may have only one seccomp listener above it. */
static int hold_listener(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(acct), 0);
}

/* As in a kernel that was built without it. */
static int remove_landlock(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_create_ruleset), 0) ||
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_add_rule), 0) ||
           seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(landlock_restrict_self), 0);
}

static const struct {
    const char *name;
    int (*add_rules)(scmp_filter_ctx filter);
} restrictions[] = {
    {"namespaces", forbid_namespaces},
    {"ptrace", forbid_ptrace},
    {"listener", hold_listener},
    {"landlock", remove_landlock},
};

static int add_restriction(scmp_filter_ctx filter, const char *name)
{
    for (size_t i = 0; i < sizeof restrictions / sizeof *restrictions; i++)
        if (strcmp(name, restrictions[i].name) == 0)
            return restrictions[i].add_rules(filter);
    errx(99, "no restriction is named %s", name);
}

int main(int count, char **arguments)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (count < 3 || !filter)
        errx(99, "usage: launcher RESTRICTION[,RESTRICTION...] COMMAND...");
    /* A guest's int 0x80 is for Glovebox to refuse. */
    seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
    for (char *list = arguments[1]; list;)
        if (add_restriction(filter, strsep(&list, ",")))
            errx(99, "could not build the filter");
    if (seccomp_load(filter))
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
