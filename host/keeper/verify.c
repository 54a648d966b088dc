#include "host/keeper/verify.h"

#include "base/scope.h"
#include "host/broker/broker.h"
#include "host/keeper/policies.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define VERIFY_PATIENCE (600 * SECOND)

static int await_outcome(const struct launched_sentry *sentry, struct outcome *outcome)
{
    AUTO_FREE struct control_message *message = malloc(sizeof *message);
    if (!message)
        return -ENOMEM;
    struct pollfd fds[] = {{.fd = sentry_channel(sentry, CHANNEL_CONTROL), .events = POLLIN},
                           {.fd = sentry_channel(sentry, CHANNEL_PROCESSES), .events = POLLIN},
                           {.fd = sentry->pidfd, .events = POLLIN}};
    for (nanoseconds deadline = deadline_after(VERIFY_PATIENCE); monotonic_now() < deadline;) {
        if (poll(fds, COUNT_OF(fds), 1000) <= 0)
            continue;
        if (fds[1].revents && sentry_serve_introduction(sentry) == -EPIPE)
            fds[1].fd = -1;
        int result = control_receive(fds[0].fd, message, MSG_DONTWAIT);
        if (!result && message->header.kind == CONTROL_OUTCOME && message->body_size == sizeof *outcome) {
            memcpy(outcome, message->body, sizeof *outcome);
            outcome->message[sizeof outcome->message - 1] = '\0';
            return 0;
        }
        if (result < 0 && (result != -EAGAIN || fds[2].revents))
            return result;
    }
    return -ETIMEDOUT;
}

int verify_snapshot(int folder, const char *name, struct problem *problem)
{
    AUTO_FD snapshot = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (snapshot < 0)
        return FAILURE(problem, -EBADMSG, "%m");
    struct launched_sentry sentry;
    const char *cause;
    int result = sentry_launch(&sentry, &cause);
    if (result < 0)
        return FAILURE(problem, -EIO, "%s: %s", cause, strerror(-result));
    struct request request = request_create();
    sentry_configure(
        &sentry, &(struct config_body){.limits = request_limits(&request), .mode = SENTRY_VERIFY}, snapshot);
    struct outcome outcome;
    result = await_outcome(&sentry, &outcome);
    int wait_status = sentry_finish(&sentry);
    if (result < 0) {
        sentry_explain_end(wait_status, problem);
        return -EIO;
    }
    return outcome.status == RUN_EXITED && !outcome.code ? 0
                                                         : FAILURE(problem, -EBADMSG, "%s", outcome.message);
}

/* Gives the number of damaged files, which is 0 or 1. */
static int examine(int folder, const char *file, const char *title, struct strings *findings,
                   struct problem *problem)
{
    struct problem damage = {0};
    int result = verify_snapshot(folder, file, &damage);
    if (result < 0 && result != -EBADMSG)
        return FAILURE(problem, result, "%s", damage.message);
    if (strings_add(findings, "%s: %s", title, result ? damage.message : "sound") < 0)
        return OUT_OF_MEMORY(problem);
    return result != 0;
}

static int examine_settings(const struct place *place, struct strings *findings, struct problem *problem)
{
    CLEANUP(settings_free) struct settings settings;
    AUTO_POLICY policy = NULL;
    AUTO_POLICY ceiling = NULL;
    struct problem damage = {0};
    settings_read(place->folder, place->name, &settings, &damage);
    place_read_policy(place, POLICY_FILE, &policy, &damage);
    place_read_policy(place, CEILING_FILE, &ceiling, &damage);
    if (damage.status && strings_add(findings, "%s", damage.message) < 0)
        return OUT_OF_MEMORY(problem);
    return damage.status != 0;
}

int sandbox_verify(struct sandbox_name name, struct strings *findings, struct problem *problem)
{
    AUTO_PLACE(place);
    CLEANUP(strings_free) struct strings labels = {0};
    TRY(place_take(&place, name, problem));
    int damaged = TRY(examine_settings(&place, findings, problem));
    if (has_entry(place.folder, STATE_FILE))
        damaged += TRY(examine(place.folder, STATE_FILE, "state", findings, problem));
    else if (strings_add(findings, "state: not saved yet") < 0)
        return OUT_OF_MEMORY(problem);
    AUTO_FD checkpoints = open_folder(place.folder, CHECKPOINTS_FOLDER, 0);
    if (checkpoints != -ENOENT)
        TRY(place_explain(&place, checkpoints < 0 ? checkpoints : store_list(checkpoints, &labels), "verify",
                          problem));
    for (size_t i = 0; i < labels.count; i++)
        damaged += TRY(examine(checkpoints, labels.items[i],
                               path_format("checkpoint %s", labels.items[i]).text, findings, problem));
    if (!damaged)
        return 0;
    return FAILURE(problem, -EBADMSG, "sandbox %s has %d damaged file%s", place.name, damaged,
                   damaged > 1 ? "s" : "");
}
