/* Calls that the stub answers by itself once their sites are patched. Each test first repeats them often
 * enough. */
#include "tests/syscalls/support/descriptors.h"
#include "tests/syscalls/support/pages.h"

#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

/* An assertion of Check's writes to a file even when it passes, which would end what is being tested. */
#define EXPECT(condition) ((condition) ? (void)0 : ({ ck_abort_msg("%s, errno %d", #condition, errno); }))
#define REFUSED(call, error) EXPECT((call) == -1 && errno == (error))

enum { WARM = 40 };

static const char *absolute(const char *name)
{
    static char paths[4][2 * PATH_MAX], folder[PATH_MAX];
    static unsigned next;
    EXPECT(folder[0] || getcwd(folder, sizeof folder));
    char *path = paths[next++ % 4];
    (void)snprintf(path, sizeof *paths, "%s/%s", folder, name);
    return path;
}

static struct stat warm_stat(const char *path)
{
    struct stat status = {0};
    for (int i = 0; i < WARM; i++)
        EXPECT(!stat(path, &status) || errno == ENOENT);
    return status;
}

static void make_file(const char *name, const char *text)
{
    OK(close(file_holding(name, text, O_RDONLY)));
}

TEST(a_repeated_stat_sees_each_change)
{
    const char *path = absolute("folder/file");
    OK(mkdir("folder", 0700));
    EXPECT(!warm_stat(path).st_ino);
    int fd = creat(path, 0600);
    EXPECT(warm_stat(path).st_ino && write(fd, "abc", 3) == 3);
    EXPECT(warm_stat(path).st_size == 3 && !ftruncate(fd, 1));
    EXPECT(warm_stat(path).st_size == 1 && !fchmod(fd, 0640));
    EXPECT(warm_stat(path).st_mode == (S_IFREG | 0640) && !link(path, "other"));
    EXPECT(warm_stat(path).st_nlink == 2 && !futimens(fd, (struct timespec[2]){{5, 0}, {7, 0}}));
    EXPECT(warm_stat(path).st_mtime == 7 && !fallocate(fd, 0, 0, 9));
    EXPECT(warm_stat(path).st_size == 9 && !rename("folder", "moved"));
    EXPECT(!warm_stat(path).st_ino && !symlink("moved", "folder"));
    EXPECT(warm_stat(path).st_size == 9 && !unlink("moved/file"));
    EXPECT(!warm_stat(path).st_ino && !chmod("moved", 0));
    REFUSED(stat(path, &(struct stat){0}), EACCES);
    OK(chmod("moved", 0700));
}
END_TEST

TEST(a_repeated_stat_tells_paths_and_flags_apart)
{
    char name[16];
    for (int i = 0; i < 200; i++) {
        (void)snprintf(name, sizeof name, "file%03d", i);
        make_file(name, "");
        OK(truncate(name, i));
    }
    OK(symlink("file007", "link"));
    struct stat status;
    for (int i = 0; i < 3 * 200; i++) {
        (void)snprintf(name, sizeof name, "file%03d", i / 3);
        EXPECT(!stat(absolute(name), &status) && status.st_size == i / 3);
        EXPECT(!stat(absolute("link"), &status) && S_ISREG(status.st_mode));
        EXPECT(!lstat(absolute("link"), &status) && S_ISLNK(status.st_mode));
        EXPECT(!syscall(SYS_lstat, absolute("link"), &status) && S_ISLNK(status.st_mode));
        EXPECT(!syscall(SYS_stat, absolute("link"), &status) && status.st_size == 7);
    }
    REFUSED(stat(absolute("link"), UNMAPPED), EFAULT);
    REFUSED(fstatat(AT_FDCWD, absolute("link"), &status, 1), EINVAL);
}
END_TEST

