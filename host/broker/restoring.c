#include "host/broker/restoring.h"

#include "base/orders.h"
#include "base/scope.h"
#include "base/snapshot/restorer.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define RESTORE_PATIENCE (60 * SECOND)

/* Until the sentry speaks or dies. False if it does neither in time. */
static bool serve(const struct launched_sentry *sentry, struct view *view, struct chore chore)
{
    enum { CONTROL, DEATH, FILES, PROCESSES };
    struct pollfd fds[] = {[CONTROL] = {sentry_channel(sentry, CHANNEL_CONTROL), POLLIN},
                           [DEATH] = {sentry->pidfd, POLLIN},
                           [FILES] = {sentry_channel(sentry, CHANNEL_FILES), POLLIN},
                           [PROCESSES] = {sentry_channel(sentry, CHANNEL_PROCESSES), POLLIN}};
    for (nanoseconds deadline = deadline_after(RESTORE_PATIENCE), left;
         (left = deadline - monotonic_now()) > 0;) {
        int ready = poll(fds, COUNT_OF(fds), chore.step ? 0 : (int)(left / MILLISECOND) + 1);
        if (!ready && chore.step && !chore.step(chore.context))
            chore.step = NULL;
        if (ready <= 0)
            continue;
        if (fds[CONTROL].revents || fds[DEATH].revents)
            return true;
        if (fds[FILES].revents && view_serve(view, fds[FILES].fd) == -EPIPE)
            fds[FILES].fd = -1;
        if (fds[PROCESSES].revents && sentry_serve_introduction(sentry) == -EPIPE)
            fds[PROCESSES].fd = -1;
    }
    return false;
}

int broker_await_restore(struct launched_sentry *sentry, struct view *view, struct chore chore,
                         struct problem *problem)
{
    AUTO_FREE struct control_message *message = malloc(sizeof *message);
    bool in_time = message && serve(sentry, view, chore);
    bool spoke =
        in_time && control_receive(sentry_channel(sentry, CHANNEL_CONTROL), message, MSG_DONTWAIT) >= 0;
    if (spoke && message->header.kind == ANSWER_READY)
        return 0;

    int wait_status = sentry_finish(sentry);
    if (!in_time)
        return message ? PROBLEM(problem, "the sentry stalled") : OUT_OF_MEMORY(problem);
    struct outcome outcome;
    if (!spoke || message->header.kind != CONTROL_OUTCOME || message->body_size != sizeof outcome) {
        sentry_explain_end(wait_status, problem);
        return -1;
    }
    memcpy(&outcome, message->body, sizeof outcome);
    (void)PROBLEM(problem, "%.*s", (int)sizeof outcome.message, outcome.message);
    bool known =
        outcome.restore_failure >= RESTORE_DAMAGED && outcome.restore_failure <= RESTORE_HOST_CHANGED;
    return known ? (int)outcome.restore_failure : -1;
}
