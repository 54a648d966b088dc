/* Sends the working folder's new and changed files to the broker. The guests are dead, so the tree holds
 * still. The walk keeps one open folder for each level, and PATH_MAX bounds the levels. */
#include "base/channel.h"
#include "base/scope.h"
#include "sentry/session/originals.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

struct level {
    struct file *folder;
    size_t length; /* of its path, with the final slash */
};

struct walk {
    struct session *session;
    uint64_t room; /* what is left of --max-files */
    size_t depth;
    struct level levels[PATH_MAX / 2 + 1];
    char path[PATH_MAX + NAME_MAX + 1];
    char *name; /* within `path`, or NULL before the next one is found */
};

static int send_entry(struct walk *walk, enum control_kind kind, uint32_t detail, uint64_t size)
{
    return session_send(walk->session, (struct control_header){kind, detail, size}, walk->path,
                        strlen(walk->path));
}

static int send_contents(struct session *session, struct file *file, int64_t size)
{
    struct control_message *message = &session->message;
    message->header = (struct control_header){.kind = CONTROL_DATA};
    for (int64_t position = 0; position < size;) {
        message->body_size = (size_t)MIN(size - position, CONTROL_BODY_MAX);
        struct io io = io_local(&session->caller, message->body, message->body_size);
        while (io.remaining)
            if (file_read(file, &io, &position) <= 0)
                return -EIO;
        TRY(control_send(CHANNEL_CONTROL, message, 0));
    }
    return 0;
}

static int send_file(struct walk *walk, struct file *file, const struct stat *stat)
{
    uint64_t size = (uint64_t)stat->st_size;
    if (size > walk->room)
        return send_entry(walk, CONTROL_LEFT, LEFT_OVER_LIMIT, size);
    walk->room -= size;
    TRY(send_entry(walk, CONTROL_FILE, stat->st_mode, size));
    return send_contents(walk->session, file, stat->st_size);
}

static bool is_exposed(const struct walk *walk)
{
    for (char **exposed = walk->session->kernel->config.exposed; *exposed; exposed++)
        if (!strcmp(*exposed, walk->path))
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
        session_path(walk->session, walk->levels[walk->depth - 1].folder, walk->name);
    TRY(fs_open(&request, O_PATH | O_NOFOLLOW, 0, file));
    TRY(file_stat(*file, stat));
    if (!S_ISREG(stat->st_mode) && !S_ISDIR(stat->st_mode))
        return 0;
    file_put(TAKE(*file));
    return fs_open(&request, O_RDONLY | O_NOFOLLOW, 0, file);
}

static int visit(struct walk *walk)
{
    AUTO_FILE file = NULL;
    struct stat stat;
    size_t length = strlen(walk->path);
    if (is_exposed(walk))
        return 0;
    if (length + sizeof "/" > PATH_MAX)
        return send_entry(walk, CONTROL_LEFT, LEFT_PATH_TOO_LONG, 0);
    if (open_entry(walk, &file, &stat) < 0)
        return send_entry(walk, CONTROL_LEFT, LEFT_UNREADABLE, 0);
    if (is_clutter(walk, &stat))
        return 0;

    bool unchanged = originals_unchanged(walk->session, walk->path, file);
    if (S_ISDIR(stat.st_mode)) {
        if (!unchanged)
            TRY(send_entry(walk, CONTROL_FOLDER, 0, 0));
        walk->path[length] = '/';
        walk->levels[walk->depth++] = (struct level){TAKE(file), length + 1};
        return 0;
    }
    if (unchanged)
        return 0;
    return S_ISREG(stat.st_mode) ? send_file(walk, file, &stat)
                                 : send_entry(walk, CONTROL_LEFT, LEFT_NOT_REGULAR, 0);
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
    struct file *folder = walk->levels[walk->depth - 1].folder;
    walk->name = NULL;
    TRY(folder->ops->list(folder, &walk->session->caller, take_one_name, walk));
    if (walk->name)
        return visit(walk);
    file_put(walk->levels[--walk->depth].folder);
    return 0;
}

int session_send_outputs(struct session *session)
{
    /* Neither a full ledger nor the modes that the guest chose may keep its files in. */
    session->kernel->ledger.limit = UINT64_MAX;
    session->caller.uid = session->caller.gid = 0;

    AUTO_FREE struct walk *walk = calloc(1, sizeof *walk);
    if (!walk)
        return -ENOMEM;
    walk->session = session;
    walk->room = session->kernel->config.limits.files;
    struct path_request home = session_path(session, NULL, ".");
    TRY(fs_open(&home, O_RDONLY | O_DIRECTORY, 0, &walk->levels[0].folder));

    int result = 0;
    for (walk->depth = 1; walk->depth && result == 0;)
        result = step(walk);
    while (walk->depth)
        file_put(walk->levels[--walk->depth].folder);
    return result;
}
