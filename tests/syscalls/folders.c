#include "tests/syscalls/support/paths.h"

#include <dirent.h>

static void make_numbered(int count)
{
    for (int i = 0; i < count; i++) {
        char name[16];
        if (snprintf(name, sizeof name, "%d", i) < 0 || mknod(name, 0644, 0))
            ck_abort_msg("cannot make file %d", i);
    }
}

TEST(a_listing_gives_types_and_inode_numbers)
{
    file_with("file", "");
    OK(mkdir("folder", 0755));
    OK(symlink("file", "link"));
    OK(mkfifo("fifo", 0644));
    DIR *folder = opendir(".");
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder)); count++) {
        ck_assert_int_eq(entry->d_ino, status_at(entry->d_name).st_ino);
        ck_assert_int_eq(entry->d_type, IFTODT(status_at(entry->d_name).st_mode));
    }
    ck_assert_int_eq(count, 6);
    OK(closedir(folder));
}
END_TEST

TEST(removing_while_listing_skips_and_repeats_nothing)
{
    enum { COUNT = 5000 };
    make_numbered(COUNT);
    DIR *folder = opendir(".");
    int removed = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        removed += entry->d_type == DT_REG && unlink(entry->d_name) == 0;
    ck_assert_int_eq(removed, COUNT);
    ck_assert_int_eq(status_at(".").st_size, 40);
    OK(closedir(folder));
}
END_TEST

TEST(a_position_can_be_returned_to)
{
    char name[NAME_MAX + 1];
    make_numbered(10);
    DIR *folder = opendir(".");
    for (int i = 0; i < 5; i++)
        ck_assert_ptr_nonnull(readdir(folder));
    long position = telldir(folder);
    memcpy(name, readdir(folder)->d_name, 2);
    rewinddir(folder);
    ck_assert_str_eq(readdir(folder)->d_name, ".");
    seekdir(folder, position);
    ck_assert_str_eq(readdir(folder)->d_name, name);
    OK(closedir(folder));
}
END_TEST

TEST(getdents_checks_its_arguments)
{
    char records[256];
    OK(mkdir("a", 0755));
    int fd = OK(open("a", O_RDONLY));
    FAILS(syscall(SYS_getdents64, fd, records, 8), EINVAL);
    FAILS(syscall(SYS_getdents64, fd, 8, sizeof records), EFAULT);
    FAILS(syscall(SYS_getdents64, file_with("file", ""), records, sizeof records), ENOTDIR);
    FAILS(syscall(SYS_getdents64, NO_DESCRIPTOR, records, sizeof records), EBADF);
    ck_assert_int_eq(syscall(SYS_getdents, fd, records, sizeof records), 48);
    ck_assert_str_eq(records + 18, ".");
    ck_assert_int_eq(records[23], DT_DIR);
    ck_assert_int_eq(syscall(SYS_getdents64, fd, records, sizeof records), 0);
    OK(rmdir("a"));
    FAILS(syscall(SYS_getdents64, fd, records, sizeof records), ENOENT);
}
END_TEST

TEST(the_working_folder_has_a_path_until_it_is_removed)
{
    char outer[PATH_MAX], inner[PATH_MAX];
    long size = OK(syscall(SYS_getcwd, outer, sizeof outer));
    ck_assert_int_eq(size, strlen(outer) + 1);
    FAILS(syscall(SYS_getcwd, inner, size - 1), ERANGE);
    FAILS(syscall(SYS_getcwd, 8, size), EFAULT);

    OK(mkdir("a", 0755));
    OK(symlink("a", "link"));
    FAILS(fchdir(file_with("file", "")), ENOTDIR);
    OK(fchdir(OK(open("link", O_PATH))));
    OK(syscall(SYS_getcwd, inner, sizeof inner));
    ck_assert_str_eq(inner + size - 1, "/a");
    OK(rmdir("../a"));
    FAILS(syscall(SYS_getcwd, inner, sizeof inner), ENOENT);
    OK(chdir(".."));
}
END_TEST

TEST(folders_nest_deeper_than_a_path_can_name)
{
    enum { DEPTH = PATH_MAX / NAME_MAX + 1 };
    char name[NAME_MAX + 1] = {0}, path[2 * PATH_MAX];
    memset(name, 'n', NAME_MAX);
    for (int i = 0; i < DEPTH; i++) {
        OK(mkdir(name, 0755));
        OK(chdir(name));
    }
    FAILS(syscall(SYS_getcwd, path, sizeof path), ENAMETOOLONG);
    for (int i = 0; i < DEPTH; i++) {
        OK(chdir(".."));
        OK(rmdir(name));
    }
}
END_TEST
