/* A file tree for unit tests, with or without a broker behind it. Each function asserts that it succeeds,
 * unless it returns an error code. */
#pragma once

#include "fs/paths.h"
#include "host/broker/view.h"
#include "tests/support/test.h"
#include "tests/unit/support/caller.h"

#include <fcntl.h>
#include <pthread.h>

struct test_tree {
    struct ledger ledger;
    struct fs *fs;
    struct fs_context *context;
    struct fake_caller user, root;

    struct view *view;
    int channels[2];
    pthread_t broker;
    _Atomic int trips;
};

/* It takes over `view`, which may be NULL. /tmp is writable. */
void test_tree_start(struct test_tree *tree, struct view *view);

/* Also asserts that nothing is still charged. */
void test_tree_finish(struct test_tree *tree);

#define AT(tree, path) (&(struct path_request){&(tree)->user.caller, (tree)->context, NULL, path})
#define AS_ROOT_AT(tree, path) (&(struct path_request){&(tree)->root.caller, (tree)->context, NULL, path})

struct file *test_tree_open(struct test_tree *tree, const char *path, int flags);
long test_tree_write(struct test_tree *tree, struct file *file, const void *data, size_t size,
                     int64_t offset);
int test_tree_stat(struct test_tree *tree, const char *path, struct stat *stat);

/* The results last until the next call. Names are sorted, with a space after each. */
const char *test_tree_text(struct test_tree *tree, const char *path);
const char *test_tree_names(struct test_tree *tree, const char *path);

/* Makes a file on the host, with any folders that it lacks. */
void host_file_with(const char *path, const char *text, mode_t mode);
