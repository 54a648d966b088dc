/* The tree over a real broker's view. */
#include "base/config.h"
#include "sentry/rootfs.h"
#include "tests/unit/support/files.h"

#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

static struct test_tree tree;

/* /lib is the host's "lib", and its "site" is the guest's to write. */
static struct view *library_view(void)
{
    host_file_with("lib/os.py", "os", 0600);
    host_file_with("lib/site/package/module.py", "module", 0444);
    struct view *view = view_create();
    ck_assert_int_eq(view_expose(view, "lib/site", "/lib/site", VIEW_WRITABLE), 0);
    ck_assert_int_eq(view_expose(view, "lib", "/lib", 0), 0);
    return view;
}

static const char *numbered(const char *folder, int number)
{
    static char path[64];
    OK(snprintf(path, sizeof path, "%s/file-with-a-long-name-%d", folder, number));
    return path;
}

static void start_with_many(int count)
{
    struct view *view = library_view();
    for (int i = 0; i < count; i++)
        host_file_with(numbered("lib", i), "text", 0644);
    test_tree_start(&tree, view);
}

TEST(host_files_keep_their_contents_and_times_and_are_read_only)
{
    struct view *view = library_view();
    OK(utimensat(AT_FDCWD, "lib/os.py", (struct timespec[]){{1, 2}, {3, 4}}, 0));
    test_tree_start(&tree, view);
    struct stat stat;
    struct file *file;
    ck_assert_str_eq(test_tree_text(&tree, "/lib/os.py"), "os");
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/os.py", &stat), 0);
    ck_assert(stat.st_uid == 0 && stat.st_size == 2 && stat.st_mtime == 3 && stat.st_mtim.tv_nsec == 4);
    ck_assert_int_eq(fs_open(AT(&tree, "/lib/os.py"), O_WRONLY, 0, &file), -EACCES);
    ck_assert_int_eq(fs_unlink(AT(&tree, "/lib/os.py")), -EACCES);
    ck_assert_int_eq(fs_mkdir(AT(&tree, "/lib/new"), 0755), -EACCES);
    test_tree_finish(&tree);
}
END_TEST

TEST(writes_are_copied_up_and_never_reach_the_host)
{
    test_tree_start(&tree, library_view());
    struct file *reader = test_tree_open(&tree, "/lib/site/package/module.py", O_RDONLY);
    struct backing before;
    ck_assert_int_eq(reader->ops->map(reader, false, true, &before), 0);
    struct file *writer = test_tree_open(&tree, "/lib/site/package/module.py", O_WRONLY);
    ck_assert_int_eq(test_tree_write(&tree, writer, "n", 1, 0), 1);
    ck_assert_str_eq(test_tree_text(&tree, "/lib/site/package/module.py"), "nodule");

    char text[6];
    ck_assert_int_eq(pread(before.fd, text, 6, 0), 6);
    ck_assert_mem_eq(text, "module", 6);
    reader->ops->unmap(reader, &before);
    file_put(reader);
    file_put(writer);
    test_tree_finish(&tree);
}
END_TEST

TEST(a_shared_mapping_of_a_writable_file_sees_later_writes)
{
    test_tree_start(&tree, library_view());
    struct file *file = test_tree_open(&tree, "/lib/site/package/module.py", O_RDWR);
    struct backing backing;
    char text[2];
    ck_assert_int_eq(file->ops->map(file, true, false, &backing), 0);
    ck_assert_int_eq(test_tree_write(&tree, file, "n", 1, 0), 1);
    ck_assert_int_eq(pread(backing.fd, text, 2, 0), 2);
    ck_assert_mem_eq(text, "no", 2);
    file->ops->unmap(file, &backing);
    file_put(file);
    test_tree_finish(&tree);
}
END_TEST

TEST(host_names_can_be_moved_and_stay_removed)
{
    test_tree_start(&tree, library_view());
    ck_assert_int_eq(fs_rmdir(AT(&tree, "/lib/site/package")), -ENOTEMPTY);
    ck_assert_int_eq(fs_rename(AT(&tree, "/lib/site/package"), AT(&tree, "/tmp/moved"), 0), 0);
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/site/package", NULL), -ENOENT);
    ck_assert_str_eq(test_tree_text(&tree, "/tmp/moved/module.py"), "module");
    ck_assert_int_eq(fs_unlink(AT(&tree, "/tmp/moved/module.py")), 0);
    ck_assert_str_eq(test_tree_names(&tree, "/tmp/moved"), "");
    ck_assert_int_eq(fs_mkdir(AT(&tree, "/lib/site/package"), 0755), 0);
    ck_assert_str_eq(test_tree_names(&tree, "/lib/site/package"), "");
    OK(access("lib/site/package/module.py", F_OK));
    test_tree_finish(&tree);
}
END_TEST

