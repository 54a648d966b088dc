/* Puts the script and the --in files into the working folder. */
#include "base/channel.h"
#include "fs/paths.h"
#include "sentry/session/originals.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static int record(struct session *session, const char *path, int flags)
{
    if (!session->kernel->config.collect)
        return 0;
    AUTO_FILE file = NULL;
    struct path_request request = session_path(session, NULL, path);
    TRY(fs_open(&request, flags | O_NOFOLLOW, 0, &file));
    return originals_record(session, path, file);
}

static int make_folder(struct session *session, const char *path)
{
    struct path_request request = session_path(session, NULL, path);
    int result = fs_mkdir(&request, 0755);
    return result < 0 && result != -EEXIST ? result : record(session, path, O_PATH);
}

static int make_link(struct session *session, const char *path)
{
    struct path_request request = session_path(session, NULL, path);
    TRY(fs_symlink(&request, session->message.body + strlen(path) + 1));
    return record(session, path, O_PATH);
}

/* Writes DATA into the file, and leaves the first other message in session->message. */
static int receive_contents(struct session *session, struct file *file)
{
    struct control_message *message = &session->message;
    for (;;) {
        TRY(control_receive(CHANNEL_CONTROL, message, 0));
        if (message->header.kind != CONTROL_DATA)
            return 0;
        struct io io = io_local(&session->caller, message->body, message->body_size);
        while (io.remaining)
            TRY(file_write(file, &io, NULL));
    }
}

static int make_file(struct session *session, const char *path)
{
    AUTO_FILE file = NULL;
    struct path_request request = session_path(session, NULL, path);
    TRY(fs_open(&request, O_WRONLY | O_CREAT | O_EXCL, session->message.header.detail, &file));
    TRY(receive_contents(session, file));
    return record(session, path, O_RDONLY);
}

/* Makes the entry in session->message, and receives the message after it. */
static int receive_entry(struct session *session, const char *path)
{
    switch (session->message.header.kind) {
    case CONTROL_FILE:
        return make_file(session, path);
    case CONTROL_FOLDER:
        TRY(make_folder(session, path));
        break;
    case CONTROL_LINK:
        TRY(make_link(session, path));
        break;
    default:
        return -EPROTO;
    }
    return control_receive(CHANNEL_CONTROL, &session->message, 0);
}

/* The folders that lead to exposed host files are not the guest's work. */
static int record_exposed_parents(struct session *session, char *path)
{
    for (char **exposed = session->kernel->config.exposed; *exposed; exposed++) {
        snprintf(path, PATH_MAX, "%s", *exposed);
        for (char *slash; (slash = strrchr(path, '/'));) {
            *slash = '\0';
            TRY(record(session, path, O_PATH));
        }
    }
    return 0;
}

/* `path` names the entry at fault. */
static int receive_entries(struct session *session, char *path)
{
    struct path_request home = session_path(session, NULL, GUEST_HOME);
    TRY(fs_chdir(&home));
    TRY(control_receive(CHANNEL_CONTROL, &session->message, 0));
    while (session->message.header.kind != CONTROL_DONE) {
        snprintf(path, PATH_MAX, "%.*s", PATH_MAX - 1, session->message.body);
        TRY(receive_entry(session, path));
    }
    return record_exposed_parents(session, path);
}

int session_receive_inputs(struct session *session)
{
    char path[PATH_MAX] = "the inputs";
    session->context = fs_context_create(session->kernel->fs);
    int result = session->context ? receive_entries(session, path) : -ENOMEM;
    if (result == 0)
        return 0;
    if (session->context)
        fs_context_put(TAKE(session->context));
    if (result == -ENOMEM || result == -ENOSPC)
        kernel_fail(session->kernel, STATUS_FAILED,
                    "no room for %s within the memory limit; raise it with --memory, or use --mount", path);
    else
        kernel_fail(session->kernel, STATUS_FAILED, "cannot copy %s into the sandbox: %s", path,
                    strerrordesc_np(-result));
    return result;
}
