#include "host/library/alone.h"

#include "base/snapshot/restorer.h"
#include "host/broker/broker.h"
#include "host/broker/restoring.h"
#include "host/library/messages.h"
#include "host/template/manifest.h"

#include <string.h>

static void say_progress(void *context, const char *line)
{
    say_line("", line);
}

static const struct template_progress progress = {.say = say_progress};

static int launch(struct alone *alone, struct problem *problem)
{
    const char *cause = "cannot start the sentry";
    int error = sentry_launch(&alone->sentry, &cause);
    return error < 0 ? PROBLEM(problem, "%s: %s", cause, strerror(-error)) : 0;
}

static void configure(struct alone *alone, const struct console_setup *console)
{
    struct config_body config = request_config(&alone->request, console);
    sentry_configure(&alone->sentry, &config, alone->template.snapshot);
}

static int prepare(struct alone *alone, const struct console_setup *console, struct problem *problem)
{
    struct request *request = &alone->request;
    if (request->template_name) {
        TRY(template_open(&alone->template, request->template_name, request, &progress, problem));
        alone->python = alone->template.python;
        request->python = alone->python.text;
    }
    configure(alone, console);
    alone->has_job = true;
    return job_prepare(&alone->job, request, problem);
}

static bool check_more(void *check)
{
    return manifest_check_step(check);
}

/* As broker_await_restore. */
static int restore(struct alone *alone, struct problem *failure)
{
    struct view *view = alone->job.view;
    struct manifest_check check = manifest_check_start(alone->template.manifest, view);
    int result = broker_await_restore(&alone->sentry, view, (struct chore){check_more, &check}, failure);
    if (manifest_check_finish(&check) || alone->template.fresh)
        return result;
    if (!result)
        sentry_finish(&alone->sentry);
    *failure = (struct problem){STATUS_FAILED, TEMPLATE_OUTDATED};
    return RESTORE_HOST_CHANGED;
}

static int restore_or_renew(struct alone *alone, const struct console_setup *console, struct problem *problem)
{
    const char *name = alone->request.template_name;
    for (;;) {
        struct problem failure = {0};
        int result = restore(alone, &failure);
        if (!result)
            return 0;
        if (alone->template.fresh || (result != RESTORE_DAMAGED && result != RESTORE_HOST_CHANGED))
            return PROBLEM(problem, "cannot start from the template %s: %s", name, failure.message);
        TRY(template_renew(&alone->template, name, &alone->request, failure.message, &progress, problem));
        TRY(launch(alone, problem));
        configure(alone, console);
    }
}

/* The sentry starts first, so that it gets ready while the job does. */
int alone_start(struct alone *alone, const struct request *request, const struct console_setup *console,
                struct problem *problem)
{
    alone->request = *request;
    alone->template.snapshot = alone->template.manifest = -1;
    alone->has_job = false;
    TRY(launch(alone, problem));
    if (prepare(alone, console, problem) < 0) {
        sentry_finish(&alone->sentry);
        return -1;
    }
    return request->template_name ? restore_or_renew(alone, console, problem) : 0;
}

void alone_free(struct alone *alone)
{
    template_close(&alone->template);
    if (alone->has_job)
        job_free(&alone->job);
}
