#include "fs/host/foresight.h"

#include "base/scope.h"
#include "fs/host/client.h"
#include "fs/host/layer.h"

#include <string.h>

#define PACKAGE_MARK "__init__.py"

/* What one wrong guess can waste. */
enum { MOST_BATCHES = 2, LARGEST_FOLDER_TRIPS = 16, NAMES_PER_STEP = 256 };

static struct dentry *find_child(const struct dentry *dentry, const char *name)
{
    const struct folder *folder = folder_of(dentry);
    struct dentry *child = folder ? folder_find(folder, (struct name){name, strlen(name)}) : NULL;
    return child && child->inode && child->inode->installed ? child : NULL;
}

void foresight_note_found(struct dentry *dentry)
{
    struct foresight *foresight = &dentry->fs->foresight;
    struct folder *folder = folder_of(dentry->parent);
    if (folder->entered || !dentry->inode->installed ||
        !name_is((struct name){dentry->name, dentry->length}, PACKAGE_MARK))
        return;
    folder->entered = true;
    if (foresight->package_count == COUNT_OF(foresight->packages)) {
        dentry_put(foresight->packages[0].folder);
        memmove(foresight->packages, foresight->packages + 1,
                --foresight->package_count * sizeof *foresight->packages);
    }
    foresight->packages[foresight->package_count++] =
        (struct entered_package){.folder = dentry_get(dentry->parent)};
}

void foresight_clear(struct foresight *foresight)
{
    while (foresight->package_count)
        dentry_put(foresight->packages[--foresight->package_count].folder);
}

static void list_start_folder(struct fs *fs)
{
    struct foresight *foresight = &fs->foresight;
    struct host_answer answer;
    foresight->refused = host_ask(fs, VIEW_FORESEE, "/", (struct view_cursor){0}, &answer);
    const struct view_entry *entry = foresight->refused ? NULL : host_answer_next(&answer);
    for (size_t i = 0; entry && i < foresight->starts_done; i++)
        entry = host_answer_next(&answer);
    if (!entry || entry->target_length >= PATH_MAX) {
        foresight->starts_done = SIZE_MAX;
        return;
    }
    foresight->starts_done++;

    char path[PATH_MAX];
    memcpy(path, view_entry_target(entry), entry->target_length + 1U);
    struct fs_context context = {.fs = fs, .folder = fs->root};
    struct caller root = {0};
    AUTO_DENTRY folder = NULL;
    if (!fs_lookup(&(struct path_request){&root, &context, NULL, path}, 0, &folder) && folder_of(folder))
        (void)host_complete(folder);
}

static bool is_seldom_imported(const struct dentry *dentry)
{
    struct name name = {dentry->name, dentry->length};
    return name_is(name, BYTECODE_FOLDER) || name_is(name, "tests") || name_is(name, "test");
}

/* False if this name needs no further trip. */
static bool prepare_name(struct entered_package *package, struct dentry *dentry)
{
    struct folder *folder = dentry->inode && dentry->inode->installed ? folder_of(dentry) : NULL;
    if (!folder || folder->trips > LARGEST_FOLDER_TRIPS || is_seldom_imported(dentry))
        return false;
    if (folder->partial)
        return !host_complete(dentry);
    struct dentry *bytecode = find_child(dentry, PACKAGE_MARK) ? find_child(dentry, BYTECODE_FOLDER) : NULL;
    return bytecode && folder_of(bytecode) && package->batches++ < MOST_BATCHES && host_open_batch(bytecode);
}

static void prepare_package(struct foresight *foresight)
{
    struct entered_package *package = &foresight->packages[foresight->package_count - 1];
    const struct folder *folder = folder_of(package->folder);
    for (unsigned looked = 0; looked < NAMES_PER_STEP; looked++) {
        struct tree_node *node = tree_ceiling(&folder->by_position, package->position);
        if (!node) {
            dentry_put(package->folder);
            foresight->package_count--;
            return;
        }
        if (prepare_name(package, TREE_ENTRY(node, struct dentry, by_position)))
            return;
        package->position = node->key + 1;
        package->batches = 0;
    }
}

/* What is fetched counts against the memory limit, so this stops once half of that is in use. */
bool fs_has_foresight(const struct fs *fs)
{
    const struct foresight *foresight = &fs->foresight;
    return (foresight->starts_done != SIZE_MAX || foresight->package_count) && fs->channel >= 0 &&
           !foresight->refused && ledger_room(fs->ledger) > fs->ledger->limit / 2;
}

void fs_use_foresight(struct fs *fs)
{
    if (fs->foresight.starts_done != SIZE_MAX)
        list_start_folder(fs);
    else
        prepare_package(&fs->foresight);
}
