#include "tests/syscalls/support/paths.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/time.h>

static const struct timespec long_ago[2] = {{100, 1}, {200, 2}};

static void age(const char *path)
{
    OK(utimensat(AT_FDCWD, path, long_ago, 0));
}

TEST(access_follows_the_owners_bits)
{
    file_with("file", "");
    OK(chmod("file", S_IFDIR | 0477));
    ck_assert_int_eq(status_at("file").st_mode, S_IFREG | 0477);
    OK(access("file", R_OK));
    FAILS(access("file", W_OK), EACCES);
    FAILS(access("file", X_OK), EACCES);
    FAILS(access("file", 8), EINVAL);
    OK(symlink("missing", "link"));
    OK(faccessat(AT_FDCWD, "link", W_OK, AT_SYMLINK_NOFOLLOW));
}
END_TEST

TEST(a_file_cannot_be_given_away)
{
    int fd = file_with("file", "");
    OK(chown("file", getuid(), getgid()));
    OK(fchownat(fd, "", -1, -1, AT_EMPTY_PATH));
    FAILS(fchown(fd, 0, -1), EPERM);
    FAILS(lchown("file", -1, 0), EPERM);
    FAILS(fchownat(AT_FDCWD, "file", -1, -1, 1), EINVAL);
}
END_TEST

TEST(only_the_owner_changes_attributes)
{
    struct stat shared = status_at("/dev/shm");
    FAILS(chmod("/dev/shm", shared.st_mode), EPERM);
    FAILS(utimensat(AT_FDCWD, "/dev/shm", (struct timespec[]){shared.st_atim, shared.st_mtim}, 0), EPERM);
    FAILS(chroot("."), EPERM);
    FAILS(chroot("missing"), ENOENT);
}
END_TEST

TEST(writing_and_chown_clear_set_id_bits)
{
    int fd = file_with("file", "");
    OK(fchmod(fd, 06755));
    ck_assert_int_eq(write(fd, "x", 1), 1);
    ck_assert_int_eq(status_of(fd).st_mode, S_IFREG | 0755);
    OK(fchmod(fd, 06744));
    OK(fchown(fd, getuid(), -1));
    ck_assert_int_eq(status_of(fd).st_mode, S_IFREG | 02744);
}
END_TEST

TEST(a_set_group_folder_passes_the_bit_to_subfolders)
{
    OK(chmod(".", 02755));
    OK(mkdir("a", 0755));
    ck_assert_int_eq(status_at("a").st_mode, S_IFDIR | 02755);
}
END_TEST

TEST(times_are_set_to_the_nanosecond)
{
    int fd = file_with("file", "");
    age("file");
    OK(futimens(fd, (struct timespec[]){{0, UTIME_OMIT}, {-5, 999999999}}));
    struct stat status = status_of(fd);
    ck_assert(status.st_atim.tv_sec == 100 && status.st_atim.tv_nsec == 1);
    ck_assert(status.st_mtim.tv_sec == -5 && status.st_mtim.tv_nsec == 999999999);
    FAILS(futimens(fd, (struct timespec[]){{0, 0}, {0, 1000000000}}), EINVAL);
    OK(utimensat(AT_FDCWD, "missing", (struct timespec[]){{0, UTIME_OMIT}, {0, UTIME_OMIT}}, 0));
    OK(futimens(fd, NULL));
    ck_assert_int_eq(status_of(fd).st_mtime, status_of(fd).st_ctime);
}
END_TEST

TEST(the_older_calls_set_times_too)
{
    file_with("file", "");
    OK(syscall(SYS_utime, "file", (time_t[]){1, 2}));
    ck_assert_int_eq(status_at("file").st_mtime, 2);
    OK(syscall(SYS_utimes, "file", (struct timeval[]){{3, 4}, {5, 6}}));
    ck_assert_int_eq(status_at("file").st_mtim.tv_nsec, 6000);
    FAILS(syscall(SYS_futimesat, AT_FDCWD, "file", (struct timeval[]){{0, 1000000}, {0, 0}}), EINVAL);
    FAILS(syscall(SYS_utime, "file", 8), EFAULT);
}
END_TEST

TEST(use_updates_times)
{
    int fd = file_with("file", "text");
    age("file");
    text_at("file");
    ck_assert_int_gt(status_of(fd).st_atime, 100);
    ck_assert_int_eq(status_of(fd).st_mtime, 200);
    ck_assert_int_eq(write(fd, "x", 1), 1);
    ck_assert_int_gt(status_of(fd).st_mtime, 200);

    age(".");
    OK(rename("file", "other"));
    ck_assert_int_gt(status_at(".").st_mtime, 200);
    age(".");
    OK(unlink("other"));
    ck_assert_int_gt(status_at(".").st_mtime, 200);
}
END_TEST

TEST(statx_agrees_with_stat)
{
    int fd = file_with("file", "text");
    struct statx extended;
    struct stat plain;
    OK(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended));
    OK(syscall(SYS_stat, "file", &plain));
    ck_assert_int_eq(extended.stx_mask & STATX_BASIC_STATS, STATX_BASIC_STATS);
    ck_assert(extended.stx_ino == plain.st_ino && extended.stx_mode == plain.st_mode);
    ck_assert(extended.stx_size == 4 && extended.stx_blocks == 8);
    ck_assert_int_eq(extended.stx_mtime.tv_nsec, plain.st_mtim.tv_nsec);
    FAILS(statx(AT_FDCWD, "file", 0, STATX__RESERVED, &extended), EINVAL);
    FAILS(fstatat(AT_FDCWD, "file", &plain, 1), EINVAL);
    FAILS(fstatat(fd, "", &plain, 0), ENOENT);
    FAILS(syscall(SYS_lstat, "file", 8), EFAULT);
}
END_TEST

TEST(statfs_names_the_file_system)
{
    struct statfs status;
    int ends[2];
    OK(statfs(".", &status));
    ck_assert(status.f_type == TMPFS_MAGIC && status.f_namelen == NAME_MAX);
    ck_assert(status.f_bavail > 0 && status.f_bavail <= status.f_blocks);
    OK(statfs("/proc/self", &status));
    ck_assert_int_eq(status.f_type, PROC_SUPER_MAGIC);
    OK(pipe(ends));
    OK(fstatfs(ends[0], &status));
    ck_assert_int_eq(status.f_type, PIPEFS_MAGIC);
}
END_TEST
