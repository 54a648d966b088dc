#include "host/library/options.h"

#include "base/scope.h"
#include "base/visit.h"
#include "host/job/job.h"
#include "host/library/error.h"
#include "host/policy/policy.h"
#include "host/template/recipe.h"
#include "host/text/escape.h"
#include "host/text/units.h"

#include <string.h>

glovebox_options *glovebox_options_new(void)
{
    return calloc(1, sizeof(glovebox_options));
}

void glovebox_options_free(glovebox_options *options)
{
    if (!options)
        return;
    strings_free(&options->words);
    strings_free(&options->extras.metadata);
    free(options->extras.label);
    free(options->extras.policy);
    free(options->extras.ceiling);
    free(options);
}

const glovebox_options *options_or_none(const glovebox_options *options)
{
    static const glovebox_options none;
    return options ? options : &none;
}

static int replace_text(char **field, const char *value, struct problem *problem)
{
    free(*field);
    *field = strdup(value);
    return *field ? 0 : OUT_OF_MEMORY(problem);
}

static int set_keep(struct extras *extras, const char *value, struct problem *problem)
{
    if (value[0])
        return PROBLEM(problem, "keep takes no value");
    extras->keep = true;
    return 0;
}

static int set_label(struct extras *extras, const char *value, struct problem *problem)
{
    if (!value[0] || strlen(value) >= JOB_LABEL_BYTES)
        return PROBLEM(problem, "label takes from 1 to %d bytes", JOB_LABEL_BYTES - 1);
    return replace_text(&extras->label, value, problem);
}

static int set_pty(struct extras *extras, const char *value, struct problem *problem)
{
    size_t length = strcspn(value, "x");
    uint64_t rows, columns;
    if (!value[length] || !parse_count(path_format("%.*s", (int)length, value).text, &rows) ||
        !parse_count(value + length + 1, &columns) || !rows || !columns || MAX(rows, columns) > UINT16_MAX)
        return PROBLEM(problem, "pty takes ROWSxCOLUMNS, such as 24x80, not '%s'", value);
    extras->pty = (struct winsize){.ws_row = (uint16_t)rows, .ws_col = (uint16_t)columns};
    return 0;
}

static int add_metadata(struct extras *extras, const char *value, struct problem *problem)
{
    if (value[0] == '=' || !strchr(value, '='))
        return PROBLEM(problem, "metadata takes KEY=VALUE, not '%s'", value);
    return strings_add(&extras->metadata, "%s", value) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int set_policy(struct extras *extras, const char *value, struct problem *problem)
{
    return replace_text(&extras->policy, value, problem);
}

static int set_ceiling(struct extras *extras, const char *value, struct problem *problem)
{
    return replace_text(&extras->ceiling, value, problem);
}

static const struct extra_row {
    const char *name;
    enum option_scope scope;
    int (*set)(struct extras *extras, const char *value, struct problem *problem);
} extra_rows[] = {
    {"keep", SCOPE_COMMAND, set_keep},         {"label", SCOPE_COMMAND, set_label},
    {"pty", SCOPE_COMMAND, set_pty},           {"metadata", SCOPE_CREATE, add_metadata},
    {"policy-json", SCOPE_CREATE, set_policy}, {"ceiling-json", SCOPE_CREATE, set_ceiling},
};

int options_refuse_extras(const glovebox_options *options, unsigned scope, struct problem *problem)
{
    const struct extras *extras = &options->extras;
    if (extras->for_create && scope != SCOPE_CREATE)
        return PROBLEM(problem, "%s applies only when a sandbox is created", extras->for_create);
    if (extras->for_command && scope != SCOPE_COMMAND)
        return PROBLEM(problem, "%s applies only to a command that is started in a lasting sandbox",
                       extras->for_command);
    return 0;
}

static int set(glovebox_options *options, const char *name, const char *value, struct problem *problem)
{
    struct extras *extras = &options->extras;
    for (const struct extra_row *row = extra_rows; row < extra_rows + COUNT_OF(extra_rows); row++) {
        if (strcmp(name, row->name) != 0)
            continue;
        TRY(row->set(extras, value ? value : "", problem));
        *(row->scope == SCOPE_CREATE ? &extras->for_create : &extras->for_command) = row->name;
        return 0;
    }
    CLEANUP(request_free) struct request trial = {0};
    TRY(request_set(&trial, name, value, problem));
    if (strings_add(&options->words, "--%s%s%s", name, value ? "=" : "", value ? value : "") < 0)
        return OUT_OF_MEMORY(problem);
    return 0;
}

int glovebox_options_set(glovebox_options *options, const char *name, const char *value,
                         glovebox_error *error)
{
    struct problem problem = {0};
    return error_from(error, set(options, name, value, &problem) < 0 ? -EINVAL : 0, &problem);
}

int glovebox_options_parse(glovebox_options *options, const char *const *words, size_t *used,
                           glovebox_error *error)
{
    *used = 0;
    if (!words[0])
        return error_set(error, GLOVEBOX_INVALID, "an option is needed");
    struct problem problem = {0};
    CLEANUP(request_free) struct request trial = {0};
    *used = (size_t)(request_parse_option(&trial, (char *const *)words, &problem) - (char *const *)words);
    if (problem.status)
        return error_from(error, -EINVAL, &problem);
    int result =
        strings_add(&options->words, "%s%s%s", words[0], *used > 1 ? "=" : "", *used > 1 ? words[1] : "");
    return error_from(error, result, &problem);
}

void glovebox_options_on_progress(glovebox_options *options, void (*say)(void *context, const char *line),
                                  void *context)
{
    options->progress = (struct template_progress){say, context};
}

static void say_escaped(void *context, const char *line)
{
    const struct template_progress *progress = context;
    AUTO_FREE char *escaped = progress->say ? escape_text(line, ESCAPE_FOR_TERMINAL) : NULL;
    if (escaped)
        progress->say(progress->context, escaped);
}

struct template_progress options_progress(const glovebox_options *options)
{
    return (struct template_progress){say_escaped, (void *)&options->progress};
}

int glovebox_options_policy(const glovebox_options *options, char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    struct policy *policy;
    CLEANUP(request_free) struct request request = request_create();
    if (request_from_words(&request, &options_or_none(options)->words, &problem) < 0 ||
        policy_load(&request.network.rules, request.network.policy, &policy, &problem) < 0)
        return error_from(error, -EINVAL, &problem);
    *json = strdup(policy_json(policy));
    policy_free(policy);
    return error_from(error, *json ? 0 : -ENOMEM, &problem);
}

static int check_sources(const struct request *request, struct problem *problem)
{
    for (size_t i = 0; i < request->mounts.count; i++) {
        struct path host;
        job_mount_place(request->mounts.items[i], &host);
        if (access(host.text, F_OK))
            return FAILURE(problem, -EINVAL, "cannot mount %s: %s", host.text, strerror(errno));
    }
    if (!request->template_name)
        return 0;
    CLEANUP(recipe_free) struct recipe recipe;
    return recipe_read(&recipe, request->template_name, problem);
}

int glovebox_options_check(const glovebox_options *options, glovebox_error *error)
{
    AUTO_FREE char *policy = NULL;
    TRY(glovebox_options_policy(options, &policy, error));
    struct problem problem = {0};
    CLEANUP(request_free) struct request request = request_create();
    if (request_from_words(&request, &options_or_none(options)->words, &problem) < 0)
        return error_from(error, -EINVAL, &problem);
    return error_from(error, check_sources(&request, &problem), &problem);
}

char *glovebox_describe_options(void)
{
    return options_describe();
}
