#include "tests/syscalls/support/paths.h"

#include <linux/openat2.h>

TEST(dots_and_repeated_slashes_are_steps)
{
    OK(mkdir("a", 0755));
    file_with("file", "text");
    ck_assert_str_eq(text_at(".//a/./..///file"), "text");
    ck_assert_int_eq(status_at("/../..").st_ino, status_at("/").st_ino);
    FAILS(access("missing/../file", F_OK), ENOENT);
    FAILS(access("file/..", F_OK), ENOTDIR);
    FAILS(access("", F_OK), ENOENT);
}
END_TEST

TEST(dot_dot_leaves_the_target_of_a_link)
{
    OK(mkdir("a", 0755));
    OK(mkdir("a/b", 0755));
    OK(symlink("a/b", "link"));
    ck_assert_int_eq(status_at("link/..").st_ino, status_at("a").st_ino);
}
END_TEST

TEST(a_trailing_slash_demands_a_folder_and_follows_links)
{
    file_with("file", "");
    OK(mkdir("folder/", 0755));
    OK(symlink("folder", "to_folder"));
    OK(symlink("file/", "to_file"));
    ck_assert(S_ISDIR(status_at("to_folder/").st_mode));
    FAILS(access("file/", F_OK), ENOTDIR);
    FAILS(access("to_file", F_OK), ENOTDIR);
    FAILS(open("new/", O_CREAT | O_WRONLY, 0644), EISDIR);
    FAILS(open("file/", O_CREAT | O_WRONLY, 0644), EISDIR);
    FAILS(unlink("file/"), ENOTDIR);
    FAILS(rmdir("to_folder/"), ENOTDIR);
    FAILS(symlink("file", "new/"), ENOENT);
}
END_TEST

TEST(forty_links_are_followed_and_no_more)
{
    OK(mkdir("0", 0755));
    for (int i = 1; i <= 41; i++) {
        char name[16], target[16];
        OK(snprintf(name, sizeof name, "%d", i));
        OK(snprintf(target, sizeof target, "%d/.", i - 1));
        OK(symlink(target, name));
    }
    OK(access("40", F_OK));
    FAILS(access("41", F_OK), ELOOP);
    OK(symlink("self", "self"));
    FAILS(open("self", O_CREAT | O_WRONLY, 0644), ELOOP);
}
END_TEST

TEST(names_and_paths_have_a_greatest_length)
{
    char path[PATH_MAX + 1] = {0};
    memset(path, 'n', NAME_MAX);
    OK(mkdir(path, 0755));
    path[NAME_MAX] = 'n';
    FAILS(mkdir(path, 0755), ENAMETOOLONG);
    FAILS(access(path, F_OK), ENAMETOOLONG);
    memset(path, '/', PATH_MAX - 1);
    OK(access(path, F_OK));
    path[PATH_MAX - 1] = '/';
    FAILS(access(path, F_OK), ENAMETOOLONG);
    FAILS(syscall(SYS_access, 8, F_OK), EFAULT);
}
END_TEST

TEST(each_folder_on_the_way_must_be_searchable)
{
    OK(mkdir("a", 0755));
    file_with("a/file", "text");
    OK(chmod("a", 0600));
    FAILS(access("a/file", F_OK), EACCES);
    FAILS(access("a/missing", F_OK), EACCES);
    FAILS(access("a/.", F_OK), EACCES);
    FAILS(chdir("a"), EACCES);
    OK(access("a/", F_OK));
    OK(chmod("a", 0300));
    ck_assert_str_eq(text_at("a/file"), "text");
    FAILS(open("a", O_RDONLY), EACCES);
    OK(chmod("a", 0700));
}
END_TEST

TEST(a_relative_path_starts_at_its_descriptor)
{
    OK(mkdir("a", 0755));
    int file = file_with("a/file", ""), folder = OK(open("a", O_PATH)), ends[2];
    OK(pipe(ends));
    OK(rename("a", "b"));
    OK(faccessat(folder, "file", F_OK, 0));
    FAILS(openat(file, "x", O_RDONLY), ENOTDIR);
    FAILS(openat(ends[0], "x", O_RDONLY), ENOTDIR);
    FAILS(openat(NO_DESCRIPTOR, "x", O_RDONLY), EBADF);
    OK(openat(NO_DESCRIPTOR, "/", O_RDONLY));
}
END_TEST

static long open_resolving(int folder, const char *path, uint64_t resolve)
{
    return syscall(SYS_openat2, folder, path, &(struct open_how){.resolve = resolve},
                   sizeof(struct open_how));
}

TEST(openat2_confines_the_walk)
{
    OK(mkdir("jail", 0755));
    int file = file_with("jail/file", ""), jail = OK(open("jail", O_PATH));
    OK(symlink("/file", "jail/absolute"));
    OK(symlink("file", "jail/relative"));
    OK(open_resolving(jail, "relative", RESOLVE_BENEATH));
    FAILS(open_resolving(jail, "absolute", RESOLVE_BENEATH), EXDEV);
    FAILS(open_resolving(jail, "../jail/file", RESOLVE_BENEATH), EXDEV);
    FAILS(open_resolving(jail, "/", RESOLVE_BENEATH), EXDEV);
    OK(open_resolving(jail, "/../absolute", RESOLVE_IN_ROOT));
    FAILS(open_resolving(jail, "relative", RESOLVE_NO_SYMLINKS), ELOOP);
    FAILS(open_resolving(jail, descriptor_link(file), RESOLVE_NO_MAGICLINKS), ELOOP);
    FAILS(open_resolving(OK(open("/", O_PATH)), "proc", RESOLVE_NO_XDEV), EXDEV);
}
END_TEST

TEST(openat2_checks_its_structure)
{
    struct {
        struct open_how how;
        uint64_t future;
    } longer = {0};
    OK(syscall(SYS_openat2, AT_FDCWD, ".", &longer, sizeof longer));
    FAILS(syscall(SYS_openat2, AT_FDCWD, ".", &longer, 8), EINVAL);
    longer.future = 1;
    FAILS(syscall(SYS_openat2, AT_FDCWD, ".", &longer, sizeof longer), E2BIG);
    longer.how.mode = 0644;
    FAILS(syscall(SYS_openat2, AT_FDCWD, ".", &longer, sizeof longer.how), EINVAL);
    FAILS(open_resolving(AT_FDCWD, ".", RESOLVE_BENEATH | RESOLVE_IN_ROOT), EINVAL);
    FAILS(open_resolving(AT_FDCWD, ".", 1 << 30), EINVAL);
}
END_TEST

TEST(descriptor_links_lead_to_the_open_file)
{
    int file = file_with("file", "text"), ends[2];
    OK(unlink("file"));
    ck_assert_ptr_nonnull(strstr(target_of(descriptor_link(file)), "/file (deleted)"));
    ck_assert_str_eq(text_at(descriptor_link(file)), "text");

    OK(pipe(ends));
    ck_assert_int_eq(status_at(descriptor_link(ends[0])).st_mode, S_IFLNK | 0500);
    ck_assert_int_eq(
        write(OK(open(descriptor_link(ends[1]), O_WRONLY | O_CREAT | O_TRUNC, 0644)), "piped", 5), 5);
    ck_assert_str_eq(text_at(descriptor_link(ends[0])), "piped");
}
END_TEST
