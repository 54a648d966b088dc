#include "sentry/jobs/survey.h"

#include "base/scope.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

struct level {
    struct file *folder;
    size_t length; /* of its path, with the final slash */
};

struct walk {
    struct job *job;
    surveyor *see;
    void *state;
    size_t depth, top_length;
    struct level levels[PATH_MAX / 2 + 1];
    char path[2 * PATH_MAX + NAME_MAX + 2]; /* from the root */
    char *name;                             /* within `path`, or NULL before the next one is found */
};

static bool is_exposed(const struct walk *walk)
{
    static const char home[] = GUEST_HOME "/";
    if (strncmp(walk->path, home, strlen(home)) != 0)
        return false;
    for (char **exposed = walk->job->invocation.exposed; *exposed; exposed++)
        if (!strcmp(*exposed, walk->path + strlen(home)))
            return true;
    return false;
}

static bool is_clutter(const struct walk *walk, const struct stat *stat)
{
    return S_ISDIR(stat->st_mode) &&
           (!strcmp(walk->name, "__pycache__") || (walk->depth == 1 && walk->name[0] == '.'));
}

/* Only files and folders are opened for reading, since opening anything else may have effects. */
static int open_entry(struct walk *walk, struct file **file, struct stat *stat)
{
    struct path_request request =
        visit_path(walk->job->visit, walk->levels[walk->depth - 1].folder, walk->name);
    TRY(fs_open(&request, O_PATH | O_NOFOLLOW, 0, file));
    TRY(file_stat(*file, stat));
    if (!S_ISREG(stat->st_mode) && !S_ISDIR(stat->st_mode))
        return 0;
    file_put(TAKE(*file));
    return fs_open(&request, O_RDONLY | O_NOFOLLOW, 0, file);
}

static int examine(struct walk *walk)
{
    AUTO_FILE file = NULL;
    struct surveyed entry = {.job = walk->job, .path = walk->path + walk->top_length};
    size_t length = strlen(walk->path);
    if (is_exposed(walk))
        return 0;
    bool fits = length - walk->top_length + sizeof "/" <= PATH_MAX;
    if (!fits || open_entry(walk, &file, &entry.stat) < 0) {
        entry.left = fits ? LEFT_UNREADABLE : LEFT_PATH_TOO_LONG;
        return walk->see(walk->state, &entry);
    }
    if (is_clutter(walk, &entry.stat))
        return 0;
    entry.file = file;
    TRY(walk->see(walk->state, &entry));
    if (S_ISDIR(entry.stat.st_mode)) {
        walk->path[length] = '/';
        walk->levels[walk->depth++] = (struct level){TAKE(file), length + 1};
    }
    return 0;
}

static bool take_one_name(void *state, const char *name, size_t length, uint64_t inode, unsigned type,
                          int64_t next)
{
    struct walk *walk = state;
    if (walk->name)
        return false;
    if (length > NAME_MAX || (length <= 2 && !memcmp(name, "..", length)))
        return true;
    walk->name = memcpy(walk->path + walk->levels[walk->depth - 1].length, name, length);
    walk->name[length] = '\0';
    return true;
}

static int step(struct walk *walk)
{
    struct caller *caller = &walk->job->visit->caller;
    struct file *folder = walk->levels[walk->depth - 1].folder;
    TRY(caller_yield(caller));
    walk->name = NULL;
    int error = folder->ops->list(folder, caller, take_one_name, walk);
    if (error && error != -ENOENT)
        return error;
    if (walk->name)
        return examine(walk);
    file_put(walk->levels[--walk->depth].folder);
    return 0;
}

static int open_top(struct walk *walk)
{
    struct path_request top = visit_path(walk->job->visit, NULL, invocation_folder(&walk->job->invocation));
    TRY(fs_open(&top, O_RDONLY | O_DIRECTORY, 0, &walk->levels[0].folder));
    walk->depth = 1;
    size_t length = (size_t)TRY(file_name(walk->levels[0].folder, walk->path, PATH_MAX));
    if (length > 1)
        walk->path[length++] = '/';
    walk->levels[0].length = walk->top_length = length;
    return 0;
}

int survey(struct job *job, surveyor *see, void *state)
{
    AUTO_FREE struct walk *walk = calloc(1, sizeof *walk);
    if (!walk)
        return -ENOMEM;
    walk->job = job;
    walk->see = see;
    walk->state = state;

    /* The modes that the guest chose may not keep its files in. */
    struct caller *caller = &job->visit->caller;
    caller->uid = caller->gid = 0;
    int error = open_top(walk);
    while (walk->depth && !error)
        error = step(walk);
    while (walk->depth)
        file_put(walk->levels[--walk->depth].folder);
    caller->uid = GUEST_UID;
    caller->gid = GUEST_GID;
    return error;
}
