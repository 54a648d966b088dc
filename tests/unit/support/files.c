#include "tests/unit/support/files.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void *serve(void *argument)
{
    struct test_tree *tree = argument;
    do {
        poll(&(struct pollfd){.fd = tree->channels[1], .events = POLLIN}, 1, -1);
        tree->trips++;
    } while (view_serve(tree->view, tree->channels[1]) == 0);
    return NULL;
}

void test_tree_start(struct test_tree *tree, struct view *view)
{
    *tree = (struct test_tree){.ledger.limit = GIB,
                               .user = fake_caller(),
                               .root = fake_caller(),
                               .view = view,
                               .channels = {-1, -1}};
    tree->root.caller.uid = tree->root.caller.gid = 0;
    if (view) {
        OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, tree->channels));
        ck_assert_int_eq(pthread_create(&tree->broker, NULL, serve, tree), 0);
    }
    ck_assert_int_eq(fs_create(&tree->ledger, NULL, tree->channels[0], &tree->fs), 0);
    tree->context = fs_context_create(tree->fs);
    mode_t mask = fs_context_set_umask(tree->context, 0);
    fs_mkdir(AS_ROOT_AT(tree, "/tmp"), 01777);
    fs_context_set_umask(tree->context, mask);
    fs_mark_built(tree->fs);
}

void test_tree_finish(struct test_tree *tree)
{
    fs_context_put(tree->context);
    fs_destroy(tree->fs);
    ck_assert_uint_eq(tree->ledger.charged, 0);
    if (!tree->view)
        return;
    OK(close(tree->channels[0]));
    ck_assert_int_eq(pthread_join(tree->broker, NULL), 0);
    OK(close(tree->channels[1]));
    view_destroy(tree->view);
}

struct file *test_tree_open(struct test_tree *tree, const char *path, int flags)
{
    struct file *file = NULL;
    int result = fs_open(AT(tree, path), flags, 0644, &file);
    ck_assert_msg(result == 0, "opening %s gave %d", path, result);
    return file;
}

long test_tree_write(struct test_tree *tree, struct file *file, const void *data, size_t size, int64_t offset)
{
    struct io io = io_local(&tree->user.caller, (void *)data, size);
    return file_write(file, &io, &offset);
}

int test_tree_stat(struct test_tree *tree, const char *path, struct stat *stat)
{
    AUTO_DENTRY dentry = NULL;
    TRY(fs_lookup(AT(tree, path), AT_SYMLINK_NOFOLLOW, &dentry));
    return dentry_stat(dentry, stat ? stat : &(struct stat){0});
}

const char *test_tree_text(struct test_tree *tree, const char *path)
{
    static char text[PAGE_BYTES];
    AUTO_FILE file = test_tree_open(tree, path, O_RDONLY);
    struct io io = io_local(&tree->user.caller, text, sizeof text - 1);
    long size = file_read(file, &io, NULL);
    ck_assert_int_ge(size, 0);
    text[size] = '\0';
    return text;
}

enum { MAX_NAMES = 32 };

struct names {
    char each[MAX_NAMES][NAME_MAX + 1];
    size_t count;
};

static bool collect(void *state, const char *name, size_t length, uint64_t inode, unsigned type, int64_t next)
{
    struct names *names = state;
    ck_assert_uint_lt(names->count, MAX_NAMES);
    if (name[0] != '.')
        memcpy(names->each[names->count++], name, length);
    return true;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

const char *test_tree_names(struct test_tree *tree, const char *path)
{
    static char text[sizeof(struct names)];
    struct names names = {.count = 0};
    AUTO_FILE folder = test_tree_open(tree, path, O_RDONLY);
    ck_assert_int_eq(folder->ops->list(folder, &tree->user.caller, collect, &names), 0);
    qsort(names.each, names.count, sizeof *names.each, compare_names);
    char *end = stpcpy(text, "");
    for (size_t i = 0; i < names.count; i++)
        end = stpcpy(stpcpy(end, names.each[i]), " ");
    return text;
}

void host_file_with(const char *path, const char *text, mode_t mode)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char folder[PATH_MAX] = {0};
        mkdir(memcpy(folder, path, (size_t)(slash - path)), 0755);
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, mode);
    ck_assert(fd >= 0 && write(fd, text, strlen(text)) == (long)strlen(text) && !close(fd));
}
