#include "sentry/jobs/inputs.h"

#include "fs/paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Writes DATA into the file, and leaves the first other message in visit->message. */
static int receive_contents(struct visit *visit, struct file *file)
{
    struct control_message *message = &visit->message;
    for (;;) {
        TRY(visit_receive(visit));
        if (message->header.kind != CONTROL_DATA)
            return 0;
        struct io io = io_local(&visit->caller, message->body, message->body_size);
        while (io.remaining)
            TRY(file_write(file, &io, NULL));
    }
}

/* Whatever cannot be removed shows as EEXIST afterwards. */
static void make_way(const struct visit *visit, const struct path_request *request)
{
    if (visit->kernel->restored || visit->kernel->config.mode == SENTRY_LASTING)
        (void)fs_unlink(request);
}

static int make_file(struct visit *visit, const struct path_request *request)
{
    AUTO_FILE file = NULL;
    make_way(visit, request);
    TRY(fs_open(request, O_WRONLY | O_CREAT | O_EXCL, visit->message.header.detail & ALLPERMS, &file));
    int error = receive_contents(visit, file);
    if (error)
        (void)fs_unlink(request);
    return error;
}

static int make_link(struct visit *visit, const struct path_request *request)
{
    size_t target = strlen(visit->message.body) + 1;
    if (target > visit->message.body_size)
        return -EPROTO;
    make_way(visit, request);
    return fs_symlink(request, visit->message.body + target);
}

static int make_folder(const struct path_request *request)
{
    int error = fs_mkdir(request, 0755);
    return error == -EEXIST ? 0 : error;
}

/* Makes the entry in visit->message, and receives the message after it. */
static int receive_entry(struct visit *visit, const struct path_request *request)
{
    switch (visit->message.header.kind) {
    case CONTROL_FILE:
        return make_file(visit, request);
    case CONTROL_FOLDER:
        TRY(make_folder(request));
        break;
    case CONTROL_LINK:
        TRY(make_link(visit, request));
        break;
    default:
        return -EPROTO;
    }
    return visit_receive(visit);
}

/* `path` names the entry at fault. */
static int receive_entries(struct visit *visit, struct fs_context *folder, char path[PATH_MAX])
{
    TRY(visit_receive(visit));
    while (visit->message.header.kind != CONTROL_DONE) {
        (void)snprintf(path, PATH_MAX, "%.*s", PATH_MAX - 1, visit->message.body);
        TRY(receive_entry(visit, &(struct path_request){&visit->caller, folder, NULL, path}));
    }
    return 0;
}

int inputs_take(struct visit *visit, struct fs_context *folder, char problem[INPUT_PROBLEM_BYTES])
{
    char path[PATH_MAX] = "the inputs";
    int error = receive_entries(visit, folder, path);
    if (error == -ENOMEM || error == -ENOSPC)
        (void)snprintf(problem, INPUT_PROBLEM_BYTES,
                       "no room for %.800s within the memory limit; raise it with --memory, or use --mount",
                       path);
    else if (error)
        (void)snprintf(problem, INPUT_PROBLEM_BYTES, "cannot copy %.800s into the sandbox: %s", path,
                       strerrordesc_np(-error));
    return error;
}
