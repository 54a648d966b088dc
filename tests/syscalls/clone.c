/* clone and clone3: what each flag shares, and which arguments are refused. */
#include "tests/syscalls/support/children.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <sched.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/stat.h>

static long raw_clone(unsigned long flags, int *parent_tid, int *child_tid, void *tls)
{
    return syscall(SYS_clone, flags, NULL, parent_tid, child_tid, tls);
}

static long clone_exiting(unsigned long flags)
{
    long child = raw_clone(flags, NULL, NULL, NULL);
    if (child == 0)
        _exit(0);
    return child;
}

#define CLONE3(...) child_clone3(&(struct clone_args){__VA_ARGS__}, sizeof(struct clone_args))

TEST(flags_that_contradict_each_other_are_refused)
{
    const unsigned long refused[] = {
        CLONE_SIGHAND,
        CLONE_THREAD,
        CLONE_THREAD | CLONE_VM,
        CLONE_FS | CLONE_NEWNS,
        CLONE_FS | CLONE_NEWUSER,
        CLONE_THREAD | CLONE_SIGHAND | CLONE_VM | CLONE_NEWPID,
    };
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        FAILS(clone_exiting(refused[i]), EINVAL);
        FAILS(CLONE3(.flags = refused[i]), EINVAL);
    }
    FAILS(clone_exiting(CLONE_PIDFD | CLONE_PARENT_SETTID), EINVAL);
    FAILS(clone_exiting(CLONE_PIDFD | CLONE_DETACHED), EINVAL);
    FAILS(waitpid(-1, NULL, __WALL), ECHILD);
}

TEST(new_namespaces_need_privilege)
{
    const unsigned long kinds[] = {CLONE_NEWNS, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWPID, CLONE_NEWNET};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        FAILS(clone_exiting(kinds[i] | SIGCHLD), EPERM);
}

TEST(clone_ignores_the_upper_half_of_its_flags)
{
    ASSERT_EXITS(OK(clone_exiting(1UL << 50 | SIGCHLD)), 0);
}

TEST(clone3_checks_the_size_of_its_arguments)
{
    static union {
        struct clone_args arguments;
        char bytes[8192];
    } padded = {.arguments.exit_signal = SIGCHLD};
    FAILS(child_clone3(&padded.arguments, CLONE_ARGS_SIZE_VER0 - 1), EINVAL);
    FAILS(child_clone3(&padded.arguments, 4097), E2BIG);
    FAILS(child_clone3(UNMAPPED, CLONE_ARGS_SIZE_VER0), EFAULT);
    ASSERT_EXITS(OK(child_clone3(&padded.arguments, CLONE_ARGS_SIZE_VER0)), 0);
    ASSERT_EXITS(OK(child_clone3(&padded.arguments, 4096)), 0);
    padded.bytes[4095] = 1;
    FAILS(child_clone3(&padded.arguments, 4096), E2BIG);
}

TEST(clone3_checks_each_field)
{
    static char stack[4096];
    FAILS(CLONE3(.flags = 1ULL << 60), EINVAL);
    FAILS(CLONE3(.flags = SIGCHLD), EINVAL);
    FAILS(CLONE3(.flags = CLONE_DETACHED), EINVAL);
    FAILS(CLONE3(.flags = CLONE_VM | CLONE_SIGHAND | CLONE_CLEAR_SIGHAND), EINVAL);
    FAILS(CLONE3(.flags = CLONE_PARENT, .exit_signal = SIGCHLD), EINVAL);
    FAILS(CLONE3(.flags = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, .exit_signal = SIGCHLD), EINVAL);
    FAILS(CLONE3(.exit_signal = 65), EINVAL);
    FAILS(CLONE3(.exit_signal = 1ULL << 32), EINVAL);
    FAILS(CLONE3(.stack = (uintptr_t)stack), EINVAL);
    FAILS(CLONE3(.stack_size = sizeof stack), EINVAL);
    FAILS(CLONE3(.set_tid = (uintptr_t)stack), EINVAL);
    FAILS(CLONE3(.set_tid_size = 1), EINVAL);
    FAILS(CLONE3(.set_tid = (uintptr_t)stack, .set_tid_size = 33), EINVAL);
}

static int map_and_store(void *place)
{
    int *word = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *word = getpid();
    *(int **)place = word;
    return 0;
}

TEST(clone_vm_shares_memory_and_later_mappings)
{
    int *word = NULL;
    pid_t child = OK(child_clone(map_and_store, CLONE_VM | SIGCHLD, &word));
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(*word, child);
}

static int spin(void *running)
{
    for (;;)
        *(volatile bool *)running = true;
    return 0;
}

TEST(killing_a_process_spares_another_in_the_same_memory)
{
    static volatile bool running;
    pid_t child = OK(child_clone(spin, CLONE_VM | SIGCHLD, (void *)&running));
    while (!running)
        sched_yield();
    OK(kill(child, SIGKILL));
    ASSERT_KILLED(child, SIGKILL);
    running = false;
    usleep(2000);
    ck_assert(!running);
}

static int change_everything(void *unused)
{
    umask(077);
    signal(SIGUSR1, SIG_IGN);
    return dup2(STDERR_FILENO, 100) != 100 || chdir("/") != 0;
}

