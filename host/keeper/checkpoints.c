#include "base/scope.h"
#include "host/keeper/call.h"
#include "host/keeper/verify.h"
#include "host/store/entries.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int open_checkpoints(struct place *place, struct sandbox_name name, const char *label,
                            struct problem *problem)
{
    if (label)
        TRY(store_check_name("checkpoint", label, problem));
    TRY(place_take(place, name, problem));
    return place_explain(place, open_or_make_folder(place->folder, CHECKPOINTS_FOLDER),
                         "open the checkpoints of", problem);
}

static int require(const struct place *place, int checkpoints, const char *label, struct problem *problem)
{
    if (has_entry(checkpoints, label))
        return 0;
    return FAILURE(problem, -ENOENT, "sandbox %s has no checkpoint named %s", place->name, label);
}

/* A state that was not written just now may have been damaged, and must not replace a sound checkpoint. */
static int check_if_asleep(const struct place *place, struct problem *problem)
{
    if (has_entry(place->folder, SOCKET_FILE))
        return 0;
    struct problem damage = {0};
    int result = verify_snapshot(place->folder, STATE_FILE, &damage);
    if (result < 0)
        return FAILURE(problem, result, "cannot keep a checkpoint of sandbox %s: %s", place->name,
                       damage.message);
    return 0;
}

int sandbox_checkpoint(struct sandbox_name name, const char *label, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_FD checkpoints = TRY(open_checkpoints(&place, name, label, problem));
    store_sweep(checkpoints);
    TRY(keeper_save(&place, problem));
    TRY(check_if_asleep(&place, problem));
    return place_explain(&place,
                         store_link(place.folder, STATE_FILE, checkpoints, label, place_is_durable(&place)),
                         "keep a checkpoint of", problem);
}

int sandbox_export(struct sandbox_name name, const char *path, struct problem *problem)
{
    AUTO_PLACE(place);
    TRY(place_take(&place, name, problem));
    TRY(keeper_save(&place, problem));
    AUTO_FD folder = open_folder(AT_FDCWD, path_format("%.*s.", (int)(path_name(path) - path), path).text, 0);
    return place_explain(
        &place, folder < 0 ? folder : store_link(place.folder, STATE_FILE, folder, path_name(path), true),
        "export", problem);
}

static int put_back(const struct place *place, int checkpoints, const char *label)
{
    TRY(store_link(checkpoints, label, place->folder, STATE_FILE, place_is_durable(place)));
    TRY(delete_entry(place->folder, NOTICES_FILE));
    return delete_entry(place->folder, SOCKET_FILE);
}

int sandbox_restore(struct sandbox_name name, const char *label, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_FD checkpoints = TRY(open_checkpoints(&place, name, label, problem));
    TRY(require(&place, checkpoints, label, problem));
    struct problem damage = {0};
    int result = verify_snapshot(checkpoints, label, &damage);
    if (result < 0)
        return FAILURE(problem, result, "cannot restore checkpoint %s of sandbox %s: %s", label, place.name,
                       damage.message);
    TRY(keeper_stop(&place, KEEPER_STOP, problem));
    return place_explain(&place, put_back(&place, checkpoints, label), "restore", problem);
}

static int oldest_first(const void *left, const void *right)
{
    const struct checkpoint_info *a = left, *b = right;
    return a->saved == b->saved ? strcmp(a->label, b->label) : a->saved < b->saved ? -1 : 1;
}

static int list(int checkpoints, struct checkpoint_info **items, size_t *count)
{
    CLEANUP(strings_free) struct strings labels = {0};
    TRY(store_list(checkpoints, &labels));
    AUTO_FREE struct checkpoint_info *found = calloc(labels.count + 1, sizeof *found);
    if (!found)
        return -ENOMEM;
    for (size_t i = 0; i < labels.count; i++) {
        struct stat status;
        TRY((int)host_result(fstatat(checkpoints, labels.items[i], &status, 0)));
        snprintf(found[i].label, sizeof found[i].label, "%s", labels.items[i]);
        found[i].saved = from_timespec(status.st_mtim);
        found[i].bytes = (uint64_t)status.st_size;
    }
    qsort(found, labels.count, sizeof *found, oldest_first);
    *items = TAKE(found);
    *count = labels.count;
    return 0;
}

int sandbox_checkpoints(struct sandbox_name name, struct checkpoint_info **items, size_t *count,
                        struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_FD checkpoints = TRY(open_checkpoints(&place, name, NULL, problem));
    return place_explain(&place, list(checkpoints, items, count), "list the checkpoints of", problem);
}

int sandbox_remove_checkpoint(struct sandbox_name name, const char *label, struct problem *problem)
{
    AUTO_PLACE(place);
    AUTO_FD checkpoints = TRY(open_checkpoints(&place, name, label, problem));
    TRY(require(&place, checkpoints, label, problem));
    return place_explain(&place, delete_entry(checkpoints, label), "remove a checkpoint of", problem);
}
