#include "host/broker/writer.h"

#include "base/scope.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

/* No name takes less of the sandbox's memory than this, which bounds how many there can be. */
enum { LEAST_ENTRY_BYTES = 64 };

void writer_start(struct writer *writer, int root, const char *root_path, const struct limits *limits,
                  struct run_result *result)
{
    *writer = (struct writer){.root = root,
                              .root_path = root_path,
                              .result = result,
                              .room = limits->files,
                              .entries_left = limits->memory / LEAST_ENTRY_BYTES,
                              .parent = -1,
                              .file = -1};
}

static void note_left(struct writer *writer, enum left_reason reason)
{
    struct left_files *left = &writer->result->left;
    left->count++;
    left->over_limit += reason == LEFT_OVER_LIMIT;
    char *path = left->listed < LEFT_LISTED ? strdup(writer->path.text) : NULL;
    if (path)
        left->files[left->listed++] = (struct left_file){path, writer->size, reason};
}

static void discard_file(struct writer *writer)
{
    if (writer->file >= 0)
        close(take_fd(&writer->file));
    if (writer->temporary[0])
        unlinkat(writer->parent, writer->temporary, 0);
    writer->temporary[0] = '\0';
}

static void give_up_entry(struct writer *writer, int error)
{
    discard_file(writer);
    note_left(writer, LEFT_UNWRITABLE);
    if (!writer->first_error)
        writer->first_error = error;
    const char *cause = error == -ENOTDIR ? "a link or a file is in the way of its folder" : strerror(-error);
    problem_with_status(&writer->result->problem, STATUS_FAILED, "cannot write %s/%.700s: %s",
                        writer->root_path, writer->path.text, cause);
}

static int open_folder(int parent, const char *name, mode_t mode)
{
    const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int folder = openat(parent, name, flags);
    if (folder < 0 && errno == ENOENT && (!mkdirat(parent, name, mode) || errno == EEXIST))
        folder = openat(parent, name, flags);
    return (int)host_result(folder);
}

/* Makes `parent` the folder at `path`, which is empty or ends with a slash. New folders get `mode`. */
static int enter(struct writer *writer, struct path path, mode_t mode)
{
    size_t known = strlen(writer->parent_path.text);
    AUTO_FD folder = take_fd(&writer->parent);
    if (folder < 0 || strncmp(path.text, writer->parent_path.text, known) != 0) {
        scope_close(&folder);
        known = 0;
        folder = fcntl(writer->root, F_DUPFD_CLOEXEC, 0);
        TRY(host_result(folder));
    }
    writer->parent_path = path;
    for (char *rest = path.text + known; rest && *rest;) {
        int next = TRY(open_folder(folder, strsep(&rest, "/"), mode));
        close(folder);
        folder = next;
    }
    writer->parent = take_fd(&folder);
    return 0;
}

static int begin_file(struct writer *writer, mode_t guest_mode)
{
    const char *name = path_name(writer->path.text);
    TRY(enter(writer, path_format("%.*s", (int)(name - writer->path.text), writer->path.text), 0777));

    uint64_t random;
    TRY(host_result(getrandom(&random, sizeof random, 0)));
    char temporary[sizeof writer->temporary];
    snprintf(temporary, sizeof temporary, ".glovebox-%016lx", random);

    /* A file that replaces another is no more open to others than that one was. */
    mode_t mode = guest_mode & S_IXUSR ? 0777 : 0666;
    if (writer->as_copy)
        mode = guest_mode & ACCESSPERMS;
    struct stat old;
    if (!fstatat(writer->parent, name, &old, AT_SYMLINK_NOFOLLOW) && S_ISREG(old.st_mode))
        mode &= old.st_mode | S_IRWXU;
    writer->file = openat(writer->parent, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    TRY(host_result(writer->file));
    memcpy(writer->temporary, temporary, sizeof temporary);
    return 0;
}

/* The last piece is always written, which gives the file its size. */
static bool is_hole(const struct writer *writer, const char *data, size_t size)
{
    return writer->as_copy && writer->expected && size && !data[0] && !memcmp(data, data + 1, size - 1);
}

static int append(struct writer *writer, const char *data, size_t size)
{
    if (is_hole(writer, data, size))
        return lseek(writer->file, (off_t)size, SEEK_CUR) < 0 ? -errno : 0;
    for (size_t done = 0; done < size;)
        done += (size_t)TRY(host_result(TEMP_FAILURE_RETRY(write(writer->file, data + done, size - done))));
    if (writer->expected)
        return 0;
    TRY(host_result(close(take_fd(&writer->file))));
    TRY(host_result(
        renameat(writer->parent, writer->temporary, writer->parent, path_name(writer->path.text))));
    writer->temporary[0] = '\0';
    return 0;
}

static int accept_data(struct writer *writer, const struct control_message *message)
{
    if (!writer->expected || message->body_size != MIN(writer->expected, CONTROL_BODY_MAX))
        return -EPROTO;
    writer->expected -= message->body_size;
    int result = writer->file < 0 ? 0 : append(writer, message->body, message->body_size);
    if (result < 0)
        give_up_entry(writer, result);
    return 0;
}

static int write_entry(struct writer *writer, const struct control_header *header)
{
    if (header->kind == CONTROL_FOLDER) {
        struct path folder = path_format("%s/", writer->path.text);
        mode_t mode = writer->as_copy ? (header->detail & ACCESSPERMS) | S_IRWXU : 0777;
        return folder.text[0] ? enter(writer, folder, mode) : -ENAMETOOLONG;
    }
    writer->room -= header->size;
    writer->expected = header->size;
    TRY(begin_file(writer, header->detail));
    return append(writer, NULL, 0);
}

int writer_accept(struct writer *writer, const struct control_message *message)
{
    const struct control_header *header = &message->header;
    if (header->kind == CONTROL_DATA)
        return accept_data(writer, message);
    if (header->kind == CONTROL_LEFT && writer->as_copy && writer->expected) {
        discard_file(writer);
        writer->expected = 0;
    }
    if (writer->root < 0 || writer->expected || !writer->entries_left ||
        memchr(message->body, '\0', message->body_size))
        return -EPROTO;
    writer->entries_left--;
    writer->size = header->size;
    writer->path = path_format("%.*s", (int)MIN(message->body_size, PATH_MAX - 1), message->body);

    if (header->kind == CONTROL_LEFT && header->detail < LEFT_UNWRITABLE) {
        note_left(writer, header->detail);
        return 0;
    }
    bool allowed =
        header->kind == CONTROL_FOLDER || (header->kind == CONTROL_FILE && header->size <= writer->room);
    if (!allowed || message->body_size >= PATH_MAX || !path_is_plain(writer->path.text))
        return -EPROTO;
    int result = write_entry(writer, header);
    if (result < 0)
        give_up_entry(writer, result);
    return 0;
}

void writer_finish(struct writer *writer)
{
    discard_file(writer);
    if (writer->parent >= 0)
        close(take_fd(&writer->parent));
}
