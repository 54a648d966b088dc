#include "tests/syscalls/support/paths.h"

#include <sys/resource.h>

/* The kernel's O_LARGEFILE. */
enum { LARGEFILE = 0100000 };

TEST(creation_applies_the_umask_and_ignores_the_new_mode)
{
    ck_assert_int_eq(umask(07027), 022);
    int fd = OK(open("file", O_CREAT | O_RDWR, 0477));
    ck_assert_int_eq(umask(0), 027);
    ck_assert_int_eq(status_of(fd).st_mode, S_IFREG | 0450);
    ck_assert_int_eq(status_of(fd).st_uid, getuid());
    ck_assert_int_eq(write(fd, "x", 1), 1);
    FAILS(open("file", O_WRONLY), EACCES);
    FAILS(open("file", O_RDONLY | O_TRUNC), EACCES);
}
END_TEST

TEST(creation_goes_through_a_dangling_link_unless_exclusive)
{
    OK(symlink("target", "link"));
    FAILS(open("link", O_CREAT | O_EXCL | O_WRONLY, 0644), EEXIST);
    FAILS(open("link", O_CREAT | O_NOFOLLOW | O_WRONLY, 0644), ELOOP);
    OK(open("link", O_CREAT | O_WRONLY, 0644));
    ck_assert(S_ISREG(status_at("target").st_mode));
}
END_TEST

TEST(a_folder_opens_only_for_reading)
{
    char byte;
    file_with("file", "");
    OK(symlink(".", "link"));
    FAILS(open(".", O_WRONLY), EISDIR);
    FAILS(open(".", O_CREAT, 0644), EISDIR);
    FAILS(open(".", O_CREAT | O_EXCL, 0644), EEXIST);
    FAILS(open("file", O_DIRECTORY), ENOTDIR);
    FAILS(open("link", O_DIRECTORY | O_NOFOLLOW), ENOTDIR);
    FAILS(read(OK(open(".", O_RDONLY)), &byte, 1), EISDIR);
}
END_TEST

TEST(only_status_flags_are_kept)
{
    int fd = OK(open(
        "file", O_CREAT | O_EXCL | O_TRUNC | O_NOCTTY | O_CLOEXEC | O_APPEND | O_WRONLY | 1 << 30, 0644));
    ck_assert_int_eq(fcntl(fd, F_GETFL), O_APPEND | O_WRONLY | LARGEFILE);
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(fcntl(OK(open("file", O_PATH | O_RDWR | O_APPEND)), F_GETFL), O_PATH);
}
END_TEST

TEST(a_path_descriptor_only_names_its_file)
{
    char byte;
    file_with("file", "text");
    OK(chmod("file", 0));
    int fd = OK(open("file", O_PATH | O_TRUNC));
    ck_assert_int_eq(status_of(fd).st_size, 4);
    FAILS(read(fd, &byte, 1), EBADF);
    FAILS(fchmod(fd, 0644), EBADF);
    FAILS(ftruncate(fd, 0), EBADF);
    FAILS(open(descriptor_link(fd), O_RDONLY), EACCES);
    OK(chmod(descriptor_link(fd), 0644));
    ck_assert_str_eq(text_at(descriptor_link(fd)), "text");
}
END_TEST

TEST(a_temporary_file_can_get_a_name_unless_exclusive)
{
    int fd = OK(open(".", O_TMPFILE | O_RDWR, 0666));
    ck_assert_int_eq(write(fd, "text", 4), 4);
    ck_assert_int_eq(status_of(fd).st_nlink, 0);
    OK(linkat(AT_FDCWD, descriptor_link(fd), AT_FDCWD, "file", AT_SYMLINK_FOLLOW));
    ck_assert_str_eq(text_at("file"), "text");
    ck_assert_int_eq(status_at("file").st_mode, S_IFREG | 0644);

    fd = OK(open(".", O_TMPFILE | O_EXCL | O_WRONLY, 0666));
    FAILS(linkat(AT_FDCWD, descriptor_link(fd), AT_FDCWD, "other", AT_SYMLINK_FOLLOW), ENOENT);
    FAILS(open(".", O_TMPFILE | O_RDONLY, 0666), EINVAL);
    FAILS(open("file", O_TMPFILE | O_RDWR, 0666), ENOTDIR);
}
END_TEST

TEST(with_no_descriptor_free_nothing_is_created_or_truncated)
{
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    int fd = file_with("old", "text");
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)fd + 1, limit.rlim_max}));
    FAILS(creat("new", 0644), EMFILE);
    FAILS(creat("old", 0644), EMFILE);
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    FAILS(access("new", F_OK), ENOENT);
    ck_assert_str_eq(text_at("old"), "text");
}
END_TEST
