#include "fs/whole.h"
#include "tests/unit/support/files.h"

#include <string.h>

static struct test_tree tree;
static int turns_until_move;

static struct file *replacement(const char *path, const char *text)
{
    struct file *file;
    ck_assert_int_eq(fs_open_replacement(AT(&tree, path), 0644, &file), 0);
    ck_assert_int_eq(test_tree_write(&tree, file, text, strlen(text), 0), (long)strlen(text));
    return file;
}

static void put(const char *path, const char *text)
{
    AUTO_FILE file = replacement(path, text);
    ck_assert_int_eq(fs_replace(AT(&tree, path), file), 0);
}

TEST(a_replacement_shows_only_once_it_is_whole)
{
    test_tree_start(&tree, NULL);
    put("/tmp/file", "old");
    ck_assert_int_eq(fs_symlink(AT(&tree, "/tmp/link"), "file"), 0);
    struct file *file = replacement("/tmp/link", "newer");
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/file"), "old");
    ck_assert_str_eq(test_tree_names(&tree, "/tmp"), "file link ");

    tree.ledger.limit = tree.ledger.charged;
    ck_assert_int_eq(fs_replace(AT(&tree, "/tmp/link"), file), -ENOSPC);
    tree.ledger.limit = UINT64_MAX;
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/file"), "old");

    ck_assert_int_eq(fs_replace(AT(&tree, "/tmp/link"), file), 0);
    file_put(file);
    struct stat stat;
    ck_assert_int_eq(test_tree_stat(&tree, "/tmp/file", &stat), 0);
    ck_assert_int_eq(stat.st_nlink, 1);
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/file"), "newer");
    test_tree_finish(&tree);
}

TEST(a_tree_of_any_depth_is_removed_with_no_memory_to_spare)
{
    test_tree_start(&tree, NULL);
    ck_assert_int_eq(fs_chdir(AT(&tree, "/tmp")), 0);
    for (int level = 0; level < 20000; level++)
        ck_assert(!fs_mkdir(AT(&tree, "d"), 0755) && !fs_chdir(AT(&tree, "d")));
    ck_assert_int_eq(fs_chdir(AT(&tree, "/")), 0);
    tree.ledger.limit = 0;
    ck_assert_int_eq(fs_remove_tree(AT(&tree, "/tmp/d")), 0);
    ck_assert_int_eq(fs_remove_tree(AT(&tree, "/tmp/d")), -ENOENT);
    test_tree_finish(&tree);
}

static int move_while_yielding(struct caller *caller)
{
    if (--turns_until_move == 0)
        ck_assert_int_eq(fs_rename(AT(&tree, "/tmp/top/inner"), AT(&tree, "/tmp/saved"), 0), 0);
    return 0;
}

TEST(a_removal_does_not_follow_a_folder_that_is_moved_out)
{
    test_tree_start(&tree, NULL);
    ck_assert(!fs_mkdir(AT(&tree, "/tmp/top"), 0755) && !fs_mkdir(AT(&tree, "/tmp/top/inner"), 0755));
    put("/tmp/top/inner/file", "kept");
    struct caller_ops ops = *tree.user.caller.ops;
    ops.yield = move_while_yielding;
    tree.user.caller.ops = &ops;
    turns_until_move = 2;
    ck_assert_int_eq(fs_remove_tree(AT(&tree, "/tmp/top")), 0);
    ck_assert_str_eq(test_tree_names(&tree, "/tmp"), "saved ");
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/saved/file"), "kept");
    test_tree_finish(&tree);
}
