/* Streams a file's contents out and in. */
#include "fs/whole.h"
#include "sentry/jobs/files/request.h"

#include <fcntl.h>
#include <string.h>

#define GENERATED_MAX (16 * MIB)

static int write_all(struct visit *visit, struct file *file, size_t size, int64_t *position)
{
    struct io io = io_local(&visit->caller, visit->message.body, size);
    while (io.remaining)
        TRY(file_write(file, &io, position));
    return 0;
}

/* A file in /proc has no size until it has been read, so a copy stands in for it. */
static int capture(struct visit *visit, struct file **file, struct stat *stat)
{
    AUTO_FILE copy = NULL;
    for (;;) {
        struct io io = io_local(&visit->caller, visit->message.body, CONTROL_BODY_MAX);
        size_t size = (size_t)TRY(file_read(*file, &io, NULL));
        if (!size)
            break;
        if ((uint64_t)stat->st_size + size > GENERATED_MAX)
            return -EFBIG;
        if (!copy)
            TRY(fs_create_unnamed(visit->kernel->fs, &visit->caller, "capture", 0, &copy));
        TRY(write_all(visit, copy, size, &stat->st_size));
    }
    if (copy) {
        file_put(*file);
        *file = TAKE(copy);
    }
    return 0;
}

int open_for_sending(struct visit *visit, const struct path_request *path, int flags, struct file **file,
                     struct stat *stat)
{
    AUTO_DENTRY dentry = NULL;
    TRY(fs_lookup(path, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0, &dentry));
    TRY(dentry_stat(dentry, stat));
    if (!S_ISREG(stat->st_mode))
        return S_ISDIR(stat->st_mode) ? -EISDIR : -EINVAL;
    TRY(fs_open(path, flags | O_RDONLY | O_NONBLOCK, 0, file));
    /* Opening a host file learns its present size. */
    TRY(file_stat(*file, stat));
    return stat->st_size ? 0 : capture(visit, file, stat);
}

int send_whole_file(struct visit *visit, const char *path, struct file *file, const struct stat *stat)
{
    struct control_message *message = &visit->message;
    control_fill(message, (struct control_header){CONTROL_FILE, stat->st_mode, (uint64_t)stat->st_size}, path,
                 strlen(path));
    TRY(visit_send(visit));
    for (int64_t position = 0; position < stat->st_size;) {
        message->header = (struct control_header){.kind = CONTROL_DATA};
        message->body_size = (size_t)MIN(stat->st_size - position, CONTROL_BODY_MAX);
        struct io io = io_local(&visit->caller, message->body, message->body_size);
        while (io.remaining)
            if (!TRY(file_read(file, &io, &position)))
                return -ESTALE;
        TRY(visit_send(visit));
    }
    return 0;
}

int serve_read(struct file_call *call)
{
    AUTO_FILE file = NULL;
    struct stat stat;
    struct path_request path = visit_path(call->visit, NULL, call->path);
    TRY(open_for_sending(call->visit, &path, 0, &file, &stat));
    if ((uint64_t)stat.st_size > call->asked.limit)
        return -EFBIG;
    return send_whole_file(call->visit, "", file, &stat);
}

static int receive_contents(struct file_call *call, struct file *file)
{
    const struct control_message *message = &call->visit->message;
    for (int64_t position = 0;;) {
        TRY(visit_receive(call->visit));
        if (message->header.kind == CONTROL_DONE)
            return fs_truncate_file(file, &call->visit->caller, (uint64_t)position);
        if (message->header.kind != CONTROL_DATA)
            return -EPROTO;
        if (message->header.size > (uint64_t)(INT64_MAX - position))
            return -EFBIG;
        position += (int64_t)message->header.size;
        TRY(write_all(call->visit, file, message->body_size, &position));
    }
}

int serve_write(struct file_call *call)
{
    AUTO_FILE file = NULL;
    struct path_request path = visit_path(call->visit, NULL, call->path);
    int result = fs_open_replacement(&path, 0644, &file);
    if (result == -ENOENT) {
        TRY(make_parents(call->visit, call->path));
        result = fs_open_replacement(&path, 0644, &file);
    }
    TRY(result);
    TRY(receive_contents(call, file));
    if (call->asked.flags & FILES_SET_MODE)
        TRY(dentry_chmod(file->dentry, &call->visit->caller, call->asked.mode & ACCESSPERMS));
    return fs_replace(&path, file);
}
