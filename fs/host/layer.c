#include "fs/host/layer.h"

#include "base/config.h"
#include "base/scope.h"
#include "fs/host/client.h"
#include "fs/host/file.h"
#include "fs/tree/folder.h"
#include "fs/tree/regular.h"
#include "fs/tree/special.h"

#include <string.h>

/* A trip costs about as much as listing ten names, and a name takes about 32 bytes of a folder's size. A
 * folder of one block, as a Python package's is, seldom comes near filling it. The cap bounds the misses that
 * a folder remembers. */
enum { FOLDER_BYTES_PER_TRIP = 512, ONE_BLOCK = 4096, MAX_TRIPS = 256, OPENS_BEFORE_BATCH = 2 };

int host_set_origin(struct folder *folder, const char *path, unsigned trips)
{
    folder->partial = true;
    folder->trips = folder->trips_left = MIN(trips, MAX_TRIPS);
    folder->origin = ledger_strdup(folder->inode.fs->ledger, path);
    return folder->origin ? 0 : -ENOMEM;
}

int host_attach_root(struct fs *fs)
{
    return host_set_origin(folder_of(fs->root), "/", 0);
}

static struct inode *make_folder(struct fs *fs, const struct view_entry *entry, const char *path)
{
    AUTO_INODE inode = folder_create(fs, entry->mode & ALLPERMS);
    uint64_t trips = entry->size <= ONE_BLOCK ? 1 : MIN(entry->size / FOLDER_BYTES_PER_TRIP, MAX_TRIPS);
    if (entry->flags & VIEW_ENTRY_MADE_UP)
        trips = 0;
    return inode && !host_set_origin(CONTAINER_OF(inode, struct folder, inode), path, (unsigned)trips)
               ? TAKE(inode)
               : NULL;
}

static struct inode *make_file(struct fs *fs, const struct view_entry *entry, const char *path)
{
    AUTO_INODE inode = regular_create(fs, entry->mode & ALLPERMS);
    return inode && !regular_set_origin(regular_of(inode), path, entry->size) ? TAKE(inode) : NULL;
}

static struct inode *make_inode(struct fs *fs, const struct view_entry *entry, const char *path)
{
    struct name target = {view_entry_target(entry), entry->target_length};
    struct inode *inode = S_ISDIR(entry->mode)   ? make_folder(fs, entry, path)
                          : S_ISLNK(entry->mode) ? symlink_create(fs, target)
                                                 : make_file(fs, entry, path);
    if (!inode)
        return NULL;
    struct timespec modified = {entry->modified_seconds, entry->modified_nanoseconds};
    inode->accessed = inode->modified = inode->changed = inode->born = modified;
    inode->installed = entry->flags & VIEW_ENTRY_INSTALLED;
    if (entry->flags & VIEW_ENTRY_WRITABLE) {
        inode->uid = GUEST_UID;
        inode->gid = GUEST_GID;
        inode->over_host = true;
    } else {
        inode->fixed = !(entry->flags & VIEW_ENTRY_MADE_UP);
    }
    return inode;
}

static int join(char path[PATH_MAX], const char *folder, struct name name)
{
    size_t length = folder[1] ? strlen(folder) : 0;
    if (length + 1 + name.length >= PATH_MAX)
        return -ENAMETOOLONG;
    char *end = mempcpy(path, folder, length);
    *end++ = '/';
    *(char *)mempcpy(end, name.text, name.length) = '\0';
    return 0;
}

/* The host may have lost a whole folder since a snapshot was taken. What the guest put there stays. */
static bool has_gone(int result)
{
    return result == -ENOENT || result == -ENOTDIR;
}

static int add_native(struct dentry *folder, struct name name, struct inode *inode)
{
    struct dentry *dentry = inode ? folder_add(folder, name, inode) : NULL;
    if (!dentry)
        return -ENOMEM;
    dentry->native = true;
    return 0;
}

