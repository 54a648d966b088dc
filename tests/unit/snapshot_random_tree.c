/* Two trees over one host folder get the same seeded operations. One of them keeps going through snapshots.
 */
#include "base/scope.h"
#include "fs/tree/dentry.h"
#include "fs/xattr.h"
#include "tests/unit/support/saved_tree.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { SEEDS = 12, ROUNDS = 12, STEPS = 60, SLOTS = 8, NAMES = 3, DEPTH = 3, SPAN = 6 * PAGE_BYTES };

static struct saved_tree steady, restored;

static unsigned pick(unsigned *seed, unsigned count)
{
    return (unsigned)rand_r(seed) % count; // NOLINT(cert-msc30-c,cert-msc50-cpp)
}

static const char *pick_path(unsigned *seed, char *path)
{
    char *end = stpcpy(path, pick(seed, 3) ? "/site" : "/tmp");
    for (unsigned left = 1 + pick(seed, DEPTH); left; left--)
        end += sprintf(end, "/%c", 'a' + pick(seed, NAMES));
    return path;
}

static long change_inode(struct test_tree *tree, unsigned *seed, const char *path, const char *other)
{
    AUTO_DENTRY dentry = NULL;
    struct caller *caller = &tree->user.caller;
    unsigned kind = pick(seed, 5), value = pick(seed, SPAN);
    TRY(fs_lookup(AT(tree, path), AT_SYMLINK_NOFOLLOW, &dentry));
    switch (kind) {
    case 0:
        return fs_link(dentry, AT(tree, other));
    case 1:
        return dentry_chmod(dentry, caller, S_IRWXU | (value & ALLPERMS));
    case 2:
        return dentry_set_times(dentry, caller, (struct timespec[]){{-1, value}, {value, 7}});
    case 3:
        return xattr_set(dentry, caller, "user.note", other, strlen(other), 0);
    default:
        return dentry_truncate(dentry, caller, value);
    }
}

static long use_file(struct test_tree *tree, unsigned *seed, struct file *file)
{
    unsigned kind = pick(seed, 6), offset = pick(seed, SPAN), size = 1 + pick(seed, 2 * PAGE_BYTES);
    char data[2 * PAGE_BYTES];
    struct backing backing;
    if (!file || !file->ops->map)
        return 0;
    if (kind == 0)
        return fs_allocate(file, NULL, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, size);
    if (kind == 1)
        return file_seek(file, offset, SEEK_SET);
    if (kind > 2)
        return test_tree_write(tree, file, memset(data, (int)size, size), size, offset);
    TRY(file->ops->map(file, true, false, &backing));
    file->ops->unmap(file, &backing);
    return 0;
}

static long step(struct saved_tree *saved, unsigned seed)
{
    struct test_tree *tree = &saved->tree;
    char path[32], other[32];
    pick_path(&seed, path);
    pick_path(&seed, other);
    struct file **slot = &saved->held[pick(&seed, SLOTS)];
    switch (pick(&seed, 16)) {
    case 0:
    case 1:
        return fs_mkdir(AT(tree, path), 0755);
    case 2:
        return fs_unlink(AT(tree, path));
    case 3:
        return fs_rmdir(AT(tree, path));
    case 4:
    case 5:
        return fs_rename(AT(tree, path), AT(tree, other), pick(&seed, 3) ? 0 : RENAME_EXCHANGE);
    case 6:
        return pick(&seed, 2) ? fs_symlink(AT(tree, path), other) : fs_mknod(AT(tree, path), S_IFSOCK | 0600);
    case 7:
    case 8:
    case 9:
        file_put(TAKE(*slot));
        return fs_open(
            AT(tree, path),
            (int[]){O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_APPEND, O_RDONLY, O_PATH}[pick(&seed, 4)], 0644,
            slot);
    case 10:
    case 11:
        return change_inode(tree, &seed, path, other);
    default:
        return use_file(tree, &seed, *slot);
    }
}

