/* fork, vfork and posix_spawn: what a child shares with its parent, and what it copies. */
#include "tests/syscalls/support/children.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

static volatile int *map_word(int flags, int fd)
{
    return OK(mmap(NULL, 4096, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0));
}

TEST(a_child_has_its_own_id_and_knows_its_parent)
{
    struct baton baton = baton_create();
    pid_t parent = getpid(), child = child_fork();
    if (!child) {
        CHILD_CHECK(getppid() == parent && gettid() == getpid());
        baton_pass(&baton, getpid());
        _exit(0);
    }
    ck_assert_int_eq(baton_take(&baton), child);
    ck_assert_int_ne(child, parent);
    ASSERT_EXITS(child, 0);
}

TEST(ids_that_were_asked_for_often_still_change_in_a_child)
{
    pid_t parent = getpid();
    for (int i = 0; i < 1000; i++)
        CHILD_CHECK(getpid() == parent && gettid() == parent);
    pid_t child = child_fork();
    if (!child)
        _exit(getpid() != parent && gettid() == getpid() ? 0 : 1);
    ASSERT_EXITS(child, 0);
}

TEST(private_memory_is_copied_on_write_in_both_directions)
{
    static volatile int in_data;
    volatile int on_stack;
    volatile int *words[] = {&in_data, &on_stack, OK(sbrk(4096)), map_word(MAP_PRIVATE, -1)};
    struct baton baton = baton_create();
    for (int i = 0; i < 4; i++)
        *words[i] = 1;
    pid_t child = child_fork();
    if (!child)
        baton_take(&baton);
    for (int i = 0; i < 4; i++) {
        CHILD_CHECK(*words[i] == 1);
        *words[i] = child ? 2 : 3;
    }
    if (!child)
        _exit(0);
    baton_pass(&baton, 0);
    ASSERT_EXITS(child, 0);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(*words[i], 2);
}

TEST(a_syscall_in_the_child_writes_only_to_the_childs_memory)
{
    static char small[8] = "before", large[60000] = "before";
    int fd = OK(open("/dev/zero", O_RDONLY));
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(read(fd, small, sizeof small) == sizeof small && !small[0]);
        CHILD_CHECK(read(fd, large, sizeof large) == sizeof large && !large[0]);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    ck_assert_str_eq(small, "before");
    ck_assert_str_eq(large, "before");
}

TEST(shared_mappings_stay_shared)
{
    int fd = OK(open("file", O_RDWR | O_CREAT, 0600)), in_file = 0;
    OK(ftruncate(fd, 4096));
    volatile int *anonymous = map_word(MAP_SHARED, -1), *file = map_word(MAP_SHARED, fd);
    pid_t child = child_fork();
    if (!child) {
        *anonymous = 5;
        *file = 6;
        CHILD_CHECK(munmap((void *)anonymous, 4096) == 0);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(*anonymous, 5);
    ck_assert_int_eq(*file, 6);
    OK(pread(fd, &in_file, sizeof in_file, 0));
    ck_assert_int_eq(in_file, 6);
}

TEST(descriptors_are_copied_and_share_their_offset_and_status)
{
    int fd = OK(open("file", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC && write(fd, "abc", 3) == 3);
        CHILD_CHECK(fcntl(fd, F_SETFL, O_APPEND) == 0 && fcntl(fd, F_SETFD, 0) == 0);
        CHILD_CHECK(dup2(fd, 100) == 100 && close(fd) == 0);
        _exit(0);
    }
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(lseek(fd, 0, SEEK_CUR), 3);
    ck_assert(OK(fcntl(fd, F_GETFL)) & O_APPEND);
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    FAILS(fcntl(100, F_GETFD), EBADF);
}

TEST(the_folder_the_umask_and_the_limits_are_copied)
{
    struct rlimit limit = {50, 60};
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    OK(mkdir("inner", 0700));
    umask(027);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(umask(0) == 027 && chdir("inner") == 0);
        CHILD_CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur == 50 && limit.rlim_max == 60);
        _exit(setrlimit(RLIMIT_NOFILE, &(struct rlimit){10, 10}));
    }
    ASSERT_EXITS(child, 0);
    ck_assert_int_eq(umask(0), 027);
    OK(access("inner", F_OK));
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    ck_assert_int_eq(limit.rlim_cur, 50);
}