int host_fetch(struct dentry *dentry, const struct lookup *lookup)
{
    struct folder *folder = folder_of(dentry);
    if (lookup->will_read)
        host_open_ahead(dentry);
    if (folder_find(folder, lookup->name))
        return 0;
    /* A folder that cannot be listed may still be searched. */
    bool searched = lookup->last && !lookup->will_read;
    if (folder->trips_left <= searched && !host_complete(dentry))
        return 0;

    char path[PATH_MAX];
    TRY(join(path, folder->origin, lookup->name));
    struct host_answer answer = {.fd = -1};
    int result = host_ask(dentry->fs, lookup->will_read ? VIEW_OPEN : VIEW_LOOKUP, path,
                          (struct view_cursor){0}, &answer);
    AUTO_FD fd = answer.fd;
    /* A listing would not have saved a trip that brings a descriptor. */
    if (fd < 0 && folder->trips_left)
        folder->trips_left--;
    if (has_gone(result)) {
        folder_add(dentry, lookup->name, NULL);
        return 0;
    }
    TRY(result);

    const struct view_entry *entry = host_answer_next(&answer);
    AUTO_INODE inode = make_inode(dentry->fs, entry, path);
    TRY(add_native(dentry, lookup->name, inode));
    if (fd >= 0)
        host_file_adopt(regular_of(inode)->host, take_fd(&fd), entry);
    return 0;
}

/* What is in memory already wins. */
static int add_listed(struct dentry *dentry, const struct view_entry *entry)
{
    struct folder *folder = folder_of(dentry);
    struct name name = {view_entry_name(entry), entry->name_length};
    char path[PATH_MAX];
    if (folder_find(folder, name) || join(path, folder->origin, name))
        return 0;
    AUTO_INODE inode = make_inode(dentry->fs, entry, path);
    return add_native(dentry, name, inode);
}

/* The host's file of this name, if the guest has left it as it was and it is not open. */
static struct host_file *unopened_file(struct dentry *dentry, const struct view_entry *entry)
{
    struct folder *folder = folder_of(dentry);
    if (folder->partial && add_listed(dentry, entry))
        return NULL;
    struct dentry *child = folder_find(folder, (struct name){view_entry_name(entry), entry->name_length});
    struct regular *regular = child && child->native && child->inode ? regular_of(child->inode) : NULL;
    return regular && regular->content.ops == &host_content_ops && !regular->host->stamped ? regular->host
                                                                                           : NULL;
}

bool host_open_batch(struct dentry *dentry)
{
    struct fs *fs = dentry->fs;
    struct folder *folder = folder_of(dentry);
    if (!folder->origin || folder->opened_ahead || fs->early_host_file_limit < CHANNEL_MAX_FDS ||
        ledger_room(fs->ledger) < MIB)
        return false;
    struct host_answer answer = {0};
    struct channel_fds fds = {.count = 0};
    int error = host_ask_for_folder(fs, folder->origin, folder->ahead, &answer, &fds);
    folder->opened_ahead = error || !answer.more;
    folder->ahead = answer.cursor;
    for (size_t i = 0; i < fds.count; i++) {
        AUTO_FD fd = fds.fds[i];
        const struct view_entry *entry = host_answer_next(&answer);
        struct host_file *file = entry ? unopened_file(dentry, entry) : NULL;
        if (file)
            host_file_adopt_early(file, take_fd(&fd), entry);
    }
    return true;
}

void host_open_ahead(struct dentry *dentry)
{
    struct folder *folder = folder_of(dentry);
    /* Whoever wants one of a package's modules wants most. Other small folders often have one file of use. */
    bool bytecode = name_is((struct name){dentry->name, dentry->length}, BYTECODE_FOLDER);
    if (++folder->opens >= MAX(folder->trips, bytecode ? 0 : OPENS_BEFORE_BATCH))
        host_open_batch(dentry);
}

int host_complete(struct dentry *dentry)
{
    struct folder *folder = folder_of(dentry);
    if (!folder->partial)
        return 0;
    struct host_answer answer = {.more = true};
    while (answer.more) {
        int result = host_ask(dentry->fs, VIEW_LIST, folder->origin, answer.cursor, &answer);
        if (has_gone(result))
            break;
        TRY(result);
        for (const struct view_entry *entry; (entry = host_answer_next(&answer));)
            TRY(add_listed(dentry, entry));
    }
    TREE_FOR_EACH(child, &folder->by_name, struct dentry, by_name) {
        if (!child->inode)
            folder_detach(child);
    }
    folder->partial = false;
    return 0;
}
