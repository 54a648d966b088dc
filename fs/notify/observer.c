#include "fs/notify/observer.h"

#include "fs/tree/dentry.h"

#include <limits.h>
#include <string.h>
#include <sys/inotify.h>

enum { CHANGES = IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB };

/* No path that fits has more. It bounds the cost of a change, however deep a guest has dug. */
enum { MAX_LEVELS = PATH_MAX / 2 };

void observer_start(struct observer *observer)
{
    list_append(&observer->folder->fs->observers, &observer->link);
}

void observer_stop(struct observer *observer)
{
    list_remove(&observer->link);
}

static bool covers(const struct observer *observer, const struct dentry *folder)
{
    for (int levels = observer->recursive ? MAX_LEVELS : 0; levels && folder && folder != observer->folder;
         levels--)
        folder = folder->parent;
    return folder == observer->folder;
}

static void tell(struct observer *observer, const struct dentry *folder, struct name name, uint32_t mask)
{
    UNZEROED char path[PATH_MAX];
    char *start = path + sizeof path;
    for (char after = '\0'; (size_t)(start - path) > name.length; after = '/') {
        *--start = after;
        start = memcpy(start - name.length, name.text, name.length);
        if (folder == observer->folder) {
            observer->changed(observer, start, mask);
            return;
        }
        name = (struct name){folder->name, folder->length};
        folder = folder->parent;
    }
    observer->changed(observer, NULL, mask);
}

void observers_tell(struct dentry *folder, const char *name, size_t length, uint32_t mask)
{
    if (!(mask & CHANGES))
        return;
    LIST_FOR_EACH(observer, &folder->fs->observers, struct observer, link) {
        if (observer->folder->deleted)
            observer->folder_removed(observer);
        else if (covers(observer, folder))
            tell(observer, folder, (struct name){name, length}, mask);
    }
}
