#include "tests/syscalls/support/paths.h"

static int rename_with(const char *from, const char *to, unsigned flags)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}

TEST(rename_over_an_open_file_keeps_its_data)
{
    int old = file_with("a", "old");
    file_with("b", "new");
    OK(rename("b", "a"));
    ck_assert_str_eq(text_at("a"), "new");
    ck_assert_str_eq(text_at(descriptor_link(old)), "old");
    ck_assert_int_eq(status_of(old).st_nlink, 0);
    FAILS(access("b", F_OK), ENOENT);
}
END_TEST

TEST(a_moved_folder_takes_its_contents_and_its_users_along)
{
    char path[PATH_MAX];
    OK(mkdir("a", 0755));
    OK(mkdir("b", 0755));
    OK(mkdir("a/inner", 0755));
    int top = OK(open(".", O_PATH));
    OK(chdir("a/inner"));
    OK(renameat(top, "a/inner", top, "b/moved"));
    ck_assert_ptr_nonnull(strstr(getcwd(path, sizeof path), "/b/moved"));
    ck_assert_int_eq(status_at("..").st_nlink, 3);
    ck_assert_int_eq(status_at("../../a").st_nlink, 2);
}
END_TEST

TEST(the_kinds_must_match)
{
    file_with("file", "");
    OK(mkdir("empty", 0755));
    OK(mkdir("full", 0755));
    OK(mkdir("full/inner", 0755));
    FAILS(rename("file", "empty"), EISDIR);
    FAILS(rename("empty", "file"), ENOTDIR);
    FAILS(rename("empty", "full"), ENOTEMPTY);
    FAILS(rename("file", "new/"), ENOTDIR);
    FAILS(rename("file/", "new"), ENOTDIR);
    FAILS(rename("missing", "new"), ENOENT);
    FAILS(rename(".", "new"), EBUSY);
    FAILS(rename("file", "/proc/file"), EXDEV);
    OK(rename("full/", "empty/"));
    OK(access("empty/inner", F_OK));
    ck_assert_int_eq(status_at(".").st_nlink, 3);
}
END_TEST

TEST(a_folder_cannot_go_inside_itself)
{
    OK(mkdir("a", 0755));
    OK(mkdir("a/b", 0755));
    FAILS(rename("a", "a/b/c"), EINVAL);
    FAILS(rename("a", "a/b"), EINVAL);
    FAILS(rename("a/b", "a"), ENOTEMPTY);
    FAILS(rename_with("a/b", "a", RENAME_EXCHANGE), EINVAL);
}
END_TEST

TEST(two_names_of_one_file_both_stay)
{
    file_with("a", "");
    OK(link("a", "b"));
    OK(rename("a", "b"));
    OK(rename("a", "a"));
    ck_assert_int_eq(status_at("a").st_nlink, 2);
}
END_TEST

TEST(flags_forbid_replacing_or_ask_for_an_exchange)
{
    OK(mkdir("a", 0755));
    OK(mkdir("a/folder", 0755));
    file_with("file", "text");
    FAILS(rename_with("file", "a", RENAME_NOREPLACE), EEXIST);
    FAILS(rename_with("file", "missing", RENAME_EXCHANGE), ENOENT);
    FAILS(rename_with("file", "a", RENAME_EXCHANGE | RENAME_NOREPLACE), EINVAL);
    FAILS(rename_with("file", "new", 1 << 10), EINVAL);
    OK(rename_with("file", "a/folder", RENAME_EXCHANGE));
    ck_assert_str_eq(text_at("a/folder"), "text");
    ck_assert(S_ISDIR(status_at("file").st_mode));
    ck_assert_int_eq(status_at("a").st_nlink, 2);
    ck_assert_int_eq(status_at(".").st_nlink, 4);
}
END_TEST

TEST(a_folder_needs_to_be_writable_to_change_parents)
{
    OK(mkdir("a", 0555));
    OK(mkdir("b", 0755));
    FAILS(rename("a", "b/a"), EACCES);
    OK(rename("a", "c"));
}
END_TEST
