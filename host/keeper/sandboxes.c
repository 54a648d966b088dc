/* What decides how long a sandbox lives. */
#include "host/keeper/sandboxes.h"

#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

int sandbox_remove(struct sandbox_name name, struct problem *problem)
{
    AUTO_PLACE(place);
    TRY(place_take(&place, name, problem));
    store_sweep(place.section);
    return place_remove(&place, problem);
}

int sandbox_pause(struct sandbox_name name, struct problem *problem)
{
    AUTO_PLACE(place);
    TRY(place_take(&place, name, problem));
    return keeper_stop(&place, KEEPER_PAUSE, problem);
}

int sandbox_set_lifetime(struct sandbox_name name, nanoseconds lifetime, struct problem *problem)
{
    AUTO_PLACE(place);
    CLEANUP(settings_free) struct settings settings = {0};
    TRY(place_take(&place, name, problem));
    TRY(settings_read(place.folder, place.name, &settings, problem));
    settings.expires = time_add(clock_read(CLOCK_REALTIME), MAX(lifetime, 0));
    TRY(place_explain(&place, settings_write(place.folder, &settings, place_is_durable(&place)), "change",
                      problem));
    return keeper_reload(&place, problem);
}

int sandbox_set_metadata(struct sandbox_name name, const char *assignment, struct problem *problem)
{
    AUTO_PLACE(place);
    CLEANUP(settings_free) struct settings settings = {0};
    TRY(place_take(&place, name, problem));
    TRY(settings_read(place.folder, place.name, &settings, problem));
    for (size_t i = settings.metadata.count; i--;)
        if (!strncmp(settings.metadata.items[i], assignment, strcspn(assignment, "=") + 1))
            strings_remove(&settings.metadata, i);
    int result = strings_add(&settings.metadata, "%s", assignment);
    if (!result)
        result = settings_write(place.folder, &settings, place_is_durable(&place));
    return place_explain(&place, result, "change", problem);
}

static int sync_entry(int folder, const char *name, void *context)
{
    /* The socket cannot be opened, and a FIFO cannot be synced. */
    AUTO_FD fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    if (fsync(fd))
        return errno == EINVAL ? 0 : -errno;
    int result = each_entry(fd, sync_entry, NULL);
    return result == -ENOTDIR ? 0 : result;
}

/* What was written while it was bound to be removed must now last. */
static int make_durable(const struct place *place)
{
    TRY(sync_entry(place->section, place->name, NULL));
    return (int)host_result(fsync(place->section));
}

static int disown(const struct place *place)
{
    TRY(delete_entry(place->folder, owners_file(OWNER_PAUSES)));
    TRY(delete_entry(place->folder, owners_file(OWNER_REMOVES)));
    return make_durable(place);
}

/* The owners' descriptors follow their FIFO to its new name. */
static int spare(const struct place *place)
{
    const char *removes = owners_file(OWNER_REMOVES), *pauses = owners_file(OWNER_PAUSES);
    if (has_entry(place->folder, pauses))
        TRY(delete_entry(place->folder, removes));
    else
        TRY(host_result(renameat(place->folder, removes, place->folder, pauses)));
    return make_durable(place);
}

int sandbox_keep(struct sandbox_name name, struct problem *problem)
{
    AUTO_PLACE(place);
    TRY(place_take(&place, name, problem));
    if (place_is_durable(&place))
        return 0;
    TRY(place_explain(&place, spare(&place), "keep", problem));
    return keeper_reload(&place, problem);
}

int sandbox_own(struct sandbox_name name, enum ownership ownership, int *owner, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_FD joined = -1;
    TRY(place_take(&place, name, problem));
    if (ownership == OWNER_NONE)
        TRY(place_explain(&place, disown(&place), "keep", problem));
    else
        joined = TRY(place_explain(&place, owners_join(place.folder, ownership), "own", problem));
    /* From here the descriptor is the caller's, since closing it could remove the sandbox. */
    if (owner)
        *owner = take_fd(&joined);
    keeper_reload(&place, &(struct problem){0});
    return 0;
}
