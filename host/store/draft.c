#include "base/scope.h"
#include "host/store/entries.h"
#include "host/store/store.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#define DRAFT_PREFIX ".draft-"

static struct draft unopened_draft(int folder)
{
    struct draft draft = {.folder = folder, .fd = -1};
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) != sizeof number)
        number = (uint64_t)monotonic_now() ^ (uint64_t)gettid() << 40;
    snprintf(draft.name, sizeof draft.name, DRAFT_PREFIX "%016lx", number);
    return draft;
}

/* -EAGAIN if a sweep took it before it was locked. */
static int try_draft(struct draft *draft, bool is_folder)
{
    if (is_folder)
        TRY((int)host_result(mkdirat(draft->folder, draft->name, 0700)));
    int flags = is_folder ? O_RDONLY | O_DIRECTORY : O_RDWR | O_CREAT | O_EXCL;
    AUTO_FD fd = openat(draft->folder, draft->name, flags | O_CLOEXEC, 0600);
    if (fd < 0)
        return is_folder && errno == ENOENT ? -EAGAIN : -errno;
    if ((flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) || !is_named(fd, draft->folder, draft->name))
        return -EAGAIN;
    draft->fd = take_fd(&fd);
    return 0;
}

static int open_draft(struct draft *draft, int folder, bool is_folder)
{
    int result;
    do {
        *draft = unopened_draft(folder);
        result = try_draft(draft, is_folder);
    } while (result == -EAGAIN);
    return result;
}

int draft_open(struct draft *draft, int folder)
{
    return open_draft(draft, folder, false);
}

int draft_open_folder(struct draft *draft, int folder)
{
    return open_draft(draft, folder, true);
}

void draft_discard(struct draft *draft)
{
    if (draft->fd >= 0)
        delete_entry(draft->folder, draft->name);
    store_unlock(&(int){take_fd(&draft->fd)});
}

int draft_commit(struct draft *draft, const char *name, bool durable)
{
    if ((durable && fsync(draft->fd)) || renameat(draft->folder, draft->name, draft->folder, name)) {
        int error = -errno;
        draft_discard(draft);
        return error;
    }
    store_unlock(&(int){take_fd(&draft->fd)});
    return durable ? (int)host_result(fsync(draft->folder)) : 0;
}

/* A rename replaces no folder that has anything in it. */
int draft_commit_folder(struct draft *draft, const char *name, bool durable)
{
    int result = draft_commit(draft, name, durable);
    return result == -ENOTEMPTY || result == -ENOTDIR ? -EEXIST : result;
}

static int sweep_entry(int folder, const char *name, void *context)
{
    if (!starts_with(name, DRAFT_PREFIX))
        return 0;
    AUTO_LOCK fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB))
        delete_entry(folder, name);
    return 0;
}

void store_sweep(int folder)
{
    each_entry(folder, sweep_entry, NULL);
}

int store_write(int folder, const char *name, const char *text, bool durable)
{
    CLEANUP(draft_discard) struct draft draft;
    TRY(draft_open(&draft, folder));
    TRY(write_whole(draft.fd, text, strlen(text)));
    return draft_commit(&draft, name, durable);
}

static int copy(int source, int folder, const char *name, bool durable)
{
    CLEANUP(draft_discard) struct draft draft;
    TRY(draft_open(&draft, folder));
    while (TRY(host_result(TEMP_FAILURE_RETRY(sendfile(draft.fd, source, NULL, GIB)))))
        continue;
    return draft_commit(&draft, name, durable);
}

static int link_over(int from_folder, const char *from, int folder, const char *name)
{
    int result = (int)host_result(linkat(from_folder, from, folder, name, AT_SYMLINK_FOLLOW));
    if (result != -EEXIST)
        return result;
    struct draft draft = unopened_draft(folder);
    TRY((int)host_result(linkat(from_folder, from, folder, draft.name, AT_SYMLINK_FOLLOW)));
    result = (int)host_result(renameat(folder, draft.name, folder, name));
    /* A rename between two names of one file leaves both. */
    unlinkat(folder, draft.name, 0);
    return result;
}

int store_link(int from_folder, const char *from, int folder, const char *name, bool durable)
{
    AUTO_FD source = TRY((int)host_result(openat(from_folder, from, O_RDONLY | O_CLOEXEC)));
    if (durable)
        TRY((int)host_result(fsync(source)));
    /* By descriptor, since the name may lead to a later file by now. */
    if (link_over(AT_FDCWD, path_format("/proc/self/fd/%d", source).text, folder, name) < 0)
        return copy(source, folder, name, durable);
    return durable ? (int)host_result(fsync(folder)) : 0;
}

int store_remove_folder(int folder, const char *name, bool durable)
{
    struct draft draft = unopened_draft(folder);
    TRY((int)host_result(renameat(folder, name, folder, draft.name)));
    if (durable)
        TRY((int)host_result(fsync(folder)));
    return delete_entry(folder, draft.name);
}