TEST(a_repeated_stat_follows_the_working_folder_and_the_descriptors)
{
    OK(mkdir("folder", 0700));
    make_file("file", "abc");
    EXPECT(warm_stat("file").st_size == 3 && !chdir("folder"));
    EXPECT(!warm_stat("file").st_ino && dup2(open("../file", O_RDONLY), 50) == 50);
    EXPECT(warm_stat("/proc/self/fd/50").st_size == 3 && !close(50));
    EXPECT(!warm_stat("/proc/self/fd/50").st_ino && dup2(open("../file", O_RDONLY), 50) == 50);
    EXPECT(warm_stat("/proc/self/fd/50").st_size == 3);
}
END_TEST

TEST(a_repeated_stat_sees_a_read_and_a_store)
{
    const char *path = absolute("file");
    int fd = file_holding(path, "abc", O_RDWR);
    char byte;
    for (int i = 0; i < WARM; i++) {
        EXPECT(!futimens(fd, (struct timespec[2]){{5, 0}, {7, 0}}) && warm_stat(path).st_atime == 5);
        int reader = open(path, O_RDONLY);
        EXPECT(read(reader, &byte, 1) == 1 && warm_stat(path).st_atime > 5 && !close(reader));
    }
    char *page = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, fd, 0);
    EXPECT(page != MAP_FAILED && warm_stat(path).st_mtime == 7 && !usleep(20000));
    *page = 'x';
    EXPECT(warm_stat(path).st_mtime > 7);
}
END_TEST

TEST(a_loop_of_stats_sees_what_another_process_does)
{
    const char *path = absolute("file");
    warm_stat(path);
    pid_t child = child_fork();
    if (!child)
        _exit(usleep(20000) || creat(path, 0600) < 0);
    while (stat(path, &(struct stat){0}))
        continue;
    ASSERT_EXITS(child, 0);
}
END_TEST

/* As Python reads a module. */
static void read_whole(const char *name, const char *text)
{
    char bytes[64];
    struct stat status;
    long size = (long)strlen(text);
    int fd = open(name, O_RDONLY);
    EXPECT(!fstat(fd, &status) && status.st_size == size && !syscall(SYS_fstat, fd, &status));
    REFUSED(ioctl(fd, TCGETS, &(struct termios){0}), ENOTTY);
    REFUSED(recv(fd, bytes, 1, 0), ENOTSOCK);
    EXPECT(lseek(fd, 0, SEEK_CUR) == 0 && read(fd, bytes, 1) == 1 && lseek(fd, 0, SEEK_CUR) == 1);
    EXPECT(read(fd, bytes + 1, sizeof bytes - 1) == size - 1 && !memcmp(bytes, text, (size_t)size));
    EXPECT(read(fd, bytes, 1) == 0 && lseek(fd, 0, SEEK_CUR) == size && !close(fd));
    REFUSED(read(fd, bytes, 1), EBADF);
    REFUSED(close(fd), EBADF);
    EXPECT(dup(STDIN_FILENO) == fd && !close(fd));
}

static int warm_open(const char *name, const char *text)
{
    make_file(name, text);
    for (int i = 0; i < WARM; i++)
        read_whole(name, text);
    return open(name, O_RDONLY);
}

TEST(other_calls_see_what_was_read_of_a_new_file)
{
    char bytes[8];
    int fd = warm_open("file", "abcdef");
    EXPECT(read(fd, bytes, 2) == 2);
    int copy = dup(fd);
    EXPECT(read(copy, bytes, 1) == 1 && bytes[0] == 'c' && lseek(fd, 1, SEEK_CUR) == 4);
    EXPECT(read(fd, bytes, 8) == 2 && bytes[0] == 'e' && !close(fd));
    EXPECT(lseek(copy, 0, SEEK_CUR) == 6);
}
END_TEST

TEST(a_new_file_that_is_read_at_once_gives_all_of_its_own_bytes)
{
    enum { FILES = 4, STEP = 15000, ROUNDS = 500 };
    static char text[FILES * STEP + 1];
    static const char *const names[FILES] = {"a", "b", "c", "d"};
    for (size_t i = 0; i < FILES; i++)
        make_file(names[i], memset(text, *names[i], (i + 1) * STEP));
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t i = round % FILES, size = (i + 1) * STEP;
        int fd = open(names[i], O_RDONLY);
        /* A call with a path, which the stub copies while the bytes may still be on their way. */
        EXPECT(round % 3 || !access(names[i], F_OK));
        EXPECT(read(fd, text, sizeof text) == (long)size && !read(fd, text, 1) && !close(fd));
        EXPECT(text[0] == *names[i] && !memcmp(text, text + 1, size - 1));
    }
}
END_TEST

