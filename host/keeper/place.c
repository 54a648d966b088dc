#include "host/keeper/place.h"

#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static void leave(struct place *place)
{
    store_unlock(&place->turn);
    scope_close(&place->folder);
    place->turn = place->folder = -1;
}

void place_close(struct place *place)
{
    leave(place);
    scope_close(&(int){take_fd(&place->section)});
}

int place_explain(const struct place *place, int result, const char *action, struct problem *problem)
{
    if (result >= 0)
        return result;
    return FAILURE(problem, result == -ENOSPC ? result : -EIO, "cannot %s sandbox %s: %s", action,
                   place->name, strerror(-result));
}

int place_find(struct place *place, struct sandbox_name name, struct problem *problem)
{
    TRY(store_check_name("sandbox", name.name, problem));
    place->name = name.name;
    place->section = TRY(store_open(name.home, SANDBOXES_FOLDER, NULL, problem));
    return 0;
}

static int missing(const struct place *place, struct problem *problem)
{
    return FAILURE(problem, -ENOENT, "there is no sandbox named %s; see glovebox ls", place->name);
}

int place_open(struct place *place, struct problem *problem)
{
    leave(place);
    place->folder = open_folder(place->section, place->name, O_NOFOLLOW);
    if (place->folder == -ENOENT)
        return missing(place, problem);
    return MIN(place_explain(place, MIN(place->folder, 0), "open", problem), 0);
}

int place_claim(struct place *place, struct problem *problem)
{
    /* It may be removed, and its name taken again, during the wait. */
    do {
        TRY(place_open(place, problem));
        place->turn = store_lock(place->folder, TURN_FILE, CLIENT_PATIENCE);
    } while (!is_named(place->folder, place->section, place->name));
    if (place->turn == -ETIMEDOUT)
        return FAILURE(problem, -ETIMEDOUT, "another command is still at work on sandbox %s", place->name);
    TRY(place_explain(place, place->turn, "lock", problem));
    if (!place_expired(place))
        return 0;
    TRY(place_remove(place, problem));
    leave(place);
    return missing(place, problem);
}

int place_take(struct place *place, struct sandbox_name name, struct problem *problem)
{
    TRY(place_find(place, name, problem));
    return place_claim(place, problem);
}

int place_remove(const struct place *place, struct problem *problem)
{
    TRY(keeper_stop(place, KEEPER_STOP, problem));
    return place_explain(place, store_remove_folder(place->section, place->name, place_is_durable(place)),
                         "remove", problem);
}

bool place_expired(const struct place *place)
{
    AUTO_FD owners = owners_watch(place->folder, OWNER_REMOVES);
    CLEANUP(settings_free) struct settings settings;
    bool known = !settings_read(place->folder, place->name, &settings, &(struct problem){0});
    return owners == -EPIPE || (known && clock_read(CLOCK_REALTIME) >= settings.expires);
}

bool place_is_durable(const struct place *place)
{
    return !has_entry(place->folder, owners_file(OWNER_REMOVES));
}

const char *owners_file(enum ownership ownership)
{
    return ownership == OWNER_REMOVES ? "owner-removes" : "owner-pauses";
}

int owners_join(int folder, enum ownership ownership)
{
    const char *file = owners_file(ownership);
    if (has_entry(folder, file))
        return (int)host_result(openat(folder, file, O_RDWR | O_CLOEXEC));
    /* Under its own name, it must never be seen without a writer. */
    const char *unfinished = ".owner";
    if (mkfifoat(folder, unfinished, 0600) && errno != EEXIST)
        return -errno;
    AUTO_FD owner = TRY((int)host_result(openat(folder, unfinished, O_RDWR | O_CLOEXEC)));
    TRY((int)host_result(renameat(folder, unfinished, folder, file)));
    return take_fd(&owner);
}

int owners_watch(int folder, enum ownership ownership)
{
    AUTO_FD fifo =
        TRY((int)host_result(openat(folder, owners_file(ownership), O_RDONLY | O_NONBLOCK | O_CLOEXEC)));
    char ignored[256];
    return read(fifo, ignored, sizeof ignored) ? take_fd(&fifo) : -EPIPE;
}

int place_read_policy(const struct place *place, const char *file, struct policy **policy,
                      struct problem *problem)
{
    AUTO_FREE char *text = NULL;
    int result = store_read(place->folder, file, &text);
    if (result == -ENOENT)
        return policy_load(NULL, NULL, policy, problem) < 0 ? -ENOMEM : 0;
    TRY(place_explain(place, result, "read the policy of", problem));
    return policy_parse(text, path_format("%s of sandbox %s", file, place->name).text, policy, problem) < 0
               ? -EBADMSG
               : 0;
}
