#include "tests/syscalls/support/paths.h"

#include <sys/sysmacros.h>

TEST(hard_links_share_one_file)
{
    int fd = file_with("a", "text");
    OK(link("a", "b"));
    ck_assert_int_eq(status_at("b").st_ino, status_of(fd).st_ino);
    ck_assert_int_eq(status_of(fd).st_nlink, 2);
    OK(unlink("a"));
    ck_assert_str_eq(text_at("b"), "text");
    OK(unlink("b"));
    ck_assert_int_eq(status_of(fd).st_nlink, 0);
    FAILS(linkat(AT_FDCWD, descriptor_link(fd), AT_FDCWD, "c", AT_SYMLINK_FOLLOW), ENOENT);
}
END_TEST

TEST(link_follows_only_when_asked)
{
    file_with("file", "");
    OK(symlink("file", "link"));
    OK(link("link", "same"));
    OK(linkat(AT_FDCWD, "link", AT_FDCWD, "followed", AT_SYMLINK_FOLLOW));
    ck_assert(S_ISLNK(status_at("same").st_mode));
    ck_assert(S_ISREG(status_at("followed").st_mode));
    FAILS(link("file", "link"), EEXIST);
    FAILS(link(".", "folder"), EPERM);
    FAILS(link("/proc/version", "version"), EXDEV);
    FAILS(linkat(AT_FDCWD, "file", AT_FDCWD, "new", AT_SYMLINK_NOFOLLOW), EINVAL);
}
END_TEST

TEST(a_symbolic_link_keeps_its_text)
{
    char part[4];
    OK(symlink("some//where/", "link"));
    ck_assert_str_eq(target_of("link"), "some//where/");
    ck_assert_int_eq(status_at("link").st_size, 12);
    ck_assert_int_eq(status_at("link").st_mode, S_IFLNK | 0777);
    ck_assert_int_eq(readlink("link", part, sizeof part), 4);
    ck_assert_int_eq(readlinkat(OK(open("link", O_PATH | O_NOFOLLOW)), "", part, sizeof part), 4);
    FAILS(readlink(".", part, sizeof part), EINVAL);
    FAILS(readlink("", part, sizeof part), ENOENT);
    FAILS(syscall(SYS_readlink, "link", part, 0), EINVAL);
    FAILS(symlink("", "empty"), ENOENT);
    FAILS(symlink("x", "link"), EEXIST);
    FAILS(mkdir("link", 0755), EEXIST);
}
END_TEST

TEST(a_folder_counts_its_subfolders)
{
    OK(mkdir("a", 07777));
    ck_assert_int_eq(status_at("a").st_mode, S_IFDIR | 01755);
    OK(mkdir("a/b", 0755));
    file_with("a/file", "");
    ck_assert_int_eq(status_at("a").st_nlink, 3);
    ck_assert_int_eq(status_at("a").st_size, 80);
    OK(rmdir("a/b"));
    ck_assert_int_eq(status_at("a").st_nlink, 2);
}
END_TEST

TEST(removal_tells_files_from_folders)
{
    OK(mkdir("a", 0755));
    file_with("a/file", "");
    FAILS(rmdir("a"), ENOTEMPTY);
    FAILS(rmdir("a/file"), ENOTDIR);
    FAILS(rmdir("a/."), EINVAL);
    FAILS(rmdir("a/.."), ENOTEMPTY);
    FAILS(rmdir("/"), EBUSY);
    FAILS(unlink("a"), EISDIR);
    FAILS(unlink("."), EISDIR);
    FAILS(unlink("missing"), ENOENT);
    FAILS(unlinkat(AT_FDCWD, "a", 1), EINVAL);
    FAILS(mkdir(".", 0755), EEXIST);
    FAILS(mkdir("/", 0755), EEXIST);
}
END_TEST

TEST(names_change_only_in_a_writable_folder)
{
    OK(mkdir("a", 0755));
    file_with("a/file", "");
    OK(chmod("a", 0555));
    FAILS(mkdir("a/new", 0755), EACCES);
    FAILS(mkdir("a/file", 0755), EEXIST);
    FAILS(creat("a/new", 0644), EACCES);
    FAILS(unlink("a/file"), EACCES);
    FAILS(rename("a/file", "out"), EACCES);
    OK(creat("a/file", 0644));
    OK(chmod("a", 0755));
}
END_TEST

TEST(a_removed_folder_takes_no_names)
{
    OK(mkdir("a", 0755));
    int folder = OK(open("a", O_RDONLY));
    OK(rmdir("a"));
    ck_assert_int_eq(status_of(folder).st_nlink, 0);
    FAILS(mkdirat(folder, "b", 0755), ENOENT);
    FAILS(openat(folder, "b", O_CREAT | O_WRONLY, 0644), ENOENT);
    OK(faccessat(folder, "..", F_OK, 0));
}
END_TEST

TEST(mknod_makes_all_but_devices)
{
    OK(mknod("plain", 0666, 0));
    OK(mknod("fifo", S_IFIFO | 0600, 0));
    OK(mknod("socket", S_IFSOCK | 0600, 0));
    ck_assert_int_eq(status_at("plain").st_mode, S_IFREG | 0644);
    ck_assert_int_eq(status_at("fifo").st_mode, S_IFIFO | 0600);
    FAILS(open("socket", O_RDONLY), ENXIO);
    FAILS(mknod("device", S_IFCHR | 0600, makedev(1, 3)), EPERM);
    FAILS(mknod("folder", S_IFDIR | 0600, 0), EPERM);
    FAILS(mknod("link", S_IFLNK | 0600, 0), EINVAL);
}
END_TEST

TEST(a_fifo_joins_those_who_open_it)
{
    char byte;
    OK(mkfifo("fifo", 0600));
    FAILS(open("fifo", O_WRONLY | O_NONBLOCK), ENXIO);
    int reader = OK(open("fifo", O_RDONLY | O_NONBLOCK)), writer = OK(open("fifo", O_WRONLY | O_TRUNC));
    ck_assert_int_eq(status_of(reader).st_ino, status_at("fifo").st_ino);
    OK(unlink("fifo"));
    ck_assert_int_eq(write(writer, "x", 1), 1);
    ck_assert_int_eq(read(reader, &byte, 1), 1);
}
END_TEST
