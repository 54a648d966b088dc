/* Runs a command as a strict host or container would: launcher RESTRICTION[,RESTRICTION...] COMMAND... */
#include <err.h>
#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <stdbool.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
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

static int forbid_seccomp(scmp_filter_ctx filter)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(seccomp), 0);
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

/* Docker's default profile allows the calls of Linux 5.17 but for these. The last three have conditions. */
static bool docker_withholds(int number)
{
    // clang-format off
    static const int withheld[] = {
        /* For want of a capability */
        SYS_acct, SYS_bpf, SYS_clock_settime, SYS_delete_module, SYS_fanotify_init, SYS_finit_module, SYS_fsconfig,
        SYS_fsmount, SYS_fsopen, SYS_fspick, SYS_get_mempolicy, SYS_init_module, SYS_ioperm, SYS_iopl, SYS_kcmp,
        SYS_lookup_dcookie, SYS_mbind, SYS_mount, SYS_mount_setattr, SYS_move_mount, SYS_open_by_handle_at,
        SYS_open_tree, SYS_perf_event_open, SYS_pidfd_getfd, SYS_process_madvise, SYS_quotactl, SYS_quotactl_fd,
        SYS_reboot, SYS_set_mempolicy, SYS_setdomainname, SYS_sethostname, SYS_setns, SYS_settimeofday, SYS_syslog,
        SYS_umount2, SYS_unshare, SYS_vhangup, SYS_clone3,
        /* From everyone */
        SYS__sysctl, SYS_add_key, SYS_afs_syscall, SYS_create_module, SYS_get_kernel_syms, SYS_getpmsg,
        SYS_io_uring_enter, SYS_io_uring_register, SYS_io_uring_setup, SYS_kexec_file_load, SYS_kexec_load,
        SYS_keyctl, SYS_migrate_pages, SYS_move_pages, SYS_nfsservctl, SYS_pivot_root, SYS_putpmsg,
        SYS_query_module, SYS_request_key, SYS_security, SYS_swapoff, SYS_swapon, SYS_sysfs, SYS_tuxcall,
        SYS_uselib, SYS_userfaultfd, SYS_ustat, SYS_vserver,
        SYS_clone, SYS_personality, SYS_socket,
    };
    // clang-format on
    for (size_t i = 0; i < sizeof withheld / sizeof *withheld; i++)
        if (withheld[i] == number)
            return true;
    return number > SYS_rseq && number < SYS_pidfd_send_signal; /* x86-64 had none here */
}

static int keep_dockers_capabilities(void)
{
    const uint64_t kept = 1ULL << CAP_AUDIT_WRITE | 1ULL << CAP_CHOWN | 1ULL << CAP_DAC_OVERRIDE |
                          1ULL << CAP_FOWNER | 1ULL << CAP_FSETID | 1ULL << CAP_KILL | 1ULL << CAP_MKNOD |
                          1ULL << CAP_NET_BIND_SERVICE | 1ULL << CAP_NET_RAW | 1ULL << CAP_SETFCAP |
                          1ULL << CAP_SETGID | 1ULL << CAP_SETPCAP | 1ULL << CAP_SETUID |
                          1ULL << CAP_SYS_CHROOT;
    for (int capability = 0; geteuid() == 0 && prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (!(kept >> capability & 1) && prctl(PR_CAPBSET_DROP, capability))
            return -1;
    return 0;
}

/* An allow list, so it is a filter of its own. */
static int imitate_docker(scmp_filter_ctx unused)
{
    const unsigned namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC |
                                CLONE_NEWUTS | CLONE_NEWCGROUP;
    const unsigned personalities[] = {0, PER_LINUX32, UNAME26, PER_LINUX32 | UNAME26, UINT32_MAX};
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    int failed =
        !filter || seccomp_arch_add(filter, SCMP_ARCH_X86) || seccomp_arch_add(filter, SCMP_ARCH_X32) ||
        seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SYS_clone3, 0) ||
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_clone, 1, SCMP_A0(SCMP_CMP_MASKED_EQ, namespaces, 0)) ||
        seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_socket, 1, SCMP_A0(SCMP_CMP_NE, AF_VSOCK, 0));
    for (size_t i = 0; i < sizeof personalities / sizeof *personalities && !failed; i++)
        failed = seccomp_rule_add(filter, SCMP_ACT_ALLOW, SYS_personality, 1,
                                  SCMP_A0(SCMP_CMP_EQ, personalities[i], 0));
    for (int number = 0; number <= SYS_futex_waitv && !failed; number++)
        failed = !docker_withholds(number) && seccomp_rule_add(filter, SCMP_ACT_ALLOW, number, 0);
    return failed || keep_dockers_capabilities() || seccomp_load(filter);
}

static const struct {
    const char *name;
    int (*add_rules)(scmp_filter_ctx filter);
} restrictions[] = {
    {"namespaces", forbid_namespaces}, {"ptrace", forbid_ptrace},     {"seccomp", forbid_seccomp},
    {"listener", hold_listener},       {"landlock", remove_landlock}, {"docker", imitate_docker},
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