TEST(the_signal_mask_is_inherited_but_pending_signals_and_alarms_are_not)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    OK(sigprocmask(SIG_BLOCK, &set, NULL));
    OK(kill(getpid(), SIGUSR1));
    alarm(1000);
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGUSR1));
        CHILD_CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && sigismember(&set, SIGUSR1));
        _exit(alarm(0) != 0);
    }
    ASSERT_EXITS(child, 0);
}

TEST(a_zombie_holds_no_descriptors)
{
    int ends[2];
    char byte;
    OK(pipe2(ends, O_NONBLOCK));
    pid_t child = child_exiting(0);
    OK(close(ends[1]));
    child_await_zombie(child);
    ck_assert_int_eq(read(ends[0], &byte, 1), 0);
}

TEST(more_children_than_the_pid_limit_can_run_one_after_another)
{
    for (int i = 0; i < 300; i++)
        ASSERT_EXITS(child_exiting(i % 256), i % 256);
}

TEST(a_chain_of_descendants_passes_a_result_up)
{
    int depth = 0;
    pid_t child = 0;
    while (depth < 20 && !(child = child_fork()))
        depth++;
    if (depth)
        _exit(child ? WEXITSTATUS(child_status(child)) + 1 : 1);
    ASSERT_EXITS(child, 20);
}

TEST(vfork_shares_memory_and_holds_the_parent_until_exit)
{
    static volatile pid_t seen;
    pid_t parent = getpid(), child = vfork();
    if (!child) {
        usleep(10000);
        seen = getpid();
        _exit(3);
    }
    ck_assert_int_eq(seen, child);
    ck_assert_int_eq(getpid(), parent);
    ASSERT_EXITS(child, 3);
}

TEST(vfork_releases_the_parent_at_exec)
{
    static int ends[2];
    OK(pipe2(ends, O_CLOEXEC));
    pid_t child = vfork();
    if (!child) {
        dup2(ends[0], STDIN_FILENO);
        execl("/bin/sh", "sh", "-c", "read code; exit $code", NULL);
        _exit(1);
    }
    OK(write(ends[1], "42\n", 3));
    ASSERT_EXITS(child, 42);
}

TEST(a_killed_vfork_child_releases_the_parent)
{
    pid_t child = vfork();
    if (!child) {
        kill(getpid(), SIGKILL);
        _exit(1);
    }
    ASSERT_KILLED(child, SIGKILL);
}

TEST(a_parent_that_waits_in_vfork_can_be_killed_and_its_child_goes_on)
{
    static struct baton up, down;
    up = baton_create();
    down = baton_create();
    pid_t parent = child_fork();
    if (!parent) {
        if (!vfork()) {
            baton_pass(&up, 0);
            baton_pass(&up, baton_take(&down) + 1);
        }
        _exit(0);
    }
    baton_take(&up);
    child_end(parent);
    baton_pass(&down, 6);
    ck_assert_int_eq(baton_take(&up), 7);
}

TEST(posix_spawn_applies_its_file_actions_and_attributes)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "out", O_WRONLY | O_CREAT, 0600);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    char *arguments[] = {"sh", "-c", "echo $WORD; exit 4", NULL}, *environment[] = {"WORD=hi", NULL};
    pid_t child;
    ck_assert_int_eq(posix_spawn(&child, "/bin/sh", &actions, &attributes, arguments, environment), 0);
    ck_assert_int_eq(getsid(child), child);
    ASSERT_EXITS(child, 4);
    char text[8] = "";
    OK(read(OK(open("out", O_RDONLY)), text, sizeof text - 1));
    ck_assert_str_eq(text, "hi\n");
}

TEST(posix_spawn_reports_a_failed_exec_and_leaves_no_child)
{
    char *arguments[] = {"missing", NULL};
    pid_t child;
    ck_assert_int_eq(posix_spawn(&child, "missing", NULL, NULL, arguments, environ), ENOENT);
    FAILS(wait(NULL), ECHILD);
}
