#include "base/scope.h"
#include "base/view_message.h"
#include "fs/host/layer.h"
#include "fs/record.h"
#include "fs/terminal/devices.h"
#include "fs/tree/folder.h"

#include <sys/random.h>

static int populate(struct fs *fs)
{
    TRY(host_result(getrandom(&fs->hash_seed, sizeof fs->hash_seed, 0)));
    fs->bounce = malloc(BOUNCE_BYTES);
    fs->reply = malloc(sizeof *fs->reply);
    AUTO_INODE inode = folder_create(fs, 0755);
    fs->root = inode ? dentry_create(fs, NULL, (struct name){"", 0}, inode) : NULL;
    if (!fs->bounce || !fs->reply || !fs->root)
        return -ENOMEM;
    inode->links = 2;
    return fs->channel < 0 ? 0 : host_attach_root(fs);
}

int fs_create(struct ledger *ledger, struct loop *loop, int channel, struct fs **created)
{
    struct fs *fs = ledger_alloc(ledger, sizeof *fs);
    if (!fs)
        return -ENOMEM;
    fs->ledger = ledger;
    fs->channel = channel;
    int result = populate(fs);
    if (result)
        fs_destroy(fs);
    else
        *created = fs;
    return result;
}

void fs_allow_early_files(struct fs *fs, size_t count)
{
    fs->early_host_file_limit = count;
}

void fs_mark_built(struct fs *fs)
{
    for (struct dentry *dentry = fs->root; dentry; dentry = folder_walk_next(dentry)) {
        dentry->native = true;
        dentry->inode->altered = false;
    }
    fs->host_changes = 0;
}

void fs_destroy(struct fs *fs)
{
    terminals_destroy(fs);
    foresight_clear(&fs->foresight);
    if (fs->root)
        folder_clear(fs->root);
    dentry_put(fs->root);
    free(fs->bounce);
    free(fs->reply);
    ledger_free(fs->ledger, fs);
}

uint64_t fs_next_inode_number(struct fs *fs)
{
    return ++fs->last_inode_number;
}

uint64_t fs_host_changes(const struct fs *fs)
{
    return fs->host_changes;
}

uint64_t fs_version(const struct fs *fs)
{
    return fs->version;
}