/* Which of a child's changes its parent sees, as clone flags. */
static int shared_with_child(int flags)
{
    ASSERT_EXITS(OK(child_clone(change_everything, flags | SIGCHLD, NULL)), 0);
    char folder[2];
    bool moved = getcwd(folder, sizeof folder) != NULL;
    ck_assert_int_eq(umask(0) == 077, moved);
    return (moved ? CLONE_FS : 0) | (fcntl(100, F_GETFD) >= 0 ? CLONE_FILES : 0) |
           (signal(SIGUSR1, SIG_DFL) == SIG_IGN ? CLONE_SIGHAND : 0);
}

TEST(clone_vm_shares_nothing_but_memory)
{
    ck_assert_int_eq(shared_with_child(CLONE_VM), 0);
}

TEST(clone_files_shares_the_descriptor_table)
{
    ck_assert_int_eq(shared_with_child(CLONE_FILES), CLONE_FILES);
}

TEST(clone_fs_shares_the_folder_and_the_umask)
{
    ck_assert_int_eq(shared_with_child(CLONE_FS), CLONE_FS);
}

TEST(clone_sighand_shares_the_handlers)
{
    ck_assert_int_eq(shared_with_child(CLONE_VM | CLONE_SIGHAND), CLONE_SIGHAND);
}

static int unshare_and_change(void *unused)
{
    return unshare(CLONE_FILES | CLONE_FS) || change_everything(NULL);
}

TEST(unshare_ends_the_sharing)
{
    ASSERT_EXITS(OK(child_clone(unshare_and_change, CLONE_FILES | CLONE_FS | SIGCHLD, NULL)), 0);
    FAILS(fcntl(100, F_GETFD), EBADF);
    ck_assert_int_eq(umask(0), 022);
    FAILS(unshare(CLONE_VFORK), EINVAL);
}

TEST(clone_parent_makes_a_sibling)
{
    struct baton baton = baton_create();
    pid_t parent = getpid(), child = child_fork();
    if (!child) {
        long sibling = raw_clone(CLONE_PARENT | SIGCHLD, NULL, NULL, NULL);
        if (sibling == 0)
            _exit(getppid() == parent ? 5 : 1);
        CHILD_CHECK(waitpid(-1, NULL, __WALL) == -1 && errno == ECHILD);
        baton_pass(&baton, sibling);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    pid_t sibling = baton_take(&baton);
    ASSERT_EXITS(sibling, 5);
}

TEST(each_settid_flag_writes_to_its_own_side)
{
    int in_parent = 0, in_child = 0;
    long child = raw_clone(CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | SIGCHLD, &in_parent, &in_child, NULL);
    if (child == 0)
        _exit(in_child == getpid() && in_parent == 0 ? 0 : 1);
    ck_assert_int_eq(in_parent, child);
    ck_assert_int_eq(in_child, 0);
    ASSERT_EXITS(child, 0);
}

TEST(bad_settid_addresses_are_ignored)
{
    int flags = CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD;
    long child = raw_clone(flags, UNMAPPED, UNMAPPED, NULL);
    if (child == 0)
        _exit(0);
    ASSERT_EXITS(OK(child), 0);
}

TEST(a_thread_pointer_outside_user_space_is_refused)
{
    FAILS(raw_clone(CLONE_SETTLS | SIGCHLD, NULL, NULL, (void *)(1UL << 63)), EPERM);
    FAILS(syscall(SYS_arch_prctl, ARCH_SET_FS, 1UL << 63), EPERM);
    FAILS(syscall(SYS_arch_prctl, ARCH_GET_FS, UNMAPPED), EFAULT);
    FAILS(syscall(SYS_arch_prctl, 0x7fff, 0), EINVAL);
    uintptr_t base = 0;
    OK(syscall(SYS_arch_prctl, ARCH_GET_FS, &base));
    ck_assert_uint_eq(base, pthread_self());
}

static void do_nothing(int number)
{
}

TEST(clone_clear_sighand_resets_handlers_but_keeps_ignoring)
{
    signal(SIGUSR1, do_nothing);
    signal(SIGUSR2, SIG_IGN);
    struct clone_args arguments = {.flags = CLONE_CLEAR_SIGHAND, .exit_signal = SIGCHLD};
    long child = syscall(SYS_clone3, &arguments, sizeof arguments);
    if (child == 0)
        _exit(signal(SIGUSR1, SIG_DFL) == SIG_DFL && signal(SIGUSR2, SIG_DFL) == SIG_IGN ? 0 : 1);
    ASSERT_EXITS(OK(child), 0);
}

TEST(a_child_with_another_exit_signal_sends_it_and_needs_wclone)
{
    sigset_t set;
    siginfo_t info;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    OK(sigprocmask(SIG_BLOCK, &set, NULL));
    pid_t child = OK(clone_exiting(SIGUSR2)), ordinary = child_exiting(0);
    ck_assert_int_eq(sigwaitinfo(&set, &info), SIGUSR2);
    ck_assert_int_eq(info.si_pid, child);
    FAILS(waitpid(child, NULL, 0), ECHILD);
    FAILS(waitpid(ordinary, NULL, __WCLONE), ECHILD);
    ck_assert_int_eq(waitpid(-1, NULL, __WCLONE), child);
}
