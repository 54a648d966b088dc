#include "host/keeper/sandboxes.h"

#include "base/scope.h"
#include "host/library/command/handle.h"

#include <string.h>

_Static_assert((int)GLOVEBOX_OWNER_REMOVES == OWNER_REMOVES && (int)GLOVEBOX_OWNER_PAUSES == OWNER_PAUSES,
               "they are passed on as they are");

/* Calls one of the keeper's functions for the sandbox `name`, whose last argument is a problem. */
#define FORWARD(function, name, error, ...)                                                                  \
    ({                                                                                                       \
        struct problem problem_ = {0};                                                                       \
        error_from(error, function((struct sandbox_name){NULL, name}, ##__VA_ARGS__, &problem_), &problem_); \
    })

static int check_ownership(int ownership, const int *owner, glovebox_error *error)
{
    if (ownership < GLOVEBOX_UNOWNED || ownership > GLOVEBOX_OWNER_PAUSES)
        return error_set(error, GLOVEBOX_INVALID, "%d is not a kind of ownership", ownership);
    if (ownership != GLOVEBOX_UNOWNED && !owner)
        return error_set(error, GLOVEBOX_INVALID, "an owner needs a place for its descriptor");
    return 0;
}

struct template_check {
    const struct template_use *use;
    const struct request *request;
    bool outdated;
};

static int check_template(void *context, struct problem *problem)
{
    struct template_check *check = context;
    check->outdated = !check->use->fresh && !TRY(template_is_current(check->use, check->request, problem));
    return check->outdated ? -ESTALE : 0;
}

static int create(const char *name, const glovebox_options *options, struct request *request,
                  enum ownership ownership, int *owner, struct problem *problem)
{
    const struct extras *extras = &options->extras;
    struct sandbox_plan plan = {.request = request,
                                .template = request->template_name,
                                .policy = extras->policy,
                                .ceiling = extras->ceiling,
                                .metadata = &extras->metadata,
                                .idle = request->idle,
                                .lifetime = request->lifetime,
                                .ownership = ownership};
    if (!request->template_name)
        return sandbox_create((struct sandbox_name){NULL, name}, &plan, owner, NULL, problem);

    TRY(store_check_name("sandbox", name, problem));
    struct template_progress progress = options_progress(options);
    CLEANUP(template_close) struct template_use use;
    TRY(template_open(&use, request->template_name, request, &progress, problem));
    struct path python = use.python;
    TRY(request_set(request, "python", python.text, problem));
    struct template_check check = {.use = &use, .request = request};
    plan.snapshot = use.path.text;
    plan.check = check_template;
    plan.check_context = &check;
    int result = sandbox_create((struct sandbox_name){NULL, name}, &plan, owner, NULL, problem);
    if (result != -ESTALE || use.fresh)
        return result;
    *problem = (struct problem){0};
    TRY(template_renew(&use, request->template_name, request,
                       check.outdated ? TEMPLATE_OUTDATED : "it cannot be restored", &progress, problem));
    return sandbox_create((struct sandbox_name){NULL, name}, &plan, owner, NULL, problem);
}

static int await_success(glovebox_command *command, glovebox_error *error)
{
    while (glovebox_command_next(command, -1, NULL, NULL) < GLOVEBOX_ENDED)
        continue;
    if (glovebox_command_exit_status(command) == 0)
        return 0;
    const char *message = glovebox_command_message(command);
    message += starts_with(message, "glovebox: ") ? strlen("glovebox: ") : 0;
    return error_set(error, GLOVEBOX_FAILED, "cannot copy the files in: %.*s", (int)strcspn(message, "\n"),
                     message);
}

/* They come with a command that does nothing else. */
static int copy_inputs(const char *name, const struct strings *inputs, glovebox_error *error)
{
    glovebox_options *options = glovebox_options_new();
    if (!options)
        return error_set(error, GLOVEBOX_FAILED, "out of memory");
    const char *const settings[][2] = {
        {"sandbox", name}, {"timeout", "10m"}, {"cpu-time", "none"}, {"cwd", GUEST_HOME}};
    int result = 0;
    for (size_t i = 0; i < COUNT_OF(settings) && !result; i++)
        result = glovebox_options_set(options, settings[i][0], settings[i][1], error);
    for (size_t i = 0; i < inputs->count && !result; i++)
        result = glovebox_options_set(options, "in", inputs->items[i], error);
    glovebox_command *command = NULL;
    if (!result)
        result = glovebox_command_start(options, GLOVEBOX_PROGRAM, (const char *[]){"/bin/true", NULL},
                                        &command, error);
    if (!result)
        result = await_success(command, error);
    glovebox_command_free(command);
    glovebox_options_free(options);
    return result;
}

int glovebox_sandbox_create(const char *name, const glovebox_options *options, int ownership, int *owner,
                            glovebox_error *error)
{
    TRY(check_ownership(ownership, owner, error));
    options = options_or_none(options);
    struct problem problem = {0};
    CLEANUP(request_free) struct request request = request_create();
    if (request_from_words(&request, &options->words, &problem) < 0 ||
        request_check_scope(&request, SCOPE_CREATE, &problem) < 0 ||
        options_refuse_extras(options, SCOPE_CREATE, &problem) < 0)
        return error_from(error, -EINVAL, &problem);

    AUTO_FD held = -1;
    TRY(error_from(error, create(name, options, &request, (enum ownership)ownership, &held, &problem),
                   &problem));
    int result = request.inputs.count ? copy_inputs(name, &request.inputs, error) : 0;
    if (result < 0)
        glovebox_sandbox_remove(name, NULL);
    else if (owner)
        *owner = take_fd(&held);
    return result;
}

int glovebox_sandbox_fork(const char *name, const char *new_name, int ownership, int *owner,
                          glovebox_error *error)
{
    TRY(check_ownership(ownership, owner, error));
    return FORWARD(sandbox_fork, name, error, new_name, (enum ownership)ownership,
                   owner ? owner : &(int){-1});
}

int glovebox_sandbox_own(const char *name, int ownership, int *owner, glovebox_error *error)
{
    TRY(check_ownership(ownership, owner, error));
    return FORWARD(sandbox_own, name, error, (enum ownership)ownership, owner ? owner : &(int){-1});
}

int glovebox_sandbox_keep(const char *name, glovebox_error *error)
{
    return FORWARD(sandbox_keep, name, error);
}

int glovebox_sandbox_remove(const char *name, glovebox_error *error)
{
    return FORWARD(sandbox_remove, name, error);
}

int glovebox_sandbox_pause(const char *name, glovebox_error *error)
{
    return FORWARD(sandbox_pause, name, error);
}

int glovebox_sandbox_checkpoint(const char *name, const char *label, glovebox_error *error)
{
    return FORWARD(sandbox_checkpoint, name, error, label);
}

int glovebox_sandbox_restore(const char *name, const char *label, glovebox_error *error)
{
    return FORWARD(sandbox_restore, name, error, label);
}

int glovebox_sandbox_remove_checkpoint(const char *name, const char *label, glovebox_error *error)
{
    return FORWARD(sandbox_remove_checkpoint, name, error, label);
}

int glovebox_sandbox_set_lifetime(const char *name, double lifetime, glovebox_error *error)
{
    nanoseconds time;
    if (!time_from_seconds(lifetime, &time))
        return error_set(error, GLOVEBOX_INVALID, "a lifetime is above zero, or GLOVEBOX_NO_LIMIT");
    return FORWARD(sandbox_set_lifetime, name, error, time);
}

int glovebox_sandbox_policy(const char *name, char **json, glovebox_error *error)
{
    *json = NULL;
    return FORWARD(sandbox_policy, name, error, json);
}

int glovebox_sandbox_set_policy(const char *name, const char *json, glovebox_error *error)
{
    return FORWARD(sandbox_set_policy, name, error, json, "the policy");
}

int glovebox_sandbox_set_ceiling(const char *name, const char *json, glovebox_error *error)
{
    return FORWARD(sandbox_set_ceiling, name, error, json);
}

int glovebox_sandbox_set_metadata(const char *name, const char *assignment, glovebox_error *error)
{
    if (assignment[0] == '=' || !strchr(assignment, '='))
        return error_set(error, GLOVEBOX_INVALID, "metadata takes KEY=VALUE, not '%s'", assignment);
    return FORWARD(sandbox_set_metadata, name, error, assignment);
}
