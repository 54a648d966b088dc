/* Copies a sandbox's file or folder to the host, through the broker's writer. The caller alone chooses the
 * target: the sentry names only what lies inside a folder. */
#include "base/scope.h"
#include "host/broker/sink.h"
#include "host/broker/writer.h"
#include "host/library/files/copy.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

struct destination {
    struct writer writer;
    struct run_result result;
};

static uint64_t size_limit(const struct copier *copier)
{
    return copier->copy->max_bytes ? copier->copy->max_bytes : copier->session.visit.limits.files;
}

static int cannot_read(struct copier *copier, int failure)
{
    return file_session_fail(&copier->session, failure, "read", copier->guest_path, copier->error);
}

static int begin(struct copier *copier, enum file_operation operation)
{
    return file_client_begin(&copier->session.client, operation,
                             (struct file_request){.limit = size_limit(copier)}, copier->guest_path, NULL);
}

static int write_piece(const struct sink *sink, const struct file_client *client)
{
    for (size_t done = 0; done < client->message.body_size;) {
        long written = sink_write(sink, client->message.body + done, client->message.body_size - done);
        if (written != -EAGAIN)
            done += (size_t)TRY(written);
        else if (poll(&(struct pollfd){sink->fd, POLLOUT, 0}, 1, 100) <= 0)
            TRY(file_client_check_time(client));
    }
    return 0;
}

static int stream_to(struct copier *copier, int fd, const char *name)
{
    struct file_client *client = &copier->session.client;
    CLEANUP(sink_close) struct sink sink = sink_open(fd);
    int news = begin(copier, FILES_READ);
    while (news >= 0 && news != NEWS_ENDED) {
        news = file_client_await(client);
        int result = news == NEWS_DATA ? write_piece(&sink, client) : 0;
        if (result < 0)
            return files_fail_on_host(result, "write", name, copier->error);
    }
    return news < 0 ? cannot_read(copier, news) : 0;
}

/* Passes on at once what the writer has listed, so that its list never fills. */
static void report_left(struct copier *copier, struct left_files *left)
{
    for (size_t i = 0; i < left->listed; i++) {
        struct path whole = path_inside(copier->guest_path, left->files[i].path);
        copier_leave(copier, whole.text[0] ? whole.text : left->files[i].path, left->files[i].reason);
        free(left->files[i].path);
    }
    left->listed = 0;
}

/* With a `name` it takes one file, and without, a folder's contents. Gives the client's failure. */
static int receive(struct copier *copier, struct destination *to, const char *name)
{
    struct file_client *client = &copier->session.client;
    TRY(begin(copier, name ? FILES_READ : FILES_EXPORT));
    for (int news; (news = TRY(file_client_await(client))) != NEWS_ENDED;) {
        if (name && news == NEWS_STARTED)
            control_fill(&client->message, client->message.header, name, strlen(name));
        TRY(writer_accept(&to->writer, &client->message));
        if (!name)
            report_left(copier, &to->result.left);
        else if (to->result.problem.status)
            return 0;
    }
    return writer_between_files(&to->writer) ? 0 : -EPROTO;
}

static int write_into(struct copier *copier, int folder, const char *folder_path, const char *name)
{
    AUTO_FREE struct destination *to = calloc(1, sizeof *to);
    if (!to)
        return files_fail(copier->error, -ENOMEM, "out of memory");
    struct limits limits = {.memory = copier->session.visit.limits.memory, .files = size_limit(copier)};
    writer_start(&to->writer, folder, folder_path, &limits, &to->result);
    to->writer.as_copy = true;
    int result = receive(copier, to, name);
    writer_finish(&to->writer);
    if (result < 0)
        result = cannot_read(copier, result);
    else if (to->result.problem.status)
        result = files_fail(copier->error, to->writer.first_error, "%s", to->result.problem.message);
    result_free(&to->result);
    return result;
}

static int get_folder(struct copier *copier, mode_t mode, const char *target, bool named_by_caller)
{
    if (mkdir(target, (mode & ACCESSPERMS) | S_IRWXU) && errno != EEXIST)
        return files_fail_on_host(-errno, "make", target, copier->error);
    AUTO_FD folder = open(target, O_PATH | O_DIRECTORY | O_CLOEXEC | (named_by_caller ? 0 : O_NOFOLLOW));
    if (folder < 0 && errno == ENOTDIR)
        return files_fail(copier->error, -ENOTDIR, "cannot make %.400s: a link or a file is in its way",
                          target);
    if (folder < 0)
        return files_fail_on_host(-errno, "write", target, copier->error);
    return write_into(copier, folder, target, NULL);
}

static int get_file(struct copier *copier, const char *target)
{
    const char *name = path_name(target);
    if (!path_is_plain(name))
        return files_fail_on_host(strlen(name) > NAME_MAX ? -ENAMETOOLONG : -ENOTDIR, "write", target,
                                  copier->error);
    struct path parent = path_format("%.*s", (int)(name - target), target);
    AUTO_FD folder = open(parent.text[0] ? parent.text : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return files_fail_on_host(-errno, "write", target, copier->error);
    parent = name == target ? path_format(".") : path_format("%.*s", (int)(name - target) - 1, target);
    return write_into(copier, folder, parent.text, name);
}

/* A device or a FIFO that the caller names, such as /dev/null, is written to and never replaced. */
static int get_file_as(struct copier *copier, const char *target)
{
    struct stat status;
    if (!stat(target, &status) && !S_ISREG(status.st_mode)) {
        AUTO_FD fd = open(target, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return fd < 0 ? files_fail_on_host(-errno, "write", target, copier->error)
                      : stream_to(copier, fd, target);
    }
    if (!lstat(target, &status) && S_ISLNK(status.st_mode))
        return files_fail(copier->error, -ELOOP,
                          "cannot write %.400s: it is a link; name the file itself, or - for standard output",
                          target);
    return get_file(copier, target);
}

static int copy_out_work(struct copier *copier)
{
    const char *target = copier->copy->host_path;
    if (!strcmp(target, "-"))
        return stream_to(copier, STDOUT_FILENO, "standard output");
    int mode = copier_guest_mode(copier);
    if (mode < 0)
        return cannot_read(copier, mode);
    struct path name = copied_name(copier->guest_path);
    bool inside = name.text[0] && path_is_folder(target);
    struct path place = path_inside(target, inside ? name.text : "");
    if (!place.text[0])
        return files_fail_on_host(-ENAMETOOLONG, "write", target, copier->error);
    if (S_ISDIR(mode))
        return get_folder(copier, (mode_t)mode, place.text, !inside);
    return inside ? get_file(copier, place.text) : get_file_as(copier, target);
}

int glovebox_copy_out(const char *sandbox, const glovebox_copy *copy, glovebox_error *error)
{
    return copier_run(sandbox, copy, copy_out_work, error);
}
