/* What the guest made, through a snapshot. */
#include "tests/unit/support/saved_tree.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct saved_tree saved;
static struct test_tree *const tree = &saved.tree;

static char byte_at(struct file *file, int64_t offset)
{
    char byte = -1;
    struct io io = io_local(&tree->user.caller, &byte, 1);
    ck_assert_int_eq(file_read(file, &io, &offset), 1);
    return byte;
}

static struct file *create(const char *path, const char *text)
{
    struct file *file = test_tree_open(tree, path, O_RDWR | O_CREAT);
    ck_assert_int_eq(test_tree_write(tree, file, text, strlen(text), 0), strlen(text));
    return file;
}

TEST(holes_take_no_room_in_the_snapshot_and_come_back)
{
    test_tree_start(tree, NULL);
    saved.held[0] = create("/tmp/sparse", "a");
    ck_assert_int_eq(test_tree_write(tree, saved.held[0], "z", 1, INT64_MAX - 1), 1);
    for (int round = 0; round < 2; round++) {
        saved_tree_cycle(&saved, NULL);
        struct file *file = saved.held[0];
        ck_assert_int_lt(lseek(saved.restorer.fd, 0, SEEK_END), 4 * PAGE_BYTES);
        ck_assert(byte_at(file, 0) == 'a' && !byte_at(file, GIB) && byte_at(file, INT64_MAX - 1) == 'z');
        ck_assert_int_eq(file_seek(file, 0, SEEK_HOLE), PAGE_BYTES);
        ck_assert_int_eq(file_seek(file, PAGE_BYTES, SEEK_DATA), PAGE_DOWN(INT64_MAX));
    }
    saved_tree_finish(&saved);
}
END_TEST

TEST(data_stays_in_the_snapshot_is_charged_and_need_not_fit_twice)
{
    static char data[8 * MIB];
    memset(data, 'd', sizeof data);
    test_tree_start(tree, NULL);
    saved.held[0] = create("/tmp/large", "");
    ck_assert_int_eq(test_tree_write(tree, saved.held[0], data, sizeof data, 0), sizeof data);
    saved_tree_cycle(&saved, NULL);
    ck_assert(tree->ledger.charged > sizeof data && tree->ledger.own < MIB);

    tree->ledger.limit = sizeof data / 2;
    ck_assert_int_eq(test_tree_write(tree, saved.held[0], "x", 1, 1), -ENOSPC);
    ck_assert_int_eq(byte_at(saved.held[0], 1), 'd');
    tree->ledger.limit = sizeof data + MIB;
    ck_assert_int_eq(test_tree_write(tree, saved.held[0], "x", 1, 1), 1);
    ck_assert(byte_at(saved.held[0], 1) == 'x' && byte_at(saved.held[0], sizeof data - 1) == 'd');
    saved_tree_finish(&saved);
}
END_TEST

TEST(a_very_deep_tree_comes_back)
{
    enum { DEPTH = 50000 };
    test_tree_start(tree, NULL);
    int errors = fs_chdir(AT(tree, "/tmp"));
    for (int i = 0; i < DEPTH; i++)
        errors |= fs_mkdir(AT(tree, "d"), 0700) || fs_chdir(AT(tree, "d"));
    file_put(create("bottom", "text"));
    saved_tree_cycle(&saved, NULL);
    ck_assert_str_eq(test_tree_text(tree, "bottom"), "text");
    for (int i = 0; i <= DEPTH; i++)
        errors |= fs_chdir(AT(tree, ".."));
    ck_assert_int_eq(errors, 0);
    ck_assert_str_eq(test_tree_names(tree, "."), "tmp ");
    saved_tree_finish(&saved);
}
END_TEST

TEST(removed_files_and_folders_last_while_they_are_held)
{
    test_tree_start(tree, NULL);
    ck_assert_int_eq(fs_mkdir(AT(tree, "/tmp/gone"), 0700) || fs_chdir(AT(tree, "/tmp/gone")), 0);
    saved.held[0] = create("file", "f");
    saved.held[1] = test_tree_open(tree, "/tmp", O_RDWR | O_TMPFILE);
    ck_assert_int_eq(test_tree_write(tree, saved.held[1], "t", 1, 0), 1);
    ck_assert_int_eq(fs_unlink(AT(tree, "file")) || fs_rmdir(AT(tree, "/tmp/gone")), 0);
    saved_tree_cycle(&saved, NULL);

    char name[PATH_MAX];
    OK(file_name(saved.held[0], name, sizeof name));
    ck_assert_str_eq(name, "/tmp/gone/file (deleted)");
    ck_assert_int_eq(byte_at(saved.held[0], 0), 'f');
    ck_assert_int_eq(fs_mkdir(AT(tree, "new"), 0700), -ENOENT);
    ck_assert_int_eq(fs_link(saved.held[0]->dentry, AT(tree, "/tmp/back")), -ENOENT);
    ck_assert_int_eq(fs_link(saved.held[1]->dentry, AT(tree, "/tmp/named")), 0);
    ck_assert_str_eq(test_tree_names(tree, "/tmp"), "named ");
    ck_assert_str_eq(test_tree_text(tree, "/tmp/named"), "t");
    saved_tree_finish(&saved);
}
END_TEST

