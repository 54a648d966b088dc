/* What the tree fetches from a real broker before the guest asks. */
#include "host/broker/view/record.h"
#include "tests/unit/support/files.h"

#include <stdio.h>
#include <sys/mman.h>

static struct test_tree tree;

static struct view *packages_view(unsigned flags)
{
    static const char *const files[] = {"top/__init__.py",
                                        "top/child/__init__.py",
                                        "top/child/__pycache__/one.pyc",
                                        "top/child/__pycache__/two.pyc",
                                        "top/child/grandchild/__init__.py",
                                        "top/tests/__init__.py",
                                        "other/__init__.py"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[64];
        OK(snprintf(path, sizeof path, "lib/%s", files[i]));
        host_file_with(path, files[i], 0644);
    }
    struct view *view = view_create();
    ck_assert_int_eq(view_expose(view, "lib", "/lib", flags), 0);
    return view;
}

static void import_top(struct view *view)
{
    test_tree_start(&tree, view);
    fs_allow_early_files(tree.fs, 100);
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/top/__init__.py", NULL), 0);
}

static void rest(void)
{
    for (int steps = 0; fs_has_foresight(tree.fs); steps++) {
        ck_assert_int_lt(steps, 100);
        fs_use_foresight(tree.fs);
    }
}

static bool takes_a_trip(const char *path)
{
    int before = tree.trips;
    ck_assert_int_eq(test_tree_stat(&tree, path, NULL), 0);
    return tree.trips > before;
}

TEST(the_children_of_a_package_that_is_being_imported_need_no_trip)
{
    import_top(packages_view(0));
    rest();
    int before = tree.trips;
    ck_assert_str_eq(test_tree_names(&tree, "/lib/top/child"), "__init__.py __pycache__ grandchild ");
    ck_assert_str_eq(test_tree_text(&tree, "/lib/top/child/__pycache__/one.pyc"),
                     "top/child/__pycache__/one.pyc");
    ck_assert_str_eq(test_tree_text(&tree, "/lib/top/child/__pycache__/two.pyc"),
                     "top/child/__pycache__/two.pyc");
    ck_assert_int_eq(tree.trips, before);
    test_tree_finish(&tree);
}
END_TEST

TEST(tests_siblings_and_grandchildren_wait_until_they_are_wanted)
{
    import_top(packages_view(0));
    rest();
    ck_assert(takes_a_trip("/lib/top/tests/__init__.py"));
    ck_assert(takes_a_trip("/lib/other/__init__.py"));
    ck_assert(takes_a_trip("/lib/top/child/grandchild/__init__.py"));
    test_tree_finish(&tree);
}
END_TEST

TEST(the_folders_that_the_broker_names_are_listed)
{
    struct view *view = packages_view(0);
    ck_assert_int_eq(view_foresee(view, "/lib/missing"), 0);
    ck_assert_int_eq(view_foresee(view, "/lib/other"), 0);
    import_top(view);
    rest();
    ck_assert(!takes_a_trip("/lib/other/__init__.py"));
    test_tree_finish(&tree);
}
END_TEST

TEST(nothing_in_a_mount_is_fetched_ahead)
{
    import_top(packages_view(VIEW_ON_DEMAND));
    rest();
    ck_assert(takes_a_trip("/lib/top/child/__init__.py"));
    test_tree_finish(&tree);
}
END_TEST

TEST(a_template_depends_on_nothing_that_its_guest_did_not_ask_for)
{
    struct view *view = packages_view(0);
    view_record(view, OK(memfd_create("log", 0)));
    import_top(view);
    rest();
    ck_assert(takes_a_trip("/lib/top/child/__init__.py"));
    test_tree_finish(&tree);
}
END_TEST

TEST(nothing_is_fetched_ahead_once_half_the_memory_is_in_use)
{
    import_top(packages_view(0));
    uint64_t limit = tree.ledger.limit;
    tree.ledger.limit = 2 * tree.ledger.charged;
    ck_assert(!fs_has_foresight(tree.fs));
    tree.ledger.limit = limit;
    ck_assert(fs_has_foresight(tree.fs));
    test_tree_finish(&tree);
}
END_TEST

TEST(what_the_guest_has_moved_or_removed_stays_so)
{
    import_top(packages_view(VIEW_WRITABLE));
    ck_assert_int_eq(fs_unlink(AT(&tree, "/lib/top/child/__pycache__/one.pyc")), 0);
    ck_assert_int_eq(fs_rename(AT(&tree, "/lib/top"), AT(&tree, "/tmp/moved"), 0), 0);
    rest();
    ck_assert_int_eq(test_tree_stat(&tree, "/lib/top", NULL), -ENOENT);
    ck_assert_str_eq(test_tree_names(&tree, "/tmp/moved/child/__pycache__"), "two.pyc ");
    test_tree_finish(&tree);
}
END_TEST

TEST(more_packages_than_are_remembered_leak_nothing)
{
    enum { COUNT = 50 };
    char path[64];
    for (int i = 0; i < COUNT; i++) {
        OK(snprintf(path, sizeof path, "lib/%d/__init__.py", i));
        host_file_with(path, "", 0644);
    }
    import_top(packages_view(0));
    for (int i = 0; i < COUNT; i++) {
        OK(snprintf(path, sizeof path, "/lib/%d/__init__.py", i));
        ck_assert_int_eq(test_tree_stat(&tree, path, NULL), 0);
    }
    test_tree_finish(&tree);
}
END_TEST
