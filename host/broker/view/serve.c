/* Answers the sentry's requests, each of which may be hostile. The work for one request is bounded. */
#include "base/channel.h"
#include "base/scope.h"
#include "base/view_message.h"
#include "host/broker/view/bytecode.h"
#include "host/broker/view/record.h"
#include "host/broker/view/resolve.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>

enum { LISTING_BYTES = 32 * KIB };

struct answer {
    struct view_reply reply;
    size_t used; /* of the entries */
    struct channel_fds fds;
};

/* The guest is not the host's owner, so it gets the owner's right to read and run. It can write only what
 * is its own, and nothing is set-id. */
static uint32_t guest_mode(const struct sight *sight)
{
    mode_t mode = sight->stat.st_mode;
    if (S_ISLNK(mode))
        return S_IFLNK | ACCESSPERMS;
    bool runnable = S_ISDIR(mode) || mode & (S_IXUSR | S_IXGRP | S_IXOTH);
    return (mode & S_IFMT) | (runnable ? 0755 : 0644);
}

/* False if there is no room. */
static bool add_entry(struct answer *answer, const char *name, const struct sight *sight)
{
    struct view_entry entry = {.size = (uint64_t)sight->stat.st_size,
                               .modified_seconds = sight->stat.st_mtim.tv_sec,
                               .modified_nanoseconds = (uint32_t)sight->stat.st_mtim.tv_nsec,
                               .mode = guest_mode(sight),
                               .flags = (sight->flags & VIEW_WRITABLE ? VIEW_ENTRY_WRITABLE : 0) |
                                        (sight->made_up ? VIEW_ENTRY_MADE_UP : 0) |
                                        (sight->flags & VIEW_ON_DEMAND ? 0 : VIEW_ENTRY_INSTALLED),
                               .name_length = (uint16_t)strlen(name),
                               .target_length = (uint16_t)strlen(sight->target)};
    size_t size = view_entry_bytes(&entry);
    if (size > sizeof answer->reply.entries - answer->used)
        return false;
    char *place = memset(answer->reply.entries + answer->used, 0, size);
    place = mempcpy(place, &entry, sizeof entry);
    stpcpy(stpcpy(place, name) + 1, sight->target);
    answer->used += size;
    return true;
}

static int serve_lookup(struct view *view, char *path, enum view_operation operation, struct answer *answer)
{
    char *name = strrchr(path, '/');
    if (!name)
        return -EINVAL;
    *name++ = '\0';
    const struct spot *spot;
    struct sight sight;
    TRY(view_find_folder(view, path, &spot));
    TRY(spot_look(view, spot, name, &sight));
    if (operation != VIEW_LOOKUP && S_ISREG(sight.stat.st_mode)) {
        int fd = TRY(spot_open(spot, name, &sight));
        answer->fds.fds[answer->fds.count++] = fd;
        bytecode_note_open(view, spot, name);
    } else if (operation == VIEW_OPEN_MANY) {
        return -ENOENT;
    }
    add_entry(answer, "", &sight);
    return 0;
}

/* Leaves out a name that the guest may not see, and sets `more` if the answer is full. */
static int offer_name(struct view *view, const struct spot *spot, const char *name, unsigned type,
                      struct answer *answer)
{
    struct sight sight;
    int result = spot_look(view, spot, name, &sight);
    if (result)
        return result == -EMFILE || result == -ENFILE || result == -ENOMEM ? result : 0;
    answer->reply.more = !add_entry(answer, name, &sight);
    return 0;
}

static int list_own(struct view *view, const struct spot *spot, struct answer *answer)
{
    uint64_t index = 0;
    for (const struct node *child = spot->node ? spot->node->first_child : NULL; child;
         child = child->sibling) {
        if (index++ < answer->reply.cursor.listed)
            continue;
        TRY(offer_name(view, spot, child->name, DT_UNKNOWN, answer));
        if (answer->reply.more)
            return 0;
        answer->reply.cursor.listed = index;
    }
    if (answer->reply.cursor.listed != index || !bytecode_covers(view, spot, PYCACHE, NULL))
        return 0;
    TRY(offer_name(view, spot, PYCACHE, DT_DIR, answer));
    answer->reply.cursor.listed += !answer->reply.more;
    return 0;
}

static int offer_file(struct view *view, const struct spot *spot, const char *name, unsigned type,
                      struct answer *answer)
{
    _Static_assert(CHANNEL_MAX_FDS * (sizeof(struct view_entry) + 2 * NAME_MAX) <
                       sizeof answer->reply.entries,
                   "descriptors run out first");
    answer->reply.more = type == DT_REG && answer->fds.count == CHANNEL_MAX_FDS;
    if (type != DT_REG || answer->reply.more)
        return 0;
    struct sight sight = {.flags = spot->flags};
    int fd = spot_open(spot, name, &sight);
    if (fd >= 0) {
        answer->fds.fds[answer->fds.count++] = fd;
        add_entry(answer, name, &sight);
        bytecode_note_open(view, spot, name);
    }
    return 0;
}

/* Reads at most `budget` bytes of the host's listing. */
static int list_host(struct view *view, const struct spot *spot, __typeof__(offer_name) *take, size_t budget,
                     struct answer *answer)
{
    struct view_reply *reply = &answer->reply;
    AUTO_FD fd = openat(spot->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || (reply->cursor.offset && lseek(fd, reply->cursor.offset, SEEK_SET) < 0))
        return -errno;

