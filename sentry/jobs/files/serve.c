/* Reads a file request, and serves those that only change names. */
#include "fs/whole.h"
#include "sentry/jobs/files/request.h"

#include <fcntl.h>
#include <string.h>

int make_parents(struct visit *visit, const char *path)
{
    char parent[PATH_MAX];
    struct path_request request = visit_path(visit, NULL, parent);
    for (const char *end = path + strspn(path, "/");;) {
        end = strchrnul(end, '/');
        end += strspn(end, "/");
        if (!*end)
            return 0;
        *(char *)mempcpy(parent, path, (size_t)(end - path)) = '\0';
        int result = fs_mkdir(&request, 0755);
        if (result < 0 && result != -EEXIST)
            return result;
        TRY(caller_yield(&visit->caller));
    }
}

static int serve_make_folder(struct file_call *call)
{
    struct path_request path = visit_path(call->visit, NULL, call->path);
    TRY(make_parents(call->visit, call->path));
    int made = fs_mkdir(&path, 0755);
    TRY(made == -EEXIST ? 0 : made);
    AUTO_DENTRY folder = NULL;
    struct stat stat;
    if (fs_lookup(&path, 0, &folder) < 0 || dentry_stat(folder, &stat) < 0 || !S_ISDIR(stat.st_mode))
        return -ENOTDIR;
    if (made < 0 || !(call->asked.flags & FILES_SET_MODE) ||
        (stat.st_mode & ACCESSPERMS) == (call->asked.mode & ACCESSPERMS))
        return made;
    return dentry_chmod(folder, path.caller, call->asked.mode & ACCESSPERMS);
}

static int serve_rename(struct file_call *call)
{
    struct path_request from = visit_path(call->visit, NULL, call->path);
    struct path_request to = visit_path(call->visit, NULL, call->other);
    int result = fs_rename(&from, &to, 0);
    AUTO_DENTRY source = NULL;
    if (result != -ENOENT || fs_lookup(&from, AT_SYMLINK_NOFOLLOW, &source) < 0)
        return result;
    TRY(make_parents(call->visit, call->other));
    return fs_rename(&from, &to, 0);
}

static int serve_remove(struct file_call *call)
{
    struct path_request path = visit_path(call->visit, NULL, call->path);
    if (call->asked.flags & FILES_RECURSIVE)
        return fs_remove_tree(&path);
    int result = fs_unlink(&path);
    return result == -EISDIR ? fs_rmdir(&path) : result;
}

static int serve_make_link(struct file_call *call)
{
    struct path_request path = visit_path(call->visit, NULL, call->path);
    int result = fs_symlink(&path, call->other);
    if (result != -EEXIST)
        return result;
    TRY(fs_unlink(&path));
    return fs_symlink(&path, call->other);
}

/* Gives the offset that follows the string. */
static long take_string(const struct control_message *message, size_t offset, char *text)
{
    size_t length = offset < message->body_size ? strlen(message->body + offset) : PATH_MAX;
    if (length >= PATH_MAX || offset + length == message->body_size)
        return -EPROTO;
    memcpy(text, message->body + offset, length + 1);
    return (long)(offset + length + 1);
}

static int serve(struct visit *visit, uint32_t operation)
{
    static int (*const operations[])(struct file_call * call) = {
        [FILES_READ] = serve_read,
        [FILES_WRITE] = serve_write,
        [FILES_STAT] = serve_stat,
        [FILES_LIST] = serve_list,
        [FILES_MAKE_FOLDER] = serve_make_folder,
        [FILES_RENAME] = serve_rename,
        [FILES_REMOVE] = serve_remove,
        [FILES_WATCH] = serve_watch,
        [FILES_MAKE_LINK] = serve_make_link,
        [FILES_EXPORT] = serve_export,
    };
    struct file_call call = {.visit = visit};
    long offset = TRY(take_string(&visit->message, sizeof call.asked, call.path));
    TRY(take_string(&visit->message, (size_t)offset, call.other));
    memcpy(&call.asked, visit->message.body, sizeof call.asked);
    return operation < COUNT_OF(operations) ? operations[operation](&call) : -EPROTO;
}

int files_serve(struct visit *visit)
{
    uint32_t operation = visit->message.header.detail;
    int result = serve(visit, operation);
    if (result == -ENOMEM)
        result = -ENOSPC;
    /* These mean that the visit is over, and the client is told why in another way. */
    if (result == -EPIPE || result == -EINTR || result == -ERESTARTSYS)
        return result;
    TRY(visit_reply(visit, (struct control_header){CONTROL_DONE, (uint32_t)-result, 0}, NULL, 0));
    return operation == FILES_WRITE || result == -EPROTO ? result : 0;
}