/* `exact` adds what differs between two trees, and what a restore keeps only for the guest's own files. */
static void describe_inode(FILE *out, struct test_tree *tree, struct dentry *dentry, bool exact)
{
    struct stat stat;
    char text[PATH_MAX] = "";
    OK(dentry_stat(dentry, &stat));
    dentry_read_link(dentry, &tree->user.caller, text);
    fprintf(out, " %o %u %lu %ld %s %ld", stat.st_mode, stat.st_uid, stat.st_nlink, stat.st_size, text,
            xattr_get(dentry, &tree->user.caller, "user.note", 0, 0));
    if (exact && dentry->inode->altered)
        fprintf(out, " %lu %ld.%ld %ld.%ld %ld", stat.st_ino, stat.st_mtime, stat.st_mtim.tv_nsec,
                stat.st_ctime, stat.st_ctim.tv_nsec, stat.st_blocks);
}

static void describe_data(FILE *out, struct test_tree *tree, struct file *file)
{
    static char data[64 * PAGE_BYTES];
    struct io io = io_local(&tree->user.caller, data, sizeof data);
    long size = file_read(file, &io, &(int64_t){0});
    fprintf(out, " %lx", size < 0 ? (uint64_t)size : snapshot_checksum(data, (size_t)size));
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a few hundred operations go
static void describe_path(FILE *out, struct test_tree *tree, const char *path, bool exact)
{
    AUTO_DENTRY dentry = NULL;
    if (fs_lookup(AT(tree, path), AT_SYMLINK_NOFOLLOW, &dentry))
        return;
    fprintf(out, "\n%s", path);
    describe_inode(out, tree, dentry, exact);
    if (S_ISREG(dentry->inode->mode)) {
        AUTO_FILE file = test_tree_open(tree, path, O_RDONLY);
        describe_data(out, tree, file);
    }
    if (!S_ISDIR(dentry->inode->mode))
        return;
    for (int name = 0; name < NAMES; name++) {
        char child[256];
        OK(snprintf(child, sizeof child, "%s/%c", path, 'a' + name));
        describe_path(out, tree, child, exact);
    }
    fprintf(out, "\n%s: %s", path, test_tree_names(tree, path));
}

static char *describe(struct saved_tree *saved, bool exact)
{
    char *text = NULL, name[PATH_MAX];
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    describe_path(out, &saved->tree, "/site", exact);
    describe_path(out, &saved->tree, "/tmp", exact);
    for (struct file **file = saved->held; file < saved->held + SLOTS; file++) {
        if (!*file)
            continue;
        OK(file_name(*file, name, sizeof name));
        fprintf(out, "\nopen %s %o %ld", name, (*file)->flags, (*file)->position);
        describe_inode(out, &saved->tree, (*file)->dentry, exact);
        describe_data(out, &saved->tree, *file);
    }
    OK(fclose(out));
    return text;
}

static void expect_same(char *expected, char *found)
{
    size_t same = 0, line = 0;
    for (; expected[same] && expected[same] == found[same]; same++)
        line = expected[same] == '\n' ? same : line;
    ck_assert_msg(expected[same] == found[same], "%.150s\nbecame%.150s", expected + line, found + line);
    free(expected);
    free(found);
}

static struct view *site_view(void)
{
    struct view *view = view_create();
    ck_assert_int_eq(view_expose(view, "site", "/site", VIEW_WRITABLE), 0);
    return view;
}

static void play(unsigned seed)
{
    test_tree_start(&steady.tree, site_view());
    test_tree_start(&restored.tree, site_view());
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS; i++) {
            unsigned choice = pick(&seed, INT_MAX);
            ck_assert_int_eq(step(&restored, choice), step(&steady, choice));
        }
        /* Describing fetches everything, so some rounds go without. */
        char *before = round % 3 == 2 ? describe(&restored, true) : NULL;
        saved_tree_cycle(&restored, site_view());
        if (before) {
            expect_same(before, describe(&restored, true));
            expect_same(describe(&steady, false), describe(&restored, false));
        }
    }
    saved_tree_finish(&steady);
    saved_tree_finish(&restored);
}

TEST(snapshots_make_no_difference_to_a_random_tree)
{
    static const char *const files[] = {"site/a/a/a", "site/a/a/b", "site/a/b",
                                        "site/a/c/c", "site/b/a/c", "site/b/c"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        host_file_with(files[i], files[i], 0644);
    OK(symlink("../a", "site/b/b"));
    for (unsigned seed = 1; seed <= SEEDS; seed++)
        play(seed);
}
END_TEST