TEST(a_listing_merges_the_host_the_view_and_the_guest)
{
    struct view *view = library_view();
    host_file_with("lib/site/marker", "", 0644);
    ck_assert_int_eq(view_hide(view, "/lib/site/marker"), 0);
    ck_assert_int_eq(view_hide(view, "/lib/site/absent/marker"), 0);
    ck_assert_int_eq(view_add_symlink(view, "/lib/site/link", "/lib/os.py", 0), 0);
    ck_assert_int_eq(view_add_file(view, "/lib/site/made", "made", 4, 0644, 0), 0);
    test_tree_start(&tree, view);
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/site/missing", NULL), -ENOENT);
    file_put(test_tree_open(&tree, "/lib/site/new", O_CREAT));
    ck_assert_str_eq(test_tree_names(&tree, "/lib/site"), "link made new package ");
    ck_assert_str_eq(test_tree_text(&tree, "/lib/site/link"), "os");
    ck_assert_str_eq(test_tree_text(&tree, "/lib/site/made"), "made");
    test_tree_finish(&tree);
}
END_TEST

TEST(answers_and_misses_are_asked_for_once)
{
    start_with_many(400);
    ck_assert_int_eq(test_tree_stat(&tree, "/lib", NULL), 0);
    int before = tree.trips;
    for (int i = 0; i < 3; i++) {
        ck_assert_str_eq(test_tree_text(&tree, numbered("/lib", 7)), "text");
        ck_assert_int_eq(test_tree_stat(&tree, "/lib/missing", NULL), -ENOENT);
    }
    ck_assert_int_eq(tree.trips - before, 2);
    test_tree_finish(&tree);
}
END_TEST

static bool count_entry(void *count, const char *name, size_t length, uint64_t inode, unsigned type,
                        int64_t next)
{
    ++*(int *)count;
    return true;
}

TEST(a_large_folder_arrives_whole_and_misses_stop_costing_trips)
{
    start_with_many(3000);
    for (int i = 0; i < 2000; i++)
        ck_assert_int_eq(test_tree_stat(&tree, numbered("/lib", -1 - i), NULL), -ENOENT);
    ck_assert_int_lt(tree.trips, 300);
    int count = 0;
    struct file *folder = test_tree_open(&tree, "/lib", O_RDONLY);
    ck_assert_int_eq(folder->ops->list(folder, &tree.user.caller, count_entry, &count), 0);
    ck_assert_int_eq(count, 3004);
    file_put(folder);
    test_tree_finish(&tree);
}
END_TEST

TEST(open_files_share_a_few_host_descriptors)
{
    enum { COUNT = 300 };
    struct file *files[COUNT];
    start_with_many(COUNT);
    for (int i = 0; i < COUNT; i++)
        files[i] = test_tree_open(&tree, numbered("/lib", i), O_RDONLY);
    int lowest_free = OK(dup(STDERR_FILENO));
    ck_assert_int_lt(lowest_free, COUNT / 3);
    for (int i = 0; i < COUNT; i++) {
        char text[8];
        struct io io = io_local(NULL, text, sizeof text);
        ck_assert_int_eq(file_read(files[i], &io, NULL), 4);
        file_put(files[i]);
    }
    test_tree_finish(&tree);
}
END_TEST

TEST(losing_a_host_file_or_the_broker_is_an_error)
{
    struct file *file;
    test_tree_start(&tree, library_view());
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/os.py", NULL), 0);
    OK(unlink("lib/os.py"));
    ck_assert_int_eq(fs_open(AT(&tree, "/lib/os.py"), O_RDONLY, 0, &file), -ENOENT);
    OK(shutdown(tree.channels[0], SHUT_RDWR));
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/site/package", NULL), -EIO);
    test_tree_finish(&tree);
}
END_TEST

TEST(the_root_layout_surrounds_what_is_exposed)
{
    struct view *view = library_view();
    ck_assert_int_eq(view_expose(view, "lib/os.py", GUEST_HOME "/mounted", 0), 0);
    ck_assert_int_eq(view_expose(view, "lib/os.py", "/etc/hosts", 0), 0);
    ck_assert_int_eq(view_expose(view, "lib", "/tmp/deep/lib", 0), 0);
    test_tree_start(&tree, view);
    ck_assert_int_eq(rootfs_build(&(struct kernel){.fs = tree.fs}, &tree.root.caller), 0);

    ck_assert_str_eq(test_tree_text(&tree, "/etc/hosts"), "os");
    ck_assert_str_eq(test_tree_text(&tree, "/etc/hostname"), GUEST_HOSTNAME "\n");
    ck_assert_str_eq(test_tree_names(&tree, "/tmp/deep"), "lib ");
    ck_assert_int_eq(fs_unlink(AT(&tree, GUEST_HOME "/mounted")), -EBUSY);
    ck_assert_int_eq(fs_rename(AT(&tree, "/tmp/deep"), AT(&tree, "/tmp/other"), 0), -EPERM);

    const char *places[] = {GUEST_HOME "/a", "/tmp/a", "/var/tmp/a", "/dev/shm/a"};
    ck_assert_int_eq(fs_mkdir(AT(&tree, places[0]), 0755), 0);
    for (size_t i = 1; i < COUNT_OF(places); i++)
        ck_assert_int_eq(fs_rename(AT(&tree, places[i - 1]), AT(&tree, places[i]), 0), 0);
    test_tree_finish(&tree);
}
END_TEST

