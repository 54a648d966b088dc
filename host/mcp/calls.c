#include "host/mcp/calls.h"

#include "host/mcp/memory.h"
#include "host/mcp/output.h"

#include <pthread.h>
#include <string.h>

#define STOP_PATIENCE (3 * SECOND)
#define UNKNOWN_HANDLE \
    "no sandbox has that handle: it was reset, or has expired; leave 'sandbox' out to get a new one"

enum { MOST_CALLS = 64, MOST_CALL_BYTES = 4 * LINE_MAX_BYTES };

struct call {
    struct call *next;
    struct rpc_message request;
    const struct tool *tool;
    const cJSON *arguments;
    size_t size;
    bool is_first; /* with its lane's handle */
    atomic_bool cancelled;
};

struct lane {
    struct calls *calls;
    struct workspace workspace; /* the thread's alone, while there is one */
    struct call *queue;         /* the first is running */
    enum { LANE_FREE, LANE_OF_CONNECTION, LANE_OF_HANDLE } holder;
    struct random_name handle;
    nanoseconds last_used;
};

struct calls {
    const struct mcp_settings *settings;
    pthread_mutex_t lock; /* for the counts and the lanes */
    pthread_cond_t lane_emptied;
    size_t count, bytes;
    struct lane *end;
    struct lane lanes[];
};

struct calls *calls_create(const struct mcp_settings *settings)
{
    struct calls *calls = must_have(calloc(1, sizeof *calls + settings->max_sandboxes * sizeof(struct lane)));
    *calls =
        (struct calls){settings, .lock = PTHREAD_MUTEX_INITIALIZER, .lane_emptied = PTHREAD_COND_INITIALIZER};
    calls->end = calls->lanes + settings->max_sandboxes;
    for (struct lane *lane = calls->lanes; lane < calls->end; lane++)
        lane->calls = calls;
    return calls;
}

/* Gives whether the lane's holder keeps it. */
static bool perform(struct lane *lane, struct call *call, struct reply *reply)
{
    struct workspace *workspace = &lane->workspace;
    bool stateless = call->request.stateless, lost = workspace_was_lost(workspace);
    if (lane->holder == LANE_FREE || (lost && stateless && !call->is_first)) {
        REPLY_FAIL(reply, UNKNOWN_HANDLE);
        return false;
    }
    if (lost && !call->is_first)
        reply_note(reply, "the earlier sandbox has expired or been removed, with its variables and files");
    /* What the last holder left must not reach this one. */
    if (call->is_first && !workspace_clear(workspace, reply))
        return false;
    if (!call->cancelled && (call->tool->needs_no_sandbox || workspace_open(workspace, reply)) &&
        !call->cancelled)
        call->tool->run(&(struct tool_use){call->arguments, workspace, reply, &call->cancelled});
    if (!stateless)
        return true;
    /* Nobody would ever learn this handle. */
    if (call->is_first && call->cancelled) {
        workspace_clear(workspace, reply);
        return false;
    }
    if (workspace->used)
        reply_note(reply, "to go on in this sandbox, pass \"sandbox\": \"%s\"", lane->handle.text);
    return workspace->used;
}

/* The lane is brought up to date before the answer goes, so the client's next call finds it so. */
static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    struct calls *calls = lane->calls;
    pthread_mutex_lock(&calls->lock);
    for (struct call *call = lane->queue, *next; call; call = next) {
        pthread_mutex_unlock(&calls->lock);
        struct reply reply = reply_create(calls->settings);
        bool kept = perform(lane, call, &reply);
        char *answer = rpc_result_line(&call->request, reply_finish(&reply));

        pthread_mutex_lock(&calls->lock);
        lane->holder = kept ? lane->holder : LANE_FREE;
        lane->last_used = monotonic_now();
        next = lane->queue = call->next;
        pthread_mutex_unlock(&calls->lock);
        if (call->cancelled)
            free(answer);
        else
            send_line(answer);

        pthread_mutex_lock(&calls->lock);
        calls->count--;
        calls->bytes -= call->size;
        rpc_free(&call->request);
        free(call);
    }
    pthread_cond_signal(&calls->lane_emptied);
    pthread_mutex_unlock(&calls->lock);
    return NULL;
}

