/* Host files and folders, through a snapshot. */
#include "fs/record.h"
#include "tests/unit/support/saved_tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LIBRARIES = 130 };

static struct saved_tree saved;
static struct test_tree *const tree = &saved.tree;

static struct view *library_view(void)
{
    struct view *view = view_create();
    ck_assert_int_eq(view_expose(view, "lib/site", "/lib/site", VIEW_WRITABLE | VIEW_OPTIONAL), 0);
    ck_assert_int_eq(view_expose(view, "lib", "/lib", VIEW_OPTIONAL), 0);
    return view;
}

static const char *library(int number)
{
    static char path[64];
    OK(snprintf(path, sizeof path, "/lib/all/library-%d", number));
    return path;
}

static void start(void)
{
    host_file_with("lib/os.py", "os", 0644);
    host_file_with("lib/site/package/kept.py", "kept", 0644);
    host_file_with("lib/site/package/removed.py", "removed", 0644);
    for (int i = 0; i < LIBRARIES; i++)
        host_file_with(library(i) + 1, library(i), 0644);
    test_tree_start(tree, library_view());
}

static void write_text(const char *path, const char *text)
{
    AUTO_FILE file = test_tree_open(tree, path, O_WRONLY | O_CREAT);
    ck_assert_int_eq(test_tree_write(tree, file, text, strlen(text), 0), strlen(text));
}

TEST(what_was_only_looked_at_is_left_out_and_fetched_again)
{
    start();
    for (int i = 0; i < LIBRARIES; i++)
        ck_assert_str_eq(test_tree_text(tree, library(i)), library(i));
    ck_assert_int_eq(fs_unlink(AT(tree, "/lib/site/package/removed.py")), 0);
    host_file_with("lib/site/package/added.py", "added", 0644);
    for (int round = 0; round < 2; round++) {
        saved_tree_cycle(&saved, library_view());
        ck_assert_int_lt(lseek(saved.restorer.fd, 0, SEEK_END), PAGE_BYTES + 2 * KIB);
        ck_assert_int_eq(test_tree_stat(tree, "/lib/site/package/removed.py", NULL), -ENOENT);
        ck_assert_str_eq(test_tree_names(tree, "/lib/site/package"), "added.py kept.py ");
    }
    saved_tree_finish(&saved);
}
END_TEST

TEST(the_guests_files_come_back_when_the_hosts_have_gone)
{
    start();
    write_text("/lib/site/package/kept.py", "K");
    write_text("/lib/site/package/new.py", "new");
    saved.held[0] = test_tree_open(tree, "/lib/os.py", O_RDONLY);
    int fd = saved_tree_sleep(&saved);
    OK(rename("lib", "elsewhere"));
    ck_assert_int_eq(saved_tree_wake(&saved, fd, library_view(), PART_FILES), 0);
    ck_assert_str_eq(test_tree_names(tree, "/lib"), "site ");
    ck_assert_str_eq(test_tree_names(tree, "/lib/site/package"), "kept.py new.py ");
    ck_assert_str_eq(test_tree_text(tree, "/lib/site/package/kept.py"), "Kept");
    ck_assert_str_eq(test_tree_text(tree, "/lib/site/package/new.py"), "new");
    saved_tree_finish(&saved);
}
END_TEST

static struct backing backings[LIBRARIES];

static void map_all(struct saved_tree *unused)
{
    for (int i = 0; i < LIBRARIES; i++)
        ck_assert_int_eq(saved.held[i]->ops->map(saved.held[i], false, false, &backings[i]), 0);
}

TEST(mapped_files_are_opened_in_a_few_trips)
{
    start();
    for (int i = 0; i < LIBRARIES; i++)
        saved.held[i] = test_tree_open(tree, library(i), O_RDONLY);
    map_all(&saved);
    saved.while_restoring = map_all;
    saved_tree_cycle(&saved, library_view());
    saved.while_restoring = NULL;
    ck_assert_int_le(tree->trips, 7);
    for (int i = 0; i < LIBRARIES; i++) {
        char text[64] = "";
        OK(pread(backings[i].fd, text, sizeof text - 1, 0));
        ck_assert_str_eq(text, library(i));
        saved.held[i]->ops->unmap(saved.held[i], &backings[i]);
    }
    saved_tree_finish(&saved);
}
END_TEST

