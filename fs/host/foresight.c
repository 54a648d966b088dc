/* Lists, ahead of the guest, the folders that the broker says that it will. */
#include "base/scope.h"
#include "fs/host/client.h"
#include "fs/host/layer.h"

#include <string.h>

bool fs_has_foresight(const struct fs *fs)
{
    return fs->channel >= 0 && fs->foreseen != SIZE_MAX;
}

static const char *next_path(struct fs *fs, char path[PATH_MAX])
{
    struct host_answer answer;
    if (host_ask(fs, VIEW_FORESEE, "/", (struct view_cursor){0}, &answer))
        return NULL;
    const struct view_entry *entry = host_answer_next(&answer);
    for (size_t i = 0; entry && i < fs->foreseen; i++)
        entry = host_answer_next(&answer);
    return entry && entry->target_length < PATH_MAX
               ? memcpy(path, view_entry_target(entry), entry->target_length + 1U)
               : NULL;
}

void fs_use_foresight(struct fs *fs)
{
    char path[PATH_MAX];
    struct fs_context context = {.fs = fs, .folder = fs->root};
    struct caller root = {0};
    struct path_request request = {&root, &context, NULL, next_path(fs, path)};
    fs->foreseen = request.path ? fs->foreseen + 1 : SIZE_MAX;
    AUTO_DENTRY folder = NULL;
    if (request.path && !fs_lookup(&request, 0, &folder) && folder_of(folder))
        (void)host_complete(folder);
}
