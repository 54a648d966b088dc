/* Notes which of the host's files a sandbox has seen, and tells later whether they have changed. */
#include "host/broker/view/record.h"

#include "host/broker/view/bytecode.h"
#include "host/broker/view/resolve.h"
#include "host/text/path.h"
#include "host/text/strings.h"

#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define CACHE_FOLDER "/" PYCACHE

void view_record(struct view *view, int log)
{
    view->log = log;
    view->log_room = VIEW_LOG_MAX;
}

static int look(struct view *view, const char *path, struct sight *sight)
{
    UNZEROED char folder[PATH_MAX];
    const char *name = strrchr(path, '/');
    if (!name || name - path >= PATH_MAX || !step_valid(name + 1, strlen(name + 1)))
        return -EINVAL;
    *(char *)mempcpy(folder, path, (size_t)(name - path)) = '\0';
    const struct spot *spot;
    TRY(view_find_folder(view, folder, &spot));
    int result = spot_look(view, spot, name + 1, sight);
    return result == -ENOENT && spot->fd < 0 ? -ENXIO : result;
}

/* Python checks a cached module against its source, so the source is what counts. Any Python on the host may
 * write to the cache. */
static struct path behind_cache(const char *path)
{
    const char *cache = strstr(path, CACHE_FOLDER), *rest = cache ? cache + strlen(CACHE_FOLDER) : NULL;
    if (!rest || (rest[0] && rest[0] != '/'))
        return path_format("%s", path);
    if (!rest[0])
        return (struct path){""};
    return path_format("%.*s%.*s.py", (int)(cache - path), path, (int)strcspn(rest, "."), rest);
}

/* Hundreds of time zones and fonts are read, and each would cost every run a call. Package managers rename
 * new files into place, which dates the folder. */
static bool is_packaged_data(const char *path, const struct sight *sight)
{
    return S_ISREG(sight->stat.st_mode) && sight->flags & VIEW_PUBLIC_ONLY &&
           starts_with(path, "/usr/share/") && !ends_with(path, ".py");
}

void view_note(struct view *view, bool listed, const char *asked)
{
    if (!view->log_room)
        return;
    struct path path = behind_cache(asked);
    struct sight sight;
    int result = look(view, path.text, &sight);
    /* What is made up, or missing from a folder that is, does not depend on the host. */
    if (result ? result != -ENOENT : S_ISDIR(sight.stat.st_mode) && (sight.made_up || !listed))
        return;
    if (!result && is_packaged_data(path.text, &sight))
        path = path_parent(path.text);
    size_t size = strlen(path.text) + 1;
    view->log_room -= MIN(size, view->log_room);
    /* Extending a file needs no space. */
    if (write(view->log, path.text, size) != (ssize_t)size && !ftruncate(view->log, VIEW_LOG_MAX))
        view->log_room = 0;
}

static nanoseconds date_of(struct timespec time)
{
    return (nanoseconds)((uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec);
}

struct fingerprint fingerprint_start(const char *paths, size_t size)
{
    return (struct fingerprint){.digest = XXH3_64bits(paths, size), .next = paths, .end = paths + size};
}

bool fingerprint_advance(struct fingerprint *fingerprint, struct view *view, size_t count)
{
    struct sight sight;
    for (; count-- && fingerprint->next < fingerprint->end;
         fingerprint->next += strlen(fingerprint->next) + 1) {
        int64_t facts[4] = {look(view, fingerprint->next, &sight)};
        if (!facts[0]) {
            facts[0] = sight.stat.st_mode;
            facts[1] = sight.stat.st_size;
            fingerprint->digest =
                XXH3_64bits_withSeed(sight.target, strlen(sight.target), fingerprint->digest);
        }
        /* What the view made up has no link on the host, and new dates each time. */
        if (facts[0] > 0 && sight.stat.st_nlink) {
            facts[2] = date_of(sight.stat.st_mtim);
            facts[3] = date_of(sight.stat.st_ctim);
            fingerprint->changed = MAX(fingerprint->changed, facts[3]);
        }
        fingerprint->digest = XXH3_64bits_withSeed(facts, sizeof facts, fingerprint->digest);
    }
    return fingerprint->next < fingerprint->end;
}
