#include "sentry/jobs/files/walk.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct level {
    struct file *folder;
    size_t length; /* of its path, with the final slash */
};

/* It lies on the fiber's stack, so that a full sandbox can still be listed. */
struct folder_walk {
    struct file_call *call;
    size_t depth;
    struct level levels[PATH_MAX / 2 + 1];
    char path[PATH_MAX];
    char *name; /* within `path`, or NULL before the next one is found */
};

static bool take_one_name(void *state, const char *name, size_t length, uint64_t inode, unsigned type,
                          int64_t next)
{
    struct folder_walk *walk = state;
    if (walk->name)
        return false;
    if (length > NAME_MAX || (length <= 2 && !memcmp(name, "..", length)))
        return true;
    walk->name = memcpy(walk->path + walk->levels[walk->depth - 1].length, name, length);
    walk->name[length] = '\0';
    return true;
}

static int examine(struct folder_walk *walk, bool descend, found_visitor *visit)
{
    struct found found = {
        .path = walk->path,
        .place = visit_path(walk->call->visit, walk->levels[walk->depth - 1].folder, walk->name)};
    AUTO_DENTRY dentry = NULL;
    AUTO_FILE folder = NULL;
    size_t length = strlen(walk->path);
    found.error = fs_lookup(&found.place, AT_SYMLINK_NOFOLLOW, &dentry);
    if (found.error == -ENOENT)
        return 0;
    if (!found.error)
        found.error = dentry_stat(dentry, &found.stat);
    found.dentry = found.error ? NULL : dentry;
    if (!found.error && descend && S_ISDIR(found.stat.st_mode)) {
        /* So that whatever is found in it has a path that fits. */
        found.error = length + 1 + NAME_MAX >= PATH_MAX
                          ? -ENAMETOOLONG
                          : dentry_access(dentry, &walk->call->visit->caller, X_OK);
        if (!found.error)
            found.error = fs_open(&found.place, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0, &folder);
    }
    TRY(visit(walk->call, &found));
    if (folder) {
        walk->path[length] = '/';
        walk->levels[walk->depth++] = (struct level){TAKE(folder), length + 1};
    }
    return 0;
}

static int step(struct folder_walk *walk, uint64_t levels, found_visitor *visit)
{
    TRY(caller_yield(&walk->call->visit->caller));
    struct file *folder = walk->levels[walk->depth - 1].folder;
    walk->name = NULL;
    int result = folder->ops->list(folder, &walk->call->visit->caller, take_one_name, walk);
    if (result < 0 && result != -ENOENT)
        return result;
    if (walk->name)
        return examine(walk, walk->depth < levels, visit);
    file_put(walk->levels[--walk->depth].folder);
    return 0;
}

int walk_folder(struct file_call *call, uint64_t levels, found_visitor *visit)
{
    UNZEROED struct folder_walk walk;
    walk.call = call;
    walk.levels[0] = (struct level){0};
    struct path_request top = visit_path(call->visit, NULL, call->path);
    TRY(fs_open(&top, O_RDONLY | O_DIRECTORY, 0, &walk.levels[0].folder));
    walk.depth = 1;
    int result = dentry_access(walk.levels[0].folder->dentry, &call->visit->caller, X_OK);
    while (walk.depth && result == 0)
        result = step(&walk, levels, visit);
    while (walk.depth)
        file_put(walk.levels[--walk.depth].folder);
    return result;
}
