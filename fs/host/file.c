#include "fs/host/file.h"

#include "base/scope.h"
#include "fs/host/client.h"

#include <string.h>

enum { MAX_IDLE_FILES = 32 };

struct host_file *host_file_create(struct inode *inode, const char *origin)
{
    struct fs *fs = inode->fs;
    size_t size = strlen(origin) + 1;
    struct host_file *file = ledger_alloc_raw(fs->ledger, sizeof *file + size);
    if (!file)
        return NULL;
    *file = (struct host_file){.fs = fs, .fd = -1, .inode = inode};
    memcpy(file->origin, origin, size);
    return file;
}

static void leave_idle(struct host_file *file)
{
    struct fs *fs = file->fs;
    *(file->early ? &fs->early_host_file_count : &fs->idle_host_file_count) -= list_linked(&file->idle_link);
    file->early = false;
    list_remove(&file->idle_link);
}

static void close_file(struct host_file *file)
{
    leave_idle(file);
    if (file->fd >= 0)
        close(take_fd(&file->fd));
}

static void become_early(struct host_file *file, bool first_to_go)
{
    struct fs *fs = file->fs;
    file->early = true;
    (first_to_go ? list_prepend : list_append)(&fs->early_host_files, &file->idle_link);
    if (++fs->early_host_file_count > fs->early_host_file_limit)
        close_file(LIST_FIRST_OF(&fs->early_host_files, struct host_file, idle_link));
}

/* An installed file is often wanted again, by a link to it or by the next process. */
static void become_idle(struct host_file *file)
{
    struct fs *fs = file->fs;
    list_append(&fs->idle_host_files, &file->idle_link);
    if (++fs->idle_host_file_count <= MAX_IDLE_FILES)
        return;
    struct host_file *oldest = LIST_FIRST_OF(&fs->idle_host_files, struct host_file, idle_link);
    leave_idle(oldest);
    if (oldest->inode->installed)
        become_early(oldest, true);
    else
        close_file(oldest);
}

void fs_close_idle_files(struct fs *fs)
{
    LIST_FOR_EACH(file, &fs->early_host_files, struct host_file, idle_link)
        close_file(file);
    LIST_FOR_EACH(file, &fs->idle_host_files, struct host_file, idle_link)
        close_file(file);
}

void host_file_destroy(struct host_file *file)
{
    if (!file)
        return;
    close_file(file);
    ledger_free(file->fs->ledger, file);
}

static void take_over(struct host_file *file, int fd, const struct view_entry *entry)
{
    file->fd = fd;
    file->stamp = (struct host_stamp){entry->size, entry->modified_seconds, entry->modified_nanoseconds};
    file->stamped = true;
}

void host_file_adopt(struct host_file *file, int fd, const struct view_entry *entry)
{
    take_over(file, fd, entry);
    become_idle(file);
}

void host_file_adopt_early(struct host_file *file, int fd, const struct view_entry *entry)
{
    take_over(file, fd, entry);
    become_early(file, false);
}

void host_file_add_user(struct host_file *file)
{
    if (!file->users++)
        list_append(&file->fs->used_host_files, &file->used_link);
}

void host_file_drop_user(struct host_file *file)
{
    if (!--file->users)
        list_remove(&file->used_link);
}

static int fetch(struct host_file *file)
{
    struct host_answer answer;
    TRY(host_ask(file->fs, VIEW_OPEN, file->origin, (struct view_cursor){0}, &answer));
    const struct view_entry *entry = host_answer_next(&answer);
    if (answer.fd < 0)
        return S_ISREG(entry->mode) ? -ENFILE : -ESTALE;
    host_file_adopt(file, answer.fd, entry);
    return 0;
}

int host_file_pin(struct host_file *file)
{
    if (file->fd < 0)
        TRY(fetch(file));
    leave_idle(file);
    file->pins++;
    return file->fd;
}

void host_file_unpin(struct host_file *file)
{
    if (--file->pins == 0)
        become_idle(file);
}

int host_content_open(struct content *content)
{
    struct host_file *file = content->host;
    if (file->fd >= 0 && !file->early)
        return 0;
    TRY(host_file_pin(file));
    host_file_unpin(file);
    file->fs->version += content->size != file->stamp.size;
    content->size = file->stamp.size;
    return 0;
}

static long host_read(struct content *content, void *to, size_t size, uint64_t offset)
{
    int fd = TRY(host_file_pin(content->host));
    long result = host_result(TEMP_FAILURE_RETRY(pread(fd, to, size, (off_t)offset)));
    host_file_unpin(content->host);
    return result;
}

/* The host's holes show as zeros. */
static long host_seek(struct content *content, uint64_t offset, int whence)
{
    return (long)(whence == SEEK_DATA ? offset : content->size);
}

static uint64_t host_footprint(struct content *content)
{
    return PAGE_UP(content->size);
}

/* The host file belongs to the inode, as mappings of it may outlive a copy-up. */
static void host_release(struct content *content)
{
}

const struct content_ops host_content_ops = {
    .read = host_read, .seek = host_seek, .footprint = host_footprint, .release = host_release};

struct content host_content(struct host_file *file, uint64_t size)
{
    return (struct content){.ops = &host_content_ops, .fs = file->fs, .size = size, .host = file};
}
