/* The two ways in which a sandbox comes to be. Each fills a folder that has no name yet. */
#include "base/scope.h"
#include "host/job/options.h"
#include "host/keeper/policies.h"
#include "host/keeper/visit.h"
#include "host/python/python.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_IDLE (60 * SECOND)

struct newborn {
    struct place place; /* its folder is the draft */
    struct draft draft;
    struct settings settings;
    int owner;
    bool durable;
};

#define AUTO_NEWBORN(variable)  \
    CLEANUP(newborn_close)      \
    struct newborn variable = { \
        .place = {.section = -1, .folder = -1, .turn = -1}, .draft.fd = -1, .owner = -1}

static void newborn_close(struct newborn *newborn)
{
    draft_discard(&newborn->draft);
    place_close(&newborn->place);
    settings_free(&newborn->settings);
    scope_close(&newborn->owner);
}

static int refuse_name(const struct place *place, struct problem *problem)
{
    return FAILURE(problem, -EEXIST, "there is already a sandbox named %s; remove it with glovebox rm %s",
                   place->name, place->name);
}

static int open_newborn(struct newborn *newborn, enum ownership ownership)
{
    struct place *place = &newborn->place;
    TRY(draft_open_folder(&newborn->draft, place->section));
    place->folder = TRY(open_folder(newborn->draft.fd, ".", 0));
    place->turn = TRY(store_lock(place->folder, TURN_FILE, 0));
    if (ownership != OWNER_NONE)
        newborn->owner = TRY(owners_join(place->folder, ownership));
    newborn->durable = ownership != OWNER_REMOVES;
    return 0;
}

static int begin(struct newborn *newborn, struct sandbox_name name, enum ownership ownership,
                 struct problem *problem)
{
    struct place *place = &newborn->place;
    TRY(place_find(place, name, problem));
    /* One that has expired gives up its name. */
    if (has_entry(place->section, place->name) && place_claim(place, &(struct problem){0}) != -ENOENT)
        return refuse_name(place, problem);
    return place_explain(place, open_newborn(newborn, ownership), "create", problem);
}

static int publish(struct newborn *newborn, struct problem *problem)
{
    const struct place *place = &newborn->place;
    newborn->settings.created = clock_read(CLOCK_REALTIME);
    int result = settings_write(place->folder, &newborn->settings, newborn->durable);
    if (!result)
        result = draft_commit_folder(&newborn->draft, place->name, newborn->durable);
    return result == -EEXIST ? refuse_name(place, problem) : place_explain(place, result, "create", problem);
}

static void drop_option(struct strings *options, const char *name)
{
    for (size_t i = options->count; i--;) {
        const char *word = options->items[i];
        if (starts_with(word, name) && strcspn(word, "=") == strlen(name))
            strings_remove(options, i);
    }
}

/* What follows from this process's PATH and cores is settled now, since another process will wake it. */
static int settle_options(const struct request *request, struct strings *options, struct problem *problem)
{
    static const char *const unstored[] = {"--in",       "--out",     "--stdin",  "--report",   "--trace",
                                           "--summary",  "--allow",   "--policy", "--lifetime", "--idle",
                                           "--template", "--sandbox", "--python", "--cpus"};
    TRY(request_to_words(request, options, problem));
    for (size_t i = 0; i < COUNT_OF(unstored); i++)
        drop_option(options, unstored[i]);
    struct python python;
    bool found = request->python ? TRY(python_find(&python, request->python, problem)) >= 0
                                 : python_find(&python, "python3", &(struct problem){0}) >= 0;
    if ((found && strings_add(options, "--python=%s", python.program.text) < 0) ||
        strings_add(options, "--cpus=%u", request->limits.cpus) < 0)
        return OUT_OF_MEMORY(problem);
    return 0;
}

