#include "base/scope.h"
#include "host/keeper/process/keeper.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

/* Pages that processes share count once against the limit, but a snapshot may hold a copy for each. */
enum { SIZE_FACTOR = 8 };
#define SIZE_SLACK (256 * MIB)

static void close_pipe(struct keeper *keeper)
{
    loop_unwatch(&keeper->loop, &keeper->save.pipe);
    scope_close(&(int){take_fd(&keeper->save.pipe.fd)});
}

/* False once the pipe has no more for now. Closing it early makes the sentry give up. */
static bool copy_some(struct keeper *keeper)
{
    static char block[256 * KIB];
    struct save *save = &keeper->save;
    long size = host_result(read(save->pipe.fd, block, sizeof block));
    if (size == -EAGAIN)
        return false;
    keeper->silence = 0;
    save->size += (uint64_t)MAX(size, 0);
    bool too_large =
        save->size > SIZE_SLACK && (save->size - SIZE_SLACK) / SIZE_FACTOR > keeper->job.limits.memory;
    save->error = size < 0    ? (int)size
                  : too_large ? -EFBIG
                              : write_whole(save->draft.fd, block, (size_t)size);
    if (!size || save->error)
        close_pipe(keeper);
    return save->pipe.fd >= 0;
}

static void pipe_ready(struct watch *watch, short events)
{
    copy_some(CONTAINER_OF(watch, struct keeper, save.pipe));
}

static int open_save(struct keeper *keeper)
{
    struct save *save = &keeper->save;
    TRY(draft_open(&save->draft, keeper->place.folder));
    int ends[2];
    TRY((int)host_result(pipe2(ends, O_CLOEXEC)));
    AUTO_FD theirs = ends[1];
    save->pipe = (struct watch){ends[0], POLLIN, pipe_ready};
    loop_watch(&keeper->loop, &save->pipe);
    TRY((int)host_result(fcntl(ends[0], F_SETFL, O_NONBLOCK)));
    fcntl(ends[0], F_SETPIPE_SZ, MIB);
    return order(keeper, ORDER_SAVE, save->flags, &(struct channel_fds){{theirs}, 1});
}

void save_abandon(struct keeper *keeper)
{
    if (!keeper->save.active)
        return;
    close_pipe(keeper);
    draft_discard(&keeper->save.draft);
    keeper->save.active = false;
}

static void fail(struct keeper *keeper, int error, const char *cause)
{
    struct problem problem = {0};
    save_abandon(keeper);
    error = FAILURE(&problem, error == -ENOSPC || error == -EBUSY ? error : -EIO,
                    "cannot save sandbox %s: %s; it is still running, and its last saved state is whole",
                    keeper->place.name, cause);
    clients_saved(keeper, error, &problem);
}

void save_begin(struct keeper *keeper, uint32_t flags)
{
    keeper->save = (struct save){.active = true, .flags = flags, .pipe.fd = -1, .draft.fd = -1};
    int error = open_save(keeper);
    if (error < 0)
        fail(keeper, error, strerror(-error));
}

void save_conclude(struct keeper *keeper, const struct save_result *result)
{
    struct save *save = &keeper->save;
    while (save->pipe.fd >= 0 && copy_some(keeper))
        continue;
    if (!save->error && !result->error)
        save->error = draft_commit(&save->draft, STATE_FILE, place_is_durable(&keeper->place));
    if (save->error && !result->error && (save->flags & SAVE_AND_STAY))
        order(keeper, ORDER_THAW, 0, NULL);
    if (save->error || result->error) {
        fail(keeper,
             save->error              ? save->error
             : result->error == EBUSY ? -EBUSY
                                      : -EIO,
             save->error ? strerror(-save->error) : result->problem);
        return;
    }
    save_abandon(keeper);
    /* Whoever asked must not take it for a whole save, nor lose the processes to a pause. */
    if (result->files_only && clients_await_save(keeper)) {
        struct problem problem = {0};
        if (save->flags & SAVE_AND_STAY)
            order(keeper, ORDER_THAW, 0, NULL);
        clients_saved(
            keeper,
            FAILURE(
                &problem, -EIO,
                "cannot save the processes of sandbox %s: %s; its files are saved, and it is still running",
                keeper->place.name, result->problem),
            &problem);
        return;
    }
    if (result->files_only)
        notice(keeper, "sandbox %s was saved with its files but not its processes: %s", keeper->place.name,
               result->problem);
    if (save->flags & SAVE_AND_STAY)
        keeper->ending = ENDING_PAUSED;
    else
        clients_saved(keeper, 0, &(struct problem){0});
}