/* A free one, or else the one with a handle that has been unused for longest, if that is long enough. */
static struct lane *spare_lane(struct calls *calls)
{
    struct lane *oldest = NULL;
    for (struct lane *lane = calls->lanes; lane < calls->end; lane++) {
        if (lane->queue || lane->holder == LANE_OF_CONNECTION)
            continue;
        if (lane->holder == LANE_FREE)
            return lane;
        oldest = oldest && oldest->last_used < lane->last_used ? oldest : lane;
    }
    return oldest && monotonic_now() - oldest->last_used >= calls->settings->reclaim_after ? oldest : NULL;
}

/* NULL after a failure, which is in `reply`. */
static struct lane *choose_lane(struct calls *calls, struct call *call, struct reply *reply)
{
    bool stateless = call->request.stateless;
    const char *handle = text_member(call->arguments, "sandbox");
    for (struct lane *lane = calls->lanes; lane < calls->end; lane++)
        if (stateless ? handle && lane->holder == LANE_OF_HANDLE && !strcmp(handle, lane->handle.text)
                      : lane->holder == LANE_OF_CONNECTION)
            return lane;
    struct lane *lane = handle ? NULL : spare_lane(calls);
    if (lane) {
        lane->holder = stateless ? LANE_OF_HANDLE : LANE_OF_CONNECTION;
        lane->handle = random_name();
        call->is_first = true;
    } else if (handle) {
        REPLY_FAIL(reply, UNKNOWN_HANDLE);
    } else {
        REPLY_FAIL(reply,
                   "the limit on sandboxes, %lu, has been reached; pass the handle of one, or reset one",
                   calls->settings->max_sandboxes);
    }
    return lane;
}

/* False after a failure, which is in `reply`. The lock is held. */
static bool enqueue(struct calls *calls, struct call *call, struct reply *reply)
{
    if (calls->count == MOST_CALLS || calls->bytes + call->size > MOST_CALL_BYTES) {
        REPLY_FAIL(reply, "too many calls are waiting; try again when some have ended");
        return false;
    }
    struct lane *lane = choose_lane(calls, call, reply);
    if (!lane)
        return false;
    if (!lane->queue) {
        pthread_t thread;
        int error = pthread_create(&thread, NULL, run_lane, lane);
        if (error) {
            lane->holder = call->is_first ? LANE_FREE : lane->holder;
            REPLY_FAIL(reply, "cannot start a thread: %s", strerror(error));
            return false;
        }
        pthread_detach(thread);
    }
    struct call **last = &lane->queue;
    while (*last)
        last = &(*last)->next;
    *last = call;
    calls->count++;
    calls->bytes += call->size;
    return true;
}

void calls_submit(struct calls *calls, struct rpc_message *request, const struct tool *tool, size_t size)
{
    struct call *call = must_allocate(sizeof *call);
    *call = (struct call){.request = *request, tool, member_of(request->params, "arguments"), size};
    struct reply refusal = reply_create(calls->settings);
    pthread_mutex_lock(&calls->lock);
    bool queued =
        tool_accepts(tool, call->arguments, request->stateless, &refusal) && enqueue(calls, call, &refusal);
    pthread_mutex_unlock(&calls->lock);
    cJSON *result = reply_finish(&refusal);
    if (queued) {
        request->tree = NULL;
        cJSON_Delete(result);
    } else {
        free(call);
        send_line(rpc_result_line(request, result));
    }
}

/* Without an id, all of them. */
void calls_cancel(struct calls *calls, const struct rpc_id *id)
{
    pthread_mutex_lock(&calls->lock);
    for (struct lane *lane = calls->lanes; lane < calls->end; lane++)
        for (struct call *call = lane->queue; call; call = call->next)
            if (!id || !strcmp(id->json, call->request.id.json))
                call->cancelled = true;
    pthread_mutex_unlock(&calls->lock);
}

void calls_stop(struct calls *calls)
{
    calls_cancel(calls, NULL);
    struct timespec deadline = to_timespec(deadline_after(STOP_PATIENCE));
    pthread_mutex_lock(&calls->lock);
    while (calls->count &&
           !pthread_cond_clockwait(&calls->lane_emptied, &calls->lock, CLOCK_MONOTONIC, &deadline))
        continue;
    for (struct lane *lane = calls->lanes; lane < calls->end; lane++)
        if (!lane->queue)
            workspace_close(&lane->workspace);
    pthread_mutex_unlock(&calls->lock);
}