static int fill_settings(struct settings *settings, const struct sandbox_plan *plan, struct problem *problem)
{
    TRY(settle_options(plan->request, &settings->options, problem));
    for (size_t i = 0; plan->metadata && i < plan->metadata->count; i++) {
        const char *pair = plan->metadata->items[i];
        if (pair[0] == '=' || !strchr(pair, '='))
            return PROBLEM(problem, "metadata takes KEY=VALUE, not '%.80s'", pair);
        if (strings_add(&settings->metadata, "%s", pair) < 0)
            return OUT_OF_MEMORY(problem);
    }
    snprintf(settings->template, sizeof settings->template, "%s", plan->template ? plan->template : "");
    settings->idle = plan->idle > 0 ? plan->idle : DEFAULT_IDLE;
    settings->expires = plan->lifetime > 0 ? time_add(clock_read(CLOCK_REALTIME), plan->lifetime) : NEVER;
    return 0;
}

static int store_policies(const struct newborn *newborn, const struct sandbox_plan *plan,
                          struct problem *problem)
{
    const struct place *place = &newborn->place;
    const struct egress_options *network = &plan->request->network;
    AUTO_POLICY ceiling = NULL;
    AUTO_POLICY policy = NULL;
    if (plan->ceiling && policy_parse(plan->ceiling, "the operator's policy", &ceiling, problem) < 0)
        return -EINVAL;
    if (ceiling)
        TRY(place_explain(place,
                          store_write(place->folder, CEILING_FILE, policy_json(ceiling), newborn->durable),
                          "create", problem));
    if (!plan->policy && !network->policy && !network->rules.count)
        return 0;
    int result = plan->policy ? policy_parse(plan->policy, "the policy", &policy, problem)
                              : policy_load(&network->rules, network->policy, &policy, problem);
    return result < 0 ? -EINVAL : place_write_policy(place, policy, problem);
}

static int start(const struct place *place, const struct sandbox_plan *plan, struct visit *visit,
                 struct problem *problem)
{
    AUTO_CALL(call);
    call.link = TRY(keeper_spawn(place, true, problem));
    int verdict = plan->check ? plan->check(plan->check_context, problem) : 0;
    TRY(keeper_greet(place, visit ? KEEPER_VISIT : KEEPER_RELOAD, &call, problem));
    TRY(verdict);
    return visit ? visit_from_call(place, &call, visit, problem) : 0;
}

int sandbox_create(struct sandbox_name name, const struct sandbox_plan *plan, int *owner, struct visit *visit,
                   struct problem *problem)
{
    AUTO_NEWBORN(newborn);
    const struct place *place = &newborn.place;
    TRY(begin(&newborn, name, plan->ownership, problem));
    if (fill_settings(&newborn.settings, plan, problem) < 0)
        return -EINVAL;
    TRY(store_policies(&newborn, plan, problem));
    if (plan->snapshot)
        TRY(place_explain(place,
                          store_link(AT_FDCWD, plan->snapshot, place->folder, STATE_FILE, newborn.durable),
                          "copy the template into", problem));
    if (plan->view_log && symlinkat(plan->view_log, place->folder, VIEW_LOG_FILE))
        return place_explain(place, -errno, "create", problem);
    TRY(publish(&newborn, problem));
    int result = start(place, plan, visit, problem);
    if (result < 0)
        place_remove(place, &(struct problem){0});
    else if (owner)
        *owner = take_fd(&newborn.owner);
    return result;
}

static int copy_files(const struct place *source, const struct newborn *newborn)
{
    static const char *const files[] = {STATE_FILE, POLICY_FILE, CEILING_FILE};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (has_entry(source->folder, files[i]))
            TRY(store_link(source->folder, files[i], newborn->place.folder, files[i], newborn->durable));
    return 0;
}

int sandbox_fork(struct sandbox_name name, const char *new_name, enum ownership ownership, int *owner,
                 struct problem *problem)
{
    /* In this order, nobody waits for one named sandbox's turn while holding another's. */
    AUTO_NEWBORN(newborn);
    AUTO_PLACE(source);
    TRY(begin(&newborn, (struct sandbox_name){name.home, new_name}, ownership, problem));
    TRY(place_take(&source, name, problem));
    TRY(settings_read(source.folder, source.name, &newborn.settings, problem));
    drop_option(&newborn.settings.options, "--publish");
    TRY(keeper_save(&source, problem));
    TRY(place_explain(&source, copy_files(&source, &newborn), "copy", problem));
    TRY(publish(&newborn, problem));
    if (owner)
        *owner = take_fd(&newborn.owner);
    return 0;
}