static struct backing backing;

static void map_again(struct saved_tree *unused)
{
    ck_assert_int_eq(saved.held[0]->ops->map(saved.held[0], true, true, &backing), 0);
}

TEST(a_writable_mapping_that_is_older_than_a_seal_comes_back)
{
    test_tree_start(tree, NULL);
    ck_assert_int_eq(fs_create_memfd(tree->fs, &tree->user.caller, "a/b", MFD_ALLOW_SEALING, saved.held), 0);
    ck_assert_int_eq(test_tree_write(tree, saved.held[0], "m", 1, 0), 1);
    ck_assert_int_eq(saved.held[0]->ops->seals(saved.held[0], F_ADD_SEALS, F_SEAL_FUTURE_WRITE), 0);
    saved.while_restoring = map_again;
    saved_tree_cycle(&saved, NULL);
    saved.while_restoring = NULL;

    struct file *file = saved.held[0];
    ck_assert(backing.may_write && byte_at(file, 0) == 'm');
    ck_assert_int_eq(file->ops->seals(file, F_GET_SEALS, 0), F_SEAL_FUTURE_WRITE);
    ck_assert_int_eq(file->ops->map(file, true, true, &(struct backing){0}), -EPERM);
    file->ops->unmap(file, &backing);
    saved_tree_finish(&saved);
}
END_TEST

static void map_privately(struct saved_tree *unused)
{
    ck_assert_int_eq(saved.held[0]->ops->map(saved.held[0], false, false, &backing), 0);
}

TEST(a_saved_private_mapping_comes_from_the_snapshot)
{
    test_tree_start(tree, NULL);
    file_put(create("/tmp/library", "code"));
    saved.held[0] = test_tree_open(tree, "/tmp/library", O_RDONLY);
    saved.while_restoring = map_privately;
    saved_tree_cycle(&saved, NULL);
    saved.while_restoring = NULL;

    char text[5] = "";
    ck_assert(backing.fd == saved.restorer.fd && backing.size == PAGE_BYTES);
    OK(pread(backing.fd, text, 4, (off_t)backing.start));
    ck_assert_str_eq(text, "code");
    saved.held[0]->ops->unmap(saved.held[0], &backing);
    saved_tree_finish(&saved);
}
END_TEST

TEST(writers_and_running_programs_still_exclude_each_other)
{
    test_tree_start(tree, NULL);
    struct file *file = NULL;
    ck_assert_int_eq(fs_open(AT(tree, "/tmp/written"), O_WRONLY | O_CREAT, 0755, &saved.held[0]), 0);
    ck_assert_int_eq(fs_mknod(AT(tree, "/tmp/run"), S_IFREG | 0755), 0);
    ck_assert_int_eq(fs_open_executable(AT(tree, "/tmp/run"), 0, &saved.held[1]), 0);
    saved_tree_cycle(&saved, NULL);
    ck_assert_int_eq(fs_open_executable(AT(tree, "/tmp/written"), 0, &file), -ETXTBSY);
    ck_assert_int_eq(fs_open(AT(tree, "/tmp/run"), O_WRONLY, 0, &file), -ETXTBSY);
    saved_tree_finish(&saved);
}
END_TEST

TEST(an_inode_number_is_never_used_again)
{
    test_tree_start(tree, NULL);
    uint64_t before = 0, after = 0;
    ck_assert_int_eq(fs_create_socket_node(AT(tree, "/tmp/socket"), &before), 0);
    uint64_t last = fs_next_inode_number(tree->fs);
    saved_tree_cycle(&saved, NULL);
    ck_assert_int_eq(fs_find_socket_node(AT(tree, "/tmp/socket"), &after), 0);
    ck_assert_uint_eq(after, before);
    ck_assert_uint_gt(fs_next_inode_number(tree->fs), last);
    saved_tree_finish(&saved);
}
END_TEST
