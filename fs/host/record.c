/* The host files that processes have open or mapped. A restore opens them all before anything maps one. */
#include "fs/record.h"
#include "base/scope.h"
#include "fs/host/client.h"
#include "fs/host/file.h"
#include "fs/tree/regular.h"

#include <string.h>

/* Enough to keep the broker busy. The host limits the descriptors that are on their way. */
enum { REQUESTS_AHEAD = 2 };

struct used_file {
    struct host_file *file;
    struct host_stamp stamp;
    bool mapped, checked;
};

struct used_files {
    struct ledger *ledger;
    size_t count;
    struct used_file each[];
};

static const struct field fields[] = {
    FIELD_ANY(struct used_file, stamp.size),
    FIELD_ANY(struct used_file, stamp.seconds),
    FIELD_ANY(struct used_file, stamp.nanoseconds),
    FIELD_ANY(struct used_file, mapped),
};

/* A file that has been copied up no longer depends on the host. One open only to be written was never opened.
 */
static bool depends_on_host(const struct host_file *file)
{
    return regular_of(file->inode)->content.ops == &host_content_ops && file->stamped;
}

static void save_used(struct saver *saver, void *object)
{
    struct fs *fs = object;
    size_t count = 0;
    LIST_FOR_EACH(file, &fs->used_host_files, struct host_file, used_link)
        count += depends_on_host(file);
    save_number(saver, count);
    LIST_FOR_EACH(file, &fs->used_host_files, struct host_file, used_link) {
        if (depends_on_host(file)) {
            struct used_file used = {.stamp = file->stamp, .mapped = file->pins};
            save_inode(saver, file->inode);
            save_fields(saver, &used, fields);
        }
    }
}

/* It opens the file by itself if no batch has. */
static void check(struct restorer *restorer, struct used_file *used)
{
    struct host_file *file = used->file;
    int result = host_file_pin(file);
    if (result == -ENFILE || result == -EMFILE || result == -ENOMEM)
        restore_try(restorer, result);
    if (result < 0)
        restore_fail(restorer, RESTORE_HOST_CHANGED,
                     "the host's %s, which it was using, cannot be opened: %s", file->origin,
                     strerrordesc_np(-result));
    if (file->stamp.size != used->stamp.size || file->stamp.seconds != used->stamp.seconds ||
        file->stamp.nanoseconds != used->stamp.nanoseconds)
        restore_fail(restorer, RESTORE_HOST_CHANGED, "the host's %s, which it was using, has changed",
                     file->origin);
    used->checked = true;
    if (!used->mapped)
        host_file_unpin(file);
}

/* Gives the number of files that it asked for. */
static size_t request(struct restorer *restorer, const struct used_file *first, size_t left)
{
    const char *paths[CHANNEL_MAX_FDS];
    size_t count = MIN(left, COUNT_OF(paths));
    for (size_t i = 0; i < count; i++)
        paths[i] = first[i].file->origin;
    long taken = host_request_files(restorer->fs, paths, count);
    if (taken < 0)
        restore_fail(restorer, RESTORE_HOST_CHANGED, "the host's files cannot be reached");
    return (size_t)taken;
}

static void receive(struct restorer *restorer, struct used_file *first, size_t count)
{
    struct host_answer answer = {0};
    struct channel_fds fds = {.count = 0};
    host_receive_files(restorer->fs, &answer, &fds);
    for (size_t i = 0; i < fds.count; i++) {
        AUTO_FD fd = fds.fds[i];
        const struct view_entry *entry = host_answer_next(&answer);
        if (i >= count || !entry || first[i].file->fd >= 0)
            continue;
        host_file_adopt(first[i].file, take_fd(&fd), entry);
        check(restorer, &first[i]);
    }
}

static void open_in_batches(struct restorer *restorer, struct used_files *all)
{
    size_t sizes[REQUESTS_AHEAD] = {0}, asked = 0, answered = 0;
    for (size_t turn = 0; answered < all->count; turn = (turn + 1) % REQUESTS_AHEAD) {
        if (sizes[turn])
            receive(restorer, all->each + answered, sizes[turn]);
        answered += sizes[turn];
        sizes[turn] = asked < all->count ? request(restorer, all->each + asked, all->count - asked) : 0;
        asked += sizes[turn];
    }
}

static void *restore_used(struct restorer *restorer)
{
    size_t count = restore_count(restorer, SIZE_MAX);
    struct used_files *all = restore_alloc(restorer, sizeof *all + count * sizeof *all->each);
    *all = (struct used_files){restorer->ledger, count};
    for (struct used_file *used = all->each; used < all->each + count; used++) {
        struct regular *regular = regular_of(restore_inode(restorer));
        restore_require(restorer, regular && regular->host);
        used->file = regular->host;
        restore_fields(restorer, used, fields);
    }
    open_in_batches(restorer, all);
    for (struct used_file *used = all->each; used < all->each + count; used++)
        if (!used->checked)
            check(restorer, used);
    return all;
}

/* By now the mappings have pins of their own. */
static void release_used(void *object)
{
    struct used_files *all = object;
    for (size_t i = 0; i < all->count; i++)
        if (all->each[i].mapped)
            host_file_unpin(all->each[i].file);
    ledger_free(all->ledger, all);
}

const struct object_kind host_files_kind = {
    .tag = "host", .save = save_used, .restore = restore_used, .release = release_used};

void fs_save_host_files(struct saver *saver, struct fs *fs)
{
    save_object(saver, &host_files_kind, fs);
}