    UNZEROED _Alignas(struct dirent64) char records[LISTING_BYTES];
    while (budget >= sizeof(struct dirent64)) {
        long size = TRY((int)host_result(getdents64(fd, records, budget)));
        if (!size)
            return 0;
        for (long done = 0; done < size;) {
            const struct dirent64 *record = (const struct dirent64 *)(records + done);
            const char *name = records + done + offsetof(struct dirent64, d_name);
            if (step_valid(name, strlen(name)) && !node_child(spot->node, name))
                TRY(take(view, spot, name, record->d_type, answer));
            if (reply->more)
                return 0;
            reply->cursor.offset = record->d_off;
            done += record->d_reclen;
        }
        budget -= (size_t)size;
    }
    reply->more = true;
    return 0;
}

static int serve_list(struct view *view, const struct view_request *request, struct answer *answer)
{
    const struct spot *spot;
    TRY(view_find_folder(view, request->path, &spot));
    answer->reply.cursor = request->cursor;
    TRY(list_own(view, spot, answer));
    return answer->reply.more || spot->fd < 0 ? 0 : list_host(view, spot, offer_name, LISTING_BYTES, answer);
}

/* A log names only what the guest asked for. */
static int serve_folder(struct view *view, const struct view_request *request, struct answer *answer)
{
    const struct spot *spot;
    TRY(view_find_folder(view, request->path, &spot));
    if (spot->fd < 0 || spot->flags & VIEW_ON_DEMAND || view->log_room)
        return -EPERM;
    answer->reply.cursor = request->cursor;
    return list_host(view, spot, offer_file, LISTING_BYTES / 8, answer);
}

static int serve_foreseen(const struct view *view, struct answer *answer)
{
    if (view->log_room)
        return -EPERM;
    struct sight sight = {.stat.st_mode = S_IFLNK};
    for (size_t i = 0; i < view->foreseen.count; i++) {
        stpcpy(sight.target, view->foreseen.items[i]);
        add_entry(answer, "", &sight);
    }
    return 0;
}

/* Also turns "/" into the empty path. */
static int check_path(char *path, long path_size)
{
    if (path_size < 2 || strnlen(path, (size_t)path_size) != (size_t)path_size - 1 || path[0] != '/')
        return -EINVAL;
    if (!path[1])
        path[0] = '\0';
    while (*path++) {
        size_t length = strcspn(path, "/");
        if (!step_valid(path, length))
            return -EINVAL;
        path += length;
    }
    return 0;
}

static int serve_many(struct view *view, char *path, long left, struct answer *answer)
{
    while (answer->fds.count < CHANNEL_MAX_FDS && left > 0) {
        long size = (long)strnlen(path, (size_t)left) + 1;
        if (size > left || check_path(path, size) || serve_lookup(view, path, VIEW_OPEN_MANY, answer))
            break;
        path += size;
        left -= size;
    }
    return 0;
}

static int serve(struct view *view, struct view_request *request, long size, struct answer *answer)
{
    long path_size = size - (long)offsetof(struct view_request, path);
    if (path_size > 0 && request->operation == VIEW_OPEN_MANY)
        return serve_many(view, request->path, path_size, answer);
    TRY(check_path(request->path, path_size));
    if (request->operation == VIEW_OPEN_FOLDER)
        return serve_folder(view, request, answer);
    if (request->operation == VIEW_FORESEE)
        return serve_foreseen(view, answer);
    view_note(view, request->operation == VIEW_LIST, request->path);
    switch (request->operation) {
    case VIEW_LOOKUP:
    case VIEW_OPEN:
        return serve_lookup(view, request->path, (enum view_operation)request->operation, answer);
    case VIEW_LIST:
        return serve_list(view, request, answer);
    default:
        return -EINVAL;
    }
}

int view_serve(struct view *view, int channel)
{
    struct view_request request;
    long size = channel_receive(channel, &request, sizeof request, NULL, MSG_DONTWAIT);
    if (size == -EAGAIN)
        return 0;
    if (size <= 0 && size != -EMSGSIZE)
        return -EPIPE;

    view->asker_core = size > (long)offsetof(struct view_request, path) ? request.core : 0;
    size_t header_size = offsetof(struct view_reply, entries);
    struct answer answer;
    memset(&answer.reply, 0, header_size);
    answer.used = answer.fds.count = 0;
    answer.reply.error = serve(view, &request, size, &answer);
    if (answer.reply.error)
        channel_close_fds(&answer.fds);
    int result = channel_send(channel, &answer.reply, header_size + (answer.reply.error ? 0 : answer.used),
                              &answer.fds, MSG_DONTWAIT);
    channel_close_fds(&answer.fds);
    /* The host limits the descriptors that all of a user's processes have on their way. */
    if (result == -ETOOMANYREFS) {
        answer.reply.error = -ENFILE;
        result = channel_send(channel, &answer.reply, header_size, NULL, MSG_DONTWAIT);
    }
    return result ? -EPIPE : 0;
}

int view_asker_core(const struct view *view)
{
    return view->asker_core > 0 ? view->asker_core - 1 : -1;
}
