/* Copies a host file, folder or stream into a sandbox. It stops at the first thing that the sandbox refuses.
 */
#include "base/scope.h"
#include "host/library/files/copy.h"

#include <fcntl.h>
#include <fts.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

struct source {
    int fd;
    bool sparse;
    int failure; /* the host's */
};

static int send_message(struct file_client *client, struct control_header header, size_t size)
{
    while (!TRY(file_client_send(client, header, client->message.body, size, NEVER)))
        continue;
    return 0;
}

/* Moves to the next data, or to the end. Gives how far that was. */
static uint64_t skip_hole(int fd)
{
    off_t here = lseek(fd, 0, SEEK_CUR);
    off_t data = lseek(fd, here, SEEK_DATA);
    if (data < 0 && errno == ENXIO)
        data = lseek(fd, 0, SEEK_END);
    return data > here ? (uint64_t)(data - here) : 0;
}

/* A stream may be silent for long, so the deadline and the sandbox are looked at meanwhile. */
static long read_piece(struct file_client *client, struct source *source, bool regular)
{
    for (;;) {
        struct pollfd readable = {.fd = source->fd, .events = POLLIN};
        if (regular || poll(&readable, 1, 100) > 0) {
            long size = host_result(read(source->fd, client->message.body, CONTROL_BODY_MAX));
            if (size >= 0)
                return size;
            if (size != -EAGAIN && size != -EINTR)
                return source->failure = (int)size;
        }
        TRY(file_client_next(client, 0));
    }
}

static int send_contents(struct file_client *client, struct source *source, bool regular)
{
    for (long size = 1; size;) {
        uint64_t hole = source->sparse ? skip_hole(source->fd) : 0;
        size = TRY(read_piece(client, source, regular));
        if (size || hole)
            TRY(send_message(client, (struct control_header){CONTROL_DATA, 0, hole}, (size_t)size));
    }
    TRY(send_message(client, (struct control_header){.kind = CONTROL_DONE}, 0));
    return file_client_await(client);
}

static int put_file(struct copier *copier, int fd, const char *name, const char *place)
{
    struct stat status;
    if (fstat(fd, &status))
        return files_fail_on_host(-errno, "read", name, copier->error);
    bool regular = S_ISREG(status.st_mode);
    struct source source = {
        fd, regular && status.st_size > CONTROL_BODY_MAX && status.st_blocks * S_BLKSIZE < status.st_size, 0};
    struct file_request request = {.flags = regular && fd != STDIN_FILENO ? FILES_SET_MODE : 0,
                                   .mode = status.st_mode};
    struct file_client *client = &copier->session.client;
    int result = file_client_begin(client, FILES_WRITE, request, place, NULL);
    if (result == 0)
        result = send_contents(client, &source, regular);
    if (source.failure)
        return files_fail_on_host(source.failure, "read", name, copier->error);
    return result < 0 ? file_session_fail(&copier->session, result, "write", place, copier->error) : 0;
}

static int make(struct copier *copier, enum file_operation operation, mode_t mode, const char *place,
                const char *target)
{
    struct file_client *client = &copier->session.client;
    file_client_begin(client, operation, (struct file_request){FILES_SET_MODE, mode | S_IRWXU, 0}, place,
                      target);
    int result = file_client_await(client);
    return result < 0 && result != -EEXIST
               ? file_session_fail(&copier->session, result, "make", place, copier->error)
               : 0;
}

static int put_found(struct copier *copier, const FTSENT *found, const char *place)
{
    if (!place[0]) {
        copier_leave(copier, found->fts_path, LEFT_PATH_TOO_LONG);
        return 0;
    }
    if (found->fts_info == FTS_D)
        return make(copier, FILES_MAKE_FOLDER, found->fts_statp->st_mode, place, NULL);
    if (found->fts_info == FTS_SL) {
        struct path target = path_link_target(found->fts_path);
        if (target.text[0])
            return make(copier, FILES_MAKE_LINK, 0, place, target.text);
    } else if (found->fts_info == FTS_F) {
        AUTO_FD fd = open(found->fts_path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
        if (fd >= 0)
            return put_file(copier, fd, found->fts_path, place);
    }
    copier_leave(copier, found->fts_path,
                 found->fts_info == FTS_DEFAULT ? LEFT_NOT_REGULAR : LEFT_UNREADABLE);
    return 0;
}

static int put_folder(struct copier *copier, const char *source, const char *place)
{
    char *roots[] = {(char *)source, NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    if (!walk)
        return files_fail_on_host(-errno, "read", source, copier->error);
    int result = 0;
    while (result == 0) {
        errno = 0;
        const FTSENT *found = fts_read(walk);
        if (!found) {
            result = errno ? files_fail_on_host(-errno, "read", source, copier->error) : 0;
            break;
        }
        const char *rest = found->fts_path + strlen(source);
        if (found->fts_info != FTS_DP)
            result = put_found(copier, found, path_inside(place, rest + strspn(rest, "/")).text);
    }
    fts_close(walk);
    return result;
}

static int copy_in_work(struct copier *copier)
{
    const char *source = copier->copy->host_path, *target = copier->guest_path;
    if (!strcmp(source, "-"))
        return put_file(copier, STDIN_FILENO, "standard input", target);
    AUTO_FD fd = open(source, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return files_fail_on_host(-errno, "read", source, copier->error);
    int mode = copier_guest_mode(copier);
    if (mode < 0 && mode != -ENOENT)
        return file_session_fail(&copier->session, mode, "write", target, copier->error);
    bool folder = path_is_folder(source);
    bool inside = mode < 0 ? !folder && ends_with(target, "/") : S_ISDIR(mode);
    struct path place = path_inside(target, inside ? copied_name(source).text : "");
    if (!place.text[0])
        return files_fail_on_host(-ENAMETOOLONG, "write", target, copier->error);
    return folder ? put_folder(copier, source, place.text) : put_file(copier, fd, source, place.text);
}

int glovebox_copy_in(const char *sandbox, const glovebox_copy *copy, glovebox_error *error)
{
    return copier_run(sandbox, copy, copy_in_work, error);
}
