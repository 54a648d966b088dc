#include "host/server/guest/cells.h"

#include "host/server/guest/requests.h"

#include <stdatomic.h>
#include <string.h>

enum { FIRST_RETRY_MILLISECONDS = 2, LAST_RETRY_MILLISECONDS = 64, TICK_MILLISECONDS = 10000 };
enum { DRAIN_MILLISECONDS = 100, TRY_AGAIN = 1 };

/* A result is gathered whole. This is for all the server's cells, beyond the first bytes of each. */
#define RESULT_ROOM (512 * MIB)
#define UNCOUNTED_BYTES MIB
static atomic_size_t result_bytes;

struct run {
    struct exchange *exchange;
    struct sandbox *sandbox;
    struct cell_listener *listener;
    glovebox_context *handle;
    size_t counted; /* in result_bytes */
};

static void run_free(struct run *run)
{
    glovebox_context_free(run->handle);
    result_bytes -= run->counted;
}

static int fail(const struct run *run, struct failure failure)
{
    run->listener->failure = failure;
    return -1;
}

static int await(const struct run *run, int fd, int milliseconds)
{
    if (milliseconds)
        TRY(run->listener->hear(run->listener, GLOVEBOX_CELL_NOTHING, NULL, 0));
    enum wait_result result = exchange_wait(run->exchange, fd, milliseconds);
    if (result == WAIT_STOPPING)
        return fail(run, server_stopping);
    return result == WAIT_HUNG_UP ? -1 : 0;
}

static bool has_room(struct run *run)
{
    size_t held = MAX(glovebox_context_memory(run->handle), UNCOUNTED_BYTES) - UNCOUNTED_BYTES;
    size_t more = MAX(held, run->counted) - run->counted;
    run->counted += more;
    return !more || atomic_fetch_add(&result_bytes, more) + more <= RESULT_ROOM;
}

/* The library kills a cell that ignores the interrupt only if we stay. A server that is stopping cannot. */
static int interrupt(struct run *run)
{
    const void *data;
    size_t size;
    glovebox_context_interrupt(run->handle);
    while (glovebox_context_next(run->handle, DRAIN_MILLISECONDS, &data, &size) != GLOVEBOX_CELL_ENDED &&
           !exchange_is_stopping(run->exchange) && has_room(run))
        continue;
    return -1;
}

static bool was_displaced(const char *ending)
{
    AUTO_JSON parsed = cJSON_Parse(ending);
    return !strcmp(text_of(parsed, "status"), "busy");
}

static int follow(struct run *run)
{
    for (;;) {
        const void *data;
        size_t size;
        int event = glovebox_context_next(run->handle, 0, &data, &size);
        if (event == GLOVEBOX_CELL_ENDED)
            return was_displaced(data) ? TRY_AGAIN : run->listener->hear(run->listener, event, data, size);
        if (event == GLOVEBOX_CELL_ERROR && sandbox_has_gone(run->sandbox))
            return fail(run, failure_of_absence(run->sandbox));
        if (!has_room(run))
            return fail(
                run, (struct failure){
                         429, "the server is gathering too many large results, so the cell was interrupted"});
        if ((event && run->listener->hear(run->listener, event, data, size) < 0) ||
            await(run, glovebox_context_fd(run->handle), event ? 0 : TICK_MILLISECONDS) < 0)
            return interrupt(run);
    }
}

int cell_run(struct exchange *exchange, struct sandbox *sandbox, const struct context *context,
             const glovebox_cell *cell, struct cell_listener *listener)
{
    CLEANUP(run_free) struct run run = {.exchange = exchange, .sandbox = sandbox, .listener = listener};
    glovebox_error error;
    const char *folder = context->folder.text[0] ? context->folder.text : NULL;
    if (glovebox_context_open(sandbox_id(sandbox), context->id, folder, &run.handle, &error) < 0)
        return fail(&run, failure_of(sandbox, &error));
    for (int pause = FIRST_RETRY_MILLISECONDS;; pause = MIN(2 * pause, LAST_RETRY_MILLISECONDS)) {
        if (!sandbox_is_running(sandbox))
            return fail(&run, failure_of_absence(sandbox));
        int result = glovebox_context_run(run.handle, cell, &error);
        if (result < 0 && result != GLOVEBOX_BUSY)
            return fail(&run, failure_of(sandbox, &error));
        if (!sandbox_is_running(sandbox))
            return fail(&run, failure_of_absence(sandbox));
        if (result == 0 && TRY(follow(&run)) != TRY_AGAIN)
            return 0;
        TRY(await(&run, -1, pause));
    }
}
