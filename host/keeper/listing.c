#include "base/scope.h"
#include "host/job/options.h"
#include "host/keeper/call.h"
#include "host/store/entries.h"

#include <stdio.h>
#include <sys/stat.h>

static void read_limits(struct sandbox_info *info)
{
    CLEANUP(request_free) struct request request = request_create();
    request_from_words(&request, &info->settings.options, &info->problem);
    info->limits = request_limits(&request);
}

static void ask_keeper(const struct place *place, struct sandbox_info *info)
{
    AUTO_CALL(call);
    const struct keeper_answer *answer = &call.answer;
    int result = keeper_call(place, KEEPER_STATUS, &call, &(struct problem){0});
    info->awake = result != ASLEEP;
    if (result == ASLEEP && has_entry(place->folder, SOCKET_FILE)) {
        /* Without the turn, a keeper may be on its way in or out. */
        AUTO_LOCK turn = store_lock(place->folder, TURN_FILE, 0);
        AUTO_LOCK unkept = turn < 0 ? -1 : store_lock(place->folder, KEEPER_FILE, 0);
        info->interrupted = unkept >= 0 && has_entry(place->folder, SOCKET_FILE);
    }
    if (result < 0)
        return;
    info->keeper_pid = answer->keeper_pid;
    info->sentry_pid = answer->sentry_pid;
    info->visits = answer->status.visits;
    info->jobs = answer->status.jobs;
    info->has_standby = answer->status.has_standby;
    info->cpu = answer->status.cpu;
    info->memory = answer->status.memory;
}

static void find_owners(const struct place *place, struct sandbox_info *info)
{
    enum ownership ownership = place_is_durable(place) ? OWNER_PAUSES : OWNER_REMOVES;
    AUTO_FD owners = owners_watch(place->folder, ownership);
    info->ownership = owners == -ENOENT ? OWNER_NONE : ownership;
    info->owned = owners >= 0;
}

static int inspect(struct place *place, struct sandbox_info *info, struct problem *problem)
{
    *info = (struct sandbox_info){0};
    TRY(place_open(place, problem));
    if (place_expired(place))
        TRY(place_claim(place, problem));
    snprintf(info->name, sizeof info->name, "%s", place->name);
    if (!settings_read(place->folder, place->name, &info->settings, &info->problem))
        read_limits(info);
    else if (!is_named(place->folder, place->section, place->name))
        return FAILURE(problem, -ENOENT, "sandbox %s has just been removed", place->name);
    find_owners(place, info);
    ask_keeper(place, info);
    struct stat state;
    if (!fstatat(place->folder, STATE_FILE, &state, 0)) {
        info->saved = from_timespec(state.st_mtim);
        info->stored_bytes = (uint64_t)state.st_size;
    }
    return 0;
}

int sandbox_inspect(struct sandbox_name name, struct sandbox_info *info, struct problem *problem)
{
    AUTO_PLACE(place);
    TRY(place_find(&place, name, problem));
    return inspect(&place, info, problem);
}

int sandboxes_list(const char *home, struct sandbox_list *list, struct problem *problem)
{
    AUTO_PLACE(place);
    CLEANUP(strings_free) struct strings names = {0};
    *list = (struct sandbox_list){0};
    place.section = TRY(store_open(home, SANDBOXES_FOLDER, NULL, problem));
    store_sweep(place.section);
    if (store_list(place.section, &names) < 0 ||
        !(list->items = calloc(names.count + 1, sizeof *list->items)))
        return FAILURE(problem, -EIO, "cannot list the sandboxes: %m");
    for (size_t i = 0; i < names.count; i++) {
        struct sandbox_info *info = &list->items[list->count];
        place.name = names.items[i];
        struct problem failure = {0};
        int result = inspect(&place, info, &failure);
        if (result < 0) {
            snprintf(info->name, sizeof info->name, "%s", place.name);
            info->problem = failure;
        }
        if (info->ownership == OWNER_REMOVES && starts_with(info->name, BUILD_SANDBOX_PREFIX))
            sandbox_info_free(info);
        else
            list->count += result != -ENOENT;
    }
    return 0;
}

void sandbox_info_free(struct sandbox_info *info)
{
    settings_free(&info->settings);
}

void sandbox_list_free(struct sandbox_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        sandbox_info_free(&list->items[i]);
    free(list->items);
    *list = (struct sandbox_list){0};
}
