/* Describes files, and sends whole folders. */
#include "sentry/jobs/files/walk.h"

#include <fcntl.h>
#include <string.h>

size_t entry_pack(char *to, struct file_entry entry, const char *path, const char *target)
{
    entry.path_length = (uint16_t)strlen(path);
    entry.target_length = (uint16_t)strlen(target);
    char *end = mempcpy(to, &entry, sizeof entry);
    end = stpcpy(end, path) + 1;
    return (size_t)(stpcpy(end, target) + 1 - to);
}

static void begin_entries(struct file_call *call)
{
    control_fill(&call->visit->message, (struct control_header){.kind = FILES_ENTRIES}, NULL, 0);
}

static int describe(struct file_call *call, const struct found *found)
{
    UNZEROED char target[PATH_MAX];
    long length = found->dentry ? dentry_read_link(found->dentry, &call->visit->caller, target) : 0;
    target[MAX(length, 0)] = '\0';
    struct file_entry entry = {.size = (uint64_t)found->stat.st_size,
                               .modified_seconds = found->stat.st_mtim.tv_sec,
                               .modified_nanoseconds = (uint32_t)found->stat.st_mtim.tv_nsec,
                               .mode = found->stat.st_mode,
                               .uid = found->stat.st_uid,
                               .gid = found->stat.st_gid,
                               .error = (uint16_t)-found->error};
    struct control_message *message = &call->visit->message;
    if (message->body_size + FILE_ENTRY_MAX > CONTROL_BODY_MAX) {
        TRY(visit_send(call->visit));
        begin_entries(call);
    }
    message->body_size += entry_pack(message->body + message->body_size, entry, found->path, target);
    return 0;
}

int serve_stat(struct file_call *call)
{
    AUTO_DENTRY dentry = NULL;
    struct path_request place = visit_path(call->visit, NULL, call->path);
    TRY(fs_lookup(&place, call->asked.flags & FILES_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW, &dentry));
    struct found found = {.path = call->other, .dentry = dentry};
    TRY(dentry_stat(dentry, &found.stat));
    TRY(dentry_path(dentry, call->other, sizeof call->other));
    begin_entries(call);
    TRY(describe(call, &found));
    return visit_send(call->visit);
}

int serve_list(struct file_call *call)
{
    begin_entries(call);
    TRY(walk_folder(call, call->asked.limit, describe));
    return call->visit->message.body_size ? visit_send(call->visit) : 0;
}

static int send_entry(struct file_call *call, const struct found *found, enum control_kind kind,
                      uint32_t detail)
{
    uint64_t size = S_ISREG(found->stat.st_mode) ? (uint64_t)found->stat.st_size : 0;
    control_fill(&call->visit->message, (struct control_header){kind, detail, size}, found->path,
                 strlen(found->path));
    return visit_send(call->visit);
}

static int export_file(struct file_call *call, const struct found *found)
{
    AUTO_FILE file = NULL;
    struct stat stat;
    if (open_for_sending(call->visit, &found->place, O_NOFOLLOW, &file, &stat) < 0)
        return send_entry(call, found, CONTROL_LEFT, LEFT_UNREADABLE);
    if ((uint64_t)stat.st_size > call->asked.limit)
        return send_entry(call, found, CONTROL_LEFT, LEFT_OVER_LIMIT);
    call->asked.limit -= (uint64_t)stat.st_size;
    int result = send_whole_file(call->visit, found->path, file, &stat);
    return result < 0
               ? send_entry(call, found, CONTROL_LEFT, result == -ESTALE ? LEFT_CHANGED : LEFT_UNREADABLE)
               : 0;
}

static int export_entry(struct file_call *call, const struct found *found)
{
    if (found->error)
        return send_entry(call, found, CONTROL_LEFT,
                          found->error == -ENAMETOOLONG ? LEFT_PATH_TOO_LONG : LEFT_UNREADABLE);
    if (S_ISDIR(found->stat.st_mode))
        return send_entry(call, found, CONTROL_FOLDER, found->stat.st_mode);
    return S_ISREG(found->stat.st_mode) ? export_file(call, found)
                                        : send_entry(call, found, CONTROL_LEFT, LEFT_NOT_REGULAR);
}

int serve_export(struct file_call *call)
{
    return walk_folder(call, UINT64_MAX, export_entry);
}
