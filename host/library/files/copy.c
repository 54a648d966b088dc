#include "host/library/files/copy.h"

#include "base/scope.h"

#include <string.h>

int copier_run(const char *sandbox, const glovebox_copy *copy, int (*work)(struct copier *copier),
               glovebox_error *error)
{
    if (!copy->guest_path || !copy->host_path || !copy->host_path[0])
        return files_fail(error, -EINVAL, "a copy needs a path on each side");
    AUTO_FREE struct copier *copier = calloc(1, sizeof *copier);
    if (!copier)
        return files_fail(error, -ENOMEM, "out of memory");
    copier->copy = copy;
    copier->error = error;
    copier->guest_path = copy->guest_path[0] ? copy->guest_path : ".";
    copier->session.client.cancelled = copy->cancelled;
    TRY(file_session_open(&copier->session, sandbox, copy->timeout, error));
    int result = work(copier);
    visit_close(&copier->session.visit);
    return result < 0 ? result : copier->left_some;
}

int copier_guest_mode(struct copier *copier)
{
    struct file_client *client = &copier->session.client;
    TRY(file_client_begin(client, FILES_STAT, (struct file_request){.flags = FILES_FOLLOW},
                          copier->guest_path, NULL));
    while (TRY(file_client_await(client)) != NEWS_ENDED)
        continue;
    return (int)client->entry.mode;
}

void copier_leave(struct copier *copier, const char *path, enum left_reason reason)
{
    copier->left_some = true;
    if (copier->copy->left)
        copier->copy->left(copier->copy->state, path, left_reason_name(reason));
}

struct path copied_name(const char *source)
{
    size_t end = strlen(source);
    while (end && source[end - 1] == '/')
        end--;
    struct path name = path_format("%s", path_name(path_format("%.*s", (int)end, source).text));
    if (!strcmp(name.text, ".") || !strcmp(name.text, ".."))
        name.text[0] = '\0';
    return name;
}

struct path path_inside(const char *folder, const char *name)
{
    return path_format("%s%s%s", folder, !name[0] || ends_with(folder, "/") ? "" : "/", name);
}
