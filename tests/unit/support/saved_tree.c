#include "tests/unit/support/saved_tree.h"

#include "fs/tree/record.h"

extern const struct object_kind tree_kind, listing_kind, host_files_kind, context_kind;

static struct saved_tree *waking;

static void save_holder(struct saver *saver, void *object)
{
    struct saved_tree *saved = object;
    save_fs_context(saver, saved->tree.context);
    for (size_t i = 0; i < MAX_HELD; i++)
        save_file(saver, saved->held[i]);
}

static void *restore_holder(struct restorer *restorer)
{
    fs_context_put(waking->tree.context);
    waking->tree.context = fs_context_get(restore_fs_context(restorer));
    for (size_t i = 0; i < MAX_HELD; i++) {
        struct file *file = restore_optional_file(restorer);
        waking->held[i] = file ? file_get(file) : NULL;
    }
    if (waking->while_restoring)
        waking->while_restoring(waking);
    return waking;
}

static const struct object_kind holder_kind = {.tag = "test", .save = save_holder, .restore = restore_holder};

int saved_tree_sleep(struct saved_tree *saved)
{
    int fd;
    struct saver *saver = snapshot_begin(&fd);
    fs_save(saver, saved->tree.fs);
    saver_end_part(saver);
    fs_save_host_files(saver, saved->tree.fs);
    save_object(saver, &holder_kind, saved);
    snapshot_end(saver, 1);
    saved_tree_finish(saved);
    return fd;
}

int saved_tree_wake(struct saved_tree *saved, int fd, struct view *view, enum snapshot_part last)
{
    static const struct object_kind *const kinds[] = {
        &holder_kind,       &tree_kind,        &folder_kind,   &name_kind,       &regular_kind,
        &symlink_kind,      &node_kind,        &listing_kind,  &host_files_kind, &context_kind,
        &open_regular_kind, &open_folder_kind, &open_path_kind};
    waking = saved;
    test_tree_start(&saved->tree, view);
    saved->restorer = (struct restorer){.ledger = &saved->tree.ledger,
                                        .fs = saved->tree.fs,
                                        .fd = fd,
                                        .kinds = kinds,
                                        .kind_count = COUNT_OF(kinds)};
    return restorer_run(&saved->restorer, last);
}

void saved_tree_cycle(struct saved_tree *saved, struct view *view)
{
    int failure = saved_tree_wake(saved, saved_tree_sleep(saved), view, PART_PROCESSES);
    ck_assert_msg(!failure, "%s", saved->restorer.problem);
}

void saved_tree_finish(struct saved_tree *saved)
{
    for (size_t i = 0; i < MAX_HELD; i++)
        file_put(TAKE(saved->held[i]));
    test_tree_finish(&saved->tree);
}
