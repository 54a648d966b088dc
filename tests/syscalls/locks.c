#include "tests/support/test.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_file(void)
{
    return OK(open("file", O_RDWR | O_CREAT, 0600));
}

static int lock(int fd, int command, short type, off_t start, off_t length)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = length});
}

static struct flock holder(int fd, off_t start)
{
    struct flock found = {.l_type = F_WRLCK, .l_start = start};
    OK(fcntl(fd, F_OFD_GETLK, &found));
    return found;
}

static int exit_code(pid_t child)
{
    int status;
    OK(waitpid(child, &status, 0));
    ck_assert(WIFEXITED(status));
    return WEXITSTATUS(status);
}

TEST(records_merge_and_split_and_name_their_holder)
{
    int fd = open_file();
    OK(lock(fd, F_SETLK, F_WRLCK, 10, 10));
    OK(lock(fd, F_SETLK, F_WRLCK, 30, -10));
    ck_assert_int_eq(holder(fd, 0).l_len, 20);
    ck_assert_int_eq(holder(fd, 0).l_pid, getpid());
    OK(lock(fd, F_SETLK, F_RDLCK, 15, 2));
    ck_assert_int_eq(holder(fd, 0).l_len, 5);
    ck_assert_int_eq(holder(fd, 15).l_type, F_RDLCK);
    ck_assert_int_eq(holder(fd, 17).l_len, 13);
}
END_TEST

TEST(any_close_drops_records_but_not_an_open_files_locks)
{
    int fd = open_file(), other = open_file();
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
    OK(lock(fd, F_OFD_SETLK, F_WRLCK, 5, 1));
    OK(close(OK(open("file", O_PATH))));
    ck_assert_int_eq(holder(other, 0).l_pid, getpid());
    OK(close(OK(dup(fd))));
    ck_assert_int_eq(holder(other, 0).l_pid, -1);
    OK(close(fd));
    ck_assert_int_eq(holder(other, 0).l_type, F_UNLCK);
}
END_TEST

TEST(a_child_shares_flocks_but_not_records)
{
    int fd = open_file();
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 0));
    OK(flock(fd, LOCK_EX));
    pid_t child = OK(fork());
    if (!child)
        _exit(flock(fd, LOCK_EX | LOCK_NB) == 0 && lock(fd, F_SETLK, F_RDLCK, 0, 1) ? errno : 0);
    ck_assert_int_eq(exit_code(child), EAGAIN);
    ck_assert_int_eq(holder(fd, 0).l_type, F_WRLCK);
}
END_TEST

TEST(one_of_two_crossed_waits_is_a_deadlock)
{
    int fd = open_file();
    OK(lock(fd, F_SETLK, F_WRLCK, 0, 1));
    pid_t child = OK(fork());
    if (!child)
        _exit(lock(fd, F_SETLK, F_WRLCK, 1, 1) || lock(fd, F_SETLKW, F_WRLCK, 0, 1) ? errno : 0);
    while (holder(fd, 1).l_pid != child)
        usleep(1000);
    int error = lock(fd, F_SETLKW, F_WRLCK, 1, 1) ? errno : 0;
    OK(close(fd));
    ck_assert_int_eq(error + exit_code(child), EDEADLK);
}
END_TEST

static void ignore(int number)
{
}

TEST(a_signal_ends_a_wait)
{
    int fd = open_file(), other = open_file();
    OK(lock(fd, F_OFD_SETLK, F_WRLCK, 0, 0));
    OK(flock(fd, LOCK_SH));
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    int record_error = lock(other, F_SETLKW, F_RDLCK, 0, 0) ? errno : 0;
    int flock_error = flock(other, LOCK_EX) ? errno : 0;
    OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    ck_assert_int_eq(record_error, EINTR);
    ck_assert_int_eq(flock_error, EINTR);
}
END_TEST

TEST(folders_and_read_only_files_take_flocks)
{
    const char *paths[] = {".", "/proc/self/exe"};
    for (int i = 0; i < 2; i++) {
        int first = OK(open(paths[i], O_RDONLY)), second = OK(open(paths[i], O_RDONLY));
        OK(flock(first, LOCK_EX));
        FAILS(flock(second, LOCK_SH | LOCK_NB), EAGAIN);
        OK(close(first));
        OK(flock(second, LOCK_SH | LOCK_NB));
        FAILS(lock(second, F_SETLK, F_WRLCK, 0, 0), EBADF);
    }
}
END_TEST
