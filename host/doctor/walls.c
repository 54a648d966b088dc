/* The walls that go around the sentry's seccomp filter where the host has them. */
#include "base/scope.h"
#include "host/doctor/check.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define NAMESPACES (CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

/* The first of those that sentries take. */
#define PRIVATE_ID 0x7f000000U

enum { LANDLOCK_WITH_SCOPES = 6 };

static void advise_on_namespaces(struct finding *finding, int kinds)
{
    bool user = kinds & CLONE_NEWUSER;
    if (user && host_setting("kernel/apparmor_restrict_unprivileged_userns") == 1)
        finding->advice = "AppArmor restricts user namespaces. Give glovebox a profile with the rule "
                          "'userns,', or run: sysctl kernel.apparmor_restrict_unprivileged_userns=0";
    else if (user && host_setting("kernel/unprivileged_userns_clone") == 0)
        finding->advice = "Run: sysctl kernel.unprivileged_userns_clone=1";
    else if (user && host_setting("user/max_user_namespaces") == 0)
        finding->advice = "Run: sysctl user.max_user_namespaces=10000";
    else if (kinds & CLONE_NEWPID && host_setting("user/max_pid_namespaces") == 0)
        finding->advice = "Run: sysctl user.max_pid_namespaces=10000";
    else if (prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER)
        finding->advice = "A seccomp profile is in force here, and Docker's default forbids namespaces. "
                          "Sandboxes run without them; to add them, allow clone's CLONE_NEW flags there.";
}

static void try_namespaces(struct finding *finding, int kinds)
{
    advise_on_namespaces(finding, kinds);
    long child = insist(finding, syscall(SYS_clone, kinds | SIGCHLD, 0, 0, 0, 0), "make one");
    if (child == 0)
        _exit(EXIT_SUCCESS);
    waitpid((pid_t)child, NULL, 0);
}

static void try_pid_namespace(struct finding *finding)
{
    try_namespaces(finding, geteuid() ? CLONE_NEWUSER | NAMESPACES : NAMESPACES);
    conclude(finding, true, "a sandbox can name no process outside itself");
}

/* AppArmor can allow the namespace and deny its capabilities, so the second one is there to use them. */
static void try_user_namespace(struct finding *finding)
{
    drop_capabilities(finding);
    try_namespaces(finding, CLONE_NEWUSER | CLONE_NEWUTS);
    conclude(finding, true, "namespaces need no privilege");
}

static void try_landlock(struct finding *finding)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 0 && errno == EOPNOTSUPP)
        finding->advice = "The kernel has it turned off. Add landlock to the lsm= boot parameter.";
    insist(finding, version, "ask for its version");

    uint64_t denied = LANDLOCK_ACCESS_FS_READ_DIR;
    long ruleset =
        insist(finding, syscall(SYS_landlock_create_ruleset, &denied, sizeof denied, 0), "make a ruleset");
    insist(finding, prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
    insist(finding, syscall(SYS_landlock_restrict_self, ruleset, 0), "enforce a ruleset");
    if (open("/", O_RDONLY | O_DIRECTORY) >= 0)
        conclude(finding, false, "a ruleset has no effect");
    conclude(finding, true, "ABI %ld, %s", version,
             version >= LANDLOCK_WITH_SCOPES ? "which also confines signals"
                                             : "which does not confine signals; Linux 6.12 does");
}

static void try_private_uid(struct finding *finding)
{
    if (geteuid())
        conclude(finding, false, "sandboxes run as you, uid %u", geteuid());
    finding->advice = "Give root CAP_SETUID and CAP_SETGID, in a user namespace that maps every id. Until "
                      "then, sandboxes share one uid.";
    insist(finding, setresgid(PRIVATE_ID, PRIVATE_ID, PRIVATE_ID), "take an unused gid");
    insist(finding, setresuid(PRIVATE_ID, PRIVATE_ID, PRIVATE_ID), "take an unused uid");
    conclude(finding, true, "each sandbox gets an id that no account has");
}

static const struct check checks[] = {
    {"pid_namespace", try_pid_namespace,
     "Sandboxes run without one. Root needs CAP_SYS_ADMIN for it, and others a user namespace."},
    {"user_namespace", try_user_namespace,
     "Only ordinary users need one, for the PID namespace. It takes CONFIG_USER_NS, and no chroot."},
    {"landlock", try_landlock,
     "Sandboxes run without it. It takes Linux 5.13 with CONFIG_SECURITY_LANDLOCK, and a container "
     "profile that allows its three calls."},
    {"private_uid", try_private_uid,
     "Start glovebox as root to give each sandbox its own, or use an account that owns nothing else."},
};

const struct check_group wall_checks = {"wall", "Further walls", checks, COUNT_OF(checks)};