/* Each step either works or fails for want of memory. */
static int use_the_tree(void)
{
    AUTO_FILE file = NULL;
    TRY(fs_open(AT(&tree, "/lib/site/package/module.py"), O_RDWR, 0, &file));
    TRY((int)test_tree_write(&tree, file, "x", 1, PAGE_BYTES));
    struct backing backing;
    TRY(file->ops->map(file, true, true, &backing));
    file->ops->unmap(file, &backing);
    TRY(fs_symlink(AT(&tree, "/tmp/link"), "/lib/site"));
    TRY(fs_mkdir(AT(&tree, "/tmp/link/new"), 0755));
    return fs_rename(AT(&tree, "/tmp/link/package"), AT(&tree, "/tmp/link/new"), 0);
}

TEST(running_out_of_memory_at_any_point_leaks_nothing)
{
    view_destroy(library_view());
    int result = -ENOMEM;
    for (uint64_t room = 0; result; room += 48) {
        ck_assert(result == -ENOMEM || result == -ENOSPC);
        struct view *view = view_create();
        ck_assert_int_eq(view_expose(view, "lib", "/lib", VIEW_WRITABLE), 0);
        test_tree_start(&tree, view);
        tree.ledger.limit = tree.ledger.charged + room;
        result = use_the_tree();
        test_tree_finish(&tree);
    }
}
END_TEST

TEST(the_files_of_a_folder_come_in_batches_once_several_are_wanted)
{
    enum { COUNT = 90 };
    struct view *view = library_view();
    for (int i = 0; i < COUNT; i++)
        host_file_with(numbered("lib/many", i), numbered("lib/many", i), 0644);
    test_tree_start(&tree, view);
    fs_allow_early_files(tree.fs, COUNT);
    for (int i = 0; i < COUNT; i++) {
        const char *text = test_tree_text(&tree, numbered("/lib/many", i));
        ck_assert_str_eq(text, numbered("lib/many", i));
    }
    ck_assert_int_lt(tree.trips, COUNT / 3);
    test_tree_finish(&tree);
}
END_TEST

static int trips_to_read_again(unsigned flags)
{
    enum { COUNT = 90 };
    struct view *view = view_create();
    for (int i = 0; i < COUNT; i++)
        host_file_with(numbered("lib", i), "text", 0644);
    ck_assert_int_eq(view_expose(view, "lib", "/lib", flags), 0);
    test_tree_start(&tree, view);
    fs_allow_early_files(tree.fs, COUNT);
    for (int i = 0; i < COUNT; i++)
        test_tree_text(&tree, numbered("/lib", i));
    int before = tree.trips;
    ck_assert_str_eq(test_tree_text(&tree, numbered("/lib", 0)), "text");
    int trips = tree.trips - before;
    fs_close_idle_files(tree.fs);
    ck_assert_str_eq(test_tree_text(&tree, numbered("/lib", 1)), "text");
    ck_assert_int_gt(tree.trips, before + trips);
    test_tree_finish(&tree);
    return trips;
}

TEST(an_installed_file_stays_open_for_longer_than_a_mounted_one)
{
    ck_assert_int_eq(trips_to_read_again(0), 0);
    ck_assert_int_eq(trips_to_read_again(VIEW_ON_DEMAND), 1);
}
END_TEST

TEST(opening_ahead_undoes_no_change_of_the_guests)
{
    struct view *view = library_view();
    host_file_with("lib/site/package/gone.py", "gone", 0644);
    host_file_with("lib/site/package/other.py", "other", 0644);
    host_file_with("lib/site/package/wanted.py", "wanted", 0644);
    test_tree_start(&tree, view);
    fs_allow_early_files(tree.fs, 100);
    ck_assert_int_eq(fs_unlink(AT(&tree, "/lib/site/package/gone.py")), 0);
    ck_assert_int_eq(
        fs_rename(AT(&tree, "/lib/site/package/other.py"), AT(&tree, "/lib/site/package/module.py"), 0), 0);
    ck_assert_str_eq(test_tree_text(&tree, "/lib/site/package/wanted.py"), "wanted");
    ck_assert_str_eq(test_tree_names(&tree, "/lib/site/package"), "module.py wanted.py ");
    ck_assert_str_eq(test_tree_text(&tree, "/lib/site/package/module.py"), "other");
    test_tree_finish(&tree);
}
END_TEST
