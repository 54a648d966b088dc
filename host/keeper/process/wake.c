#include "base/scope.h"
#include "base/snapshot/restorer.h"
#include "host/broker/view/record.h"
#include "host/job/options.h"
#include "host/keeper/process/keeper.h"
#include "host/python/python.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct date_text {
    char text[40];
};

static struct date_text date_of(int snapshot, const char *format)
{
    struct date_text date = {""};
    struct stat status;
    struct tm parts;
    if (!fstat(snapshot, &status) && gmtime_r(&status.st_mtime, &parts))
        strftime(date.text, sizeof date.text, format, &parts);
    return date;
}

/* The files in a sandbox matter more than anything of the host's that it once showed. */
static void drop_missing_mounts(struct keeper *keeper)
{
    struct strings *mounts = &keeper->request.mounts;
    for (size_t i = mounts->count; i--;) {
        const char *pair = mounts->items[i], *colon = strrchr(pair, ':');
        if (path_exists(pair) || (colon && path_exists(path_format("%.*s", (int)(colon - pair), pair).text)))
            continue;
        notice(keeper, "sandbox %s woke without --mount %s, which has gone", keeper->place.name, pair);
        strings_remove(mounts, i);
    }
}

static void replace_missing_python(struct keeper *keeper)
{
    const char *stored = keeper->request.python;
    struct python python;
    if (!stored || !python_find(&python, stored, &(struct problem){0}))
        return;
    bool found = !python_find(&python, "python3", &(struct problem){0});
    keeper->python = found ? python.program : (struct path){""};
    keeper->request.python = found ? keeper->python.text : NULL;
    notice(keeper, "the interpreter of sandbox %s, %s, has gone; it woke with %s", keeper->place.name, stored,
           found ? python.program.text : "none");
}

static int prepare(struct keeper *keeper, struct problem *problem)
{
    if (!keeper->is_new) {
        store_sweep(keeper->place.folder);
        notices_load(keeper);
        drop_missing_mounts(keeper);
        replace_missing_python(keeper);
    }
    if (job_prepare(&keeper->job, &keeper->request, problem) < 0)
        return -EINVAL;
    int log = (int)host_result(openat(keeper->place.folder, VIEW_LOG_FILE, O_WRONLY | O_APPEND | O_CLOEXEC));
    if (log != -ENOENT)
        view_record(keeper->job.view, TRY(place_explain(&keeper->place, log, "log the files of", problem)));
    for (size_t i = 0; keeper->is_new && i < keeper->job.warnings.count; i++)
        notice(keeper, "%s", keeper->job.warnings.items[i]);
    struct policy *policy = NULL;
    TRY(place_read_policy(&keeper->place, POLICY_FILE, &policy, problem));
    policy_free(keeper->job.network->policy);
    keeper->job.network->policy = policy;
    return 0;
}

/* Gives 0 once the sentry is ready, or an enum restore_failure, or an error. */
static int await_ready(struct keeper *keeper, struct problem *problem)
{
    orders_serve(keeper, problem);
    while (!keeper->ready && !keeper->sentry_gone && !keeper->has_outcome && !problem->status)
        loop_wait(&keeper->loop, NEVER);
    if (keeper->ready)
        return 0;
    int wait_status = orders_finish(keeper);
    const struct outcome *outcome = &keeper->outcome;
    if (keeper->has_outcome && outcome->restore_failure)
        return (int)MIN(outcome->restore_failure, RESTORE_HOST_CHANGED);
    if (keeper->has_outcome)
        return FAILURE(problem, -EIO, "%s", outcome->message);
    sentry_explain_end(wait_status, problem);
    return -EIO;
}

/* The next save replaces the state, whose processes another host may yet run. */
static int keep_as_checkpoint(const struct place *place, int snapshot, struct path *label)
{
    AUTO_FD checkpoints = TRY(open_or_make_folder(place->folder, CHECKPOINTS_FOLDER));
    struct date_text stem = date_of(snapshot, "unrestored-%Y%m%d-%H%M%S");
    *label = path_format("%s", stem.text);
    for (int number = 2; has_entry(checkpoints, label->text); number++) {
        if (is_named(snapshot, checkpoints, label->text))
            return 0;
        *label = path_format("%s-%d", stem.text, number);
    }
    return store_link(place->folder, STATE_FILE, checkpoints, label->text, place_is_durable(place));
}

static int wake_files_alone(struct keeper *keeper, int snapshot, struct problem *problem)
{
    const struct place *place = &keeper->place;
    struct outcome failed = keeper->outcome;
    TRY(orders_launch(keeper, snapshot, true, problem));
    int failure = await_ready(keeper, problem);
    if (failure)
        return failure;
    struct path label;
    TRY(place_explain(place, keep_as_checkpoint(place, snapshot, &label), "keep the old state of", problem));
    notice(keeper,
           "sandbox %s has its files back but not its processes: %s; the old state is kept as checkpoint %s",
           place->name, failed.message, label.text);
    return 0;
}

static int refuse_state(const struct keeper *keeper, enum restore_failure failure, struct problem *problem)
{
    const char *name = keeper->place.name, *cause = keeper->outcome.message;
    if (keeper->is_new)
        return FAILURE(problem, failure == RESTORE_NO_ROOM ? -ENOMEM : -ESTALE,
                       "cannot start sandbox %s from its template: %s", name, cause);
    if (failure == RESTORE_DAMAGED)
        return FAILURE(problem, -EBADMSG,
                       "cannot wake sandbox %s: %s; see glovebox verify %s, and restore a checkpoint", name,
                       cause, name);
    return FAILURE(problem, -EIO, "cannot wake sandbox %s: %s", name, cause);
}

static void tell_of_loss(struct keeper *keeper, int snapshot)
{
    if (snapshot < 0)
        notice(keeper, "sandbox %s was killed before it was ever saved, so its changes were lost",
               keeper->place.name);
    else
        notice(keeper, "sandbox %s was killed; it is back at its state of %s, and later changes were lost",
               keeper->place.name, date_of(snapshot, "%F %T UTC").text);
}

int wake(struct keeper *keeper, struct problem *problem)
{
    const struct place *place = &keeper->place;
    TRY(settings_read(place->folder, place->name, &keeper->settings, problem));
    keeper->request = request_create();
    if (request_from_words(&keeper->request, &keeper->settings.options, problem) < 0)
        return -EBADMSG;
    AUTO_FD snapshot = (int)host_result(openat(place->folder, STATE_FILE, O_RDONLY | O_CLOEXEC));
    if (snapshot != -ENOENT)
        TRY(place_explain(place, snapshot, "read the state of", problem));

    /* The sentry builds its jail while the view is prepared. */
    TRY(orders_launch(keeper, snapshot, false, problem));
    TRY(prepare(keeper, problem));
    life_start(keeper);
    int failure = TRY(await_ready(keeper, problem));
    if (failure && failure != RESTORE_DAMAGED && !keeper->is_new)
        failure = TRY(wake_files_alone(keeper, snapshot, problem));
    if (failure)
        return refuse_state(keeper, failure, problem);
    if (has_entry(place->folder, SOCKET_FILE))
        tell_of_loss(keeper, snapshot);
    life_stir(keeper);
    return 0;
}