TEST(a_new_file_shows_later_writes)
{
    char bytes[8];
    int writer = OK(open("file", O_RDWR | O_CREAT, 0600)), fd = warm_open("file", "abc");
    EXPECT(pwrite(writer, "xyzw", 4, 0) == 4 && read(fd, bytes, 8) == 4 && bytes[0] == 'x');
    char *page = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, writer, 0);
    fd = open("file", O_RDONLY);
    *page = 'm';
    EXPECT(read(fd, bytes, 8) == 4 && bytes[0] == 'm');
}
END_TEST

TEST(a_new_file_refuses_what_it_should)
{
    char *page = fresh_pages(1), byte;
    OK(mprotect(page, PAGE, PROT_READ));
    int fd = warm_open("file", "abc");
    REFUSED(read(fd, page, 3), EFAULT);
    REFUSED(fstat(fd, (struct stat *)page), EFAULT);
    EXPECT(read(fd, &byte, 1) == 1 && byte == 'a');
    REFUSED(read(open("file", O_WRONLY), &byte, 1), EBADF);
    REFUSED(read(open("file", O_PATH), &byte, 1), EBADF);
    REFUSED(fstatat(open("file", O_RDONLY), "name", &(struct stat){0}, AT_EMPTY_PATH), ENOTDIR);
}
END_TEST

/* The parent makes no call after the close, so that nothing else can carry the news. */
static void close_and_await(int fd, _Atomic int *heard)
{
    EXPECT(!close(fd));
    while (!*heard)
        continue;
}

TEST(closing_a_new_file_releases_its_locks_at_once)
{
    _Atomic int *heard = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int fd = warm_open("file", "abc");
    OK(fcntl(fd, F_SETLK, &(struct flock){.l_type = F_RDLCK}));
    pid_t child = child_fork();
    if (!child) {
        CHILD_CHECK(!fcntl(open("file", O_WRONLY), F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
        _exit(!++*heard);
    }
    await_sleep(child);
    close_and_await(open("file", O_RDONLY), heard);
    ASSERT_EXITS(child, 0);
}
END_TEST

TEST(closing_a_new_file_tells_its_watchers_at_once)
{
    _Atomic int *heard = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    OK(close(warm_open("file", "abc")));
    int watcher = OK(inotify_init());
    OK(inotify_add_watch(watcher, "file", IN_CLOSE_NOWRITE));
    pid_t child = child_fork();
    if (!child)
        _exit(read(watcher, (char[256]){0}, 256) <= 0 || !++*heard);
    await_sleep(child);
    close_and_await(open("file", O_RDONLY), heard);
    ASSERT_EXITS(child, 0);
}
END_TEST

static void *own_id(void *unused)
{
    for (int i = 0; i < 4 * WARM; i++)
        EXPECT(gettid() != getpid());
    return (void *)(long)gettid();
}

TEST(each_task_gets_its_own_ids)
{
    pid_t parent = getpid();
    for (int i = 0; i < WARM; i++)
        EXPECT(getpid() == parent && gettid() == parent);
    void *ids[2];
    for (int i = 0; i < 2; i++)
        EXPECT(!pthread_join(thread_start(own_id, NULL), &ids[i]));
    ck_assert_ptr_ne(ids[0], ids[1]);
    for (int shares_memory = 0; shares_memory < 2; shares_memory++) {
        // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): its thread is
        // reused
        pid_t child = shares_memory ? vfork() : fork();
        if (!child)
            _exit((getpid() ^ gettid() << 1) & 0x7f); // NOLINT(clang-analyzer-unix.Vfork)
        ASSERT_EXITS(child, (child ^ child << 1) & 0x7f);
    }
    ck_assert_int_eq(getpid(), parent);
}
END_TEST