/* A failed restore is abandoned with its process. */
static void expect_refusal(int fd, const char *cause)
{
    int child = OK(fork()), status = -1;
    if (!child) {
        int failure = saved_tree_wake(&saved, fd, library_view(), PART_PROCESSES);
        const char *problem = saved.restorer.problem;
        _exit(strstr(problem, library(40)) && strstr(problem, cause) ? failure : 0);
    }
    OK(waitpid(child, &status, 0));
    ck_assert_int_eq(status, W_EXITCODE(RESTORE_HOST_CHANGED, 0));
}

TEST(a_file_in_use_must_keep_its_size_and_time_but_not_its_inode)
{
    start();
    for (int i = 0; i < LIBRARIES; i++)
        saved.held[i] = test_tree_open(tree, library(i), O_RDONLY);
    int fd = saved_tree_sleep(&saved);
    const char *path = library(40) + 1;
    struct stat old;
    OK(stat(path, &old));
    const struct timespec times[] = {old.st_atim, old.st_mtim};

    OK(rename(path, "old"));
    expect_refusal(fd, "No such file");
    host_file_with(path, "short", 0644);
    OK(utimensat(AT_FDCWD, path, times, 0));
    expect_refusal(fd, "has changed");
    host_file_with(path, library(40), 0644);
    OK(utimensat(AT_FDCWD, path, (struct timespec[]){{1, 2}, {3, 4}}, 0));
    expect_refusal(fd, "has changed");
    OK(utimensat(AT_FDCWD, path, times, 0));
    ck_assert_int_eq(saved_tree_wake(&saved, fd, library_view(), PART_PROCESSES), 0);
    saved_tree_finish(&saved);
}
END_TEST

struct reader {
    int seen[LIBRARIES], room;
};

static bool take_name(void *state, const char *name, size_t length, uint64_t inode, unsigned type,
                      int64_t next)
{
    struct reader *reader = state;
    if (reader->room-- && name[0] != '.')
        reader->seen[strtol(strchr(name, '-') + 1, NULL, 10)]++;
    return reader->room >= 0;
}

TEST(a_listing_goes_on_where_it_was)
{
    start();
    /* A name that was fetched by itself has another place than a fresh listing would give it. */
    test_tree_text(tree, library(77));
    saved.held[0] = test_tree_open(tree, "/lib/all", O_RDONLY);
    struct reader reader = {.room = -1};
    while (reader.room < 0) {
        reader.room = 20;
        ck_assert_int_eq(saved.held[0]->ops->list(saved.held[0], &tree->user.caller, take_name, &reader), 0);
        saved_tree_cycle(&saved, library_view());
    }
    for (int i = 0; i < LIBRARIES; i++)
        ck_assert_int_eq(reader.seen[i], 1);
    saved_tree_finish(&saved);
}
END_TEST

TEST(only_changes_over_the_host_are_counted)
{
    start();
    write_text("/tmp/file", test_tree_text(tree, "/lib/site/package/kept.py"));
    ck_assert_uint_eq(fs_host_changes(tree->fs), 0);
    ck_assert_int_eq(fs_mkdir(AT(tree, "/lib/site/new"), 0755), 0);
    uint64_t count = fs_host_changes(tree->fs);
    ck_assert_uint_gt(count, 0);
    saved_tree_cycle(&saved, library_view());
    ck_assert_uint_eq(fs_host_changes(tree->fs), count);
    write_text("/lib/site/new/module.py", "new");
    ck_assert_uint_gt(fs_host_changes(tree->fs), count);
    saved_tree_finish(&saved);
}
END_TEST
