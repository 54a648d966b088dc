/* What the in-memory tree holds, and what it charges for it. */
#include "tests/unit/support/files.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static struct test_tree tree;
static char data[4 * MIB];

static struct file *start_with_file(uint64_t room)
{
    test_tree_start(&tree, NULL);
    struct file *file = test_tree_open(&tree, "/tmp/file", O_CREAT | O_RDWR);
    tree.ledger.limit = tree.ledger.charged + room;
    return file;
}

static void check_filling_up(struct file *file)
{
    long written = test_tree_write(&tree, file, data, sizeof data, 0);
    ck_assert(written > (long)MIB * 9 / 10 && written <= (long)MIB);
    ck_assert_int_eq(test_tree_write(&tree, file, data, 1, written), -ENOSPC);
    ck_assert_int_eq(test_tree_write(&tree, file, data, (size_t)written, 0), written);
    ck_assert_int_eq(fs_allocate(file, &tree.user.caller, 0, 0, 2 * MIB), -ENOSPC);
    ck_assert_int_eq(fs_truncate_file(file, &tree.user.caller, 0), 0);
    ck_assert_uint_gt(ledger_room(&tree.ledger), MIB * 9 / 10);
}

TEST(a_full_ledger_shortens_a_write_and_then_gives_enospc)
{
    struct file *file = start_with_file(MIB);
    check_filling_up(file);
    struct backing backing;
    ck_assert_int_eq(file->ops->map(file, true, true, &backing), 0);
    check_filling_up(file);
    file->ops->unmap(file, &backing);
    file_put(file);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_file_that_fills_most_of_memory_can_be_mapped)
{
    struct file *file = start_with_file(sizeof data + MIB / 2);
    memset(data, 'x', sizeof data);
    ck_assert_int_eq(test_tree_write(&tree, file, data, sizeof data, 0), sizeof data);
    struct backing backing;
    ck_assert_int_eq(file->ops->map(file, true, false, &backing), 0);
    ck_assert(!memcmp(OK(mmap(NULL, sizeof data, PROT_READ, MAP_SHARED, backing.fd, 0)), data, sizeof data));
    file->ops->unmap(file, &backing);
    file_put(file);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_mapping_that_fails_loses_no_data)
{
    struct file *file = start_with_file(2 * MIB);
    memset(data, 'x', MIB);
    ck_assert_int_eq(test_tree_write(&tree, file, data, MIB, 0), MIB);
    tree.ledger.limit = tree.ledger.charged + 16 * KIB;
    struct backing backing;
    ck_assert_int_eq(file->ops->map(file, true, false, &backing), -ENOMEM);
    struct io io = io_local(NULL, data + MIB, MIB);
    ck_assert_int_eq(file_read(file, &io, NULL), MIB);
    ck_assert(!memcmp(data, data + MIB, MIB));
    file_put(file);
    test_tree_finish(&tree);
}
END_TEST

TEST(pages_touched_through_a_mapping_are_charged)
{
    struct file *file;
    struct backing backing;
    test_tree_start(&tree, NULL);
    ck_assert_int_eq(fs_create_unnamed(tree.fs, &tree.user.caller, "shared", GIB, &file), 0);
    ck_assert_int_eq(file->ops->map(file, true, true, &backing), 0);
    uint64_t before = tree.ledger.charged;
    memset(OK(mmap(NULL, 2 * MIB, PROT_WRITE, MAP_SHARED, backing.fd, 0)), 1, 2 * MIB);
    fs_resample(tree.fs);
    /* The host's index of the pages comes on top. */
    ck_assert_uint_gt(tree.ledger.charged - before, 2 * MIB);
    ck_assert_uint_lt(tree.ledger.charged - before, 2 * MIB + MIB / 2);
    file->ops->unmap(file, &backing);
    file_put(file);
    test_tree_finish(&tree);
}
END_TEST

TEST(files_that_were_once_mapped_give_their_descriptors_back)
{
    enum { COUNT = 600 };
    char path[32];
    test_tree_start(&tree, NULL);
    for (int i = 0; i < COUNT; i++) {
        int length = OK(snprintf(path, sizeof path, "/tmp/%d", i));
        AUTO_FILE file = test_tree_open(&tree, path, O_CREAT | O_RDWR);
        struct backing backing;
        ck_assert_int_eq(fs_truncate_file(file, &tree.user.caller, MIB), 0);
        ck_assert_int_eq(file->ops->map(file, true, true, &backing), 0);
        ck_assert_int_lt(backing.fd, COUNT / 3);
        ck_assert_int_eq(pwrite(backing.fd, path, (size_t)length, 0), length);
        file->ops->unmap(file, &backing);
    }
    struct stat stat;
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/5"), "/tmp/5");
    ck_assert_int_eq(test_tree_stat(&tree, "/tmp/5", &stat), 0);
    ck_assert(stat.st_size == MIB && stat.st_blocks == 8);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_folder_takes_a_hundred_thousand_files)
{
    enum { COUNT = 100000 };
    char path[32];
    int failures = 0;
    test_tree_start(&tree, NULL);
    uint64_t before = tree.ledger.charged;
    for (int i = 0; i < 2 * COUNT; i++) {
        failures += snprintf(path, sizeof path, "/tmp/%d", i % COUNT) < 0;
        failures += (i < COUNT ? fs_mknod(AT(&tree, path), 0644) : fs_unlink(AT(&tree, path))) != 0;
    }
    ck_assert_int_eq(failures, 0);
    ck_assert_uint_eq(tree.ledger.charged, before);
    test_tree_finish(&tree);
}
END_TEST

TEST(very_deep_folders_are_freed_without_recursion)
{
    int failures = 0;
    test_tree_start(&tree, NULL);
    ck_assert_int_eq(fs_chdir(AT(&tree, "/tmp")), 0);
    for (int i = 0; i < 200000; i++)
        failures += fs_mkdir(AT(&tree, "a"), 0755) || fs_chdir(AT(&tree, "a"));
    ck_assert_int_eq(failures, 0);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_socket_node_is_found_by_its_number)
{
    uint64_t made, found;
    test_tree_start(&tree, NULL);
    ck_assert_int_eq(fs_create_socket_node(AT(&tree, "/tmp/socket"), &made), 0);
    ck_assert_int_eq(fs_create_socket_node(AT(&tree, "/tmp/socket"), &found), -EADDRINUSE);
    ck_assert_int_eq(fs_find_socket_node(AT(&tree, "/tmp"), &found), -ECONNREFUSED);
    ck_assert_int_eq(fs_find_socket_node(AT(&tree, "/tmp/socket"), &found), 0);
    ck_assert_uint_eq(found, made);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_program_is_not_written_while_it_runs)
{
    struct file *writer, *runner;
    test_tree_start(&tree, NULL);
    ck_assert_int_eq(fs_open(AT(&tree, "/tmp/program"), O_CREAT | O_WRONLY, 0755, &writer), 0);
    ck_assert_int_eq(fs_open_executable(AT(&tree, "/tmp/program"), 0, &runner), -ETXTBSY);
    file_put(writer);
    ck_assert_int_eq(fs_open_executable(AT(&tree, "/tmp/program"), 0, &runner), 0);
    ck_assert_int_eq(fs_open(AT(&tree, "/tmp/program"), O_RDWR, 0, &writer), -ETXTBSY);
    ck_assert_int_eq(fs_open(AT(&tree, "/tmp/program"), O_RDONLY | O_TRUNC, 0, &writer), -ETXTBSY);
    file_put(runner);
    file_put(test_tree_open(&tree, "/tmp/program", O_WRONLY));
    test_tree_finish(&tree);
}
END_TEST
