#include "host/template/manifest.h"

#include "base/scope.h"
#include "host/store/entries.h"
#include "host/text/strings.h"

#include <string.h>

enum { PATHS_IN_A_STEP = 24 };

/* Sorts the paths and drops repeats, in place. */
static int settle(char *paths, size_t *size)
{
    CLEANUP(strings_free) struct strings list = {0};
    for (const char *path = paths; path < paths + *size; path += strlen(path) + 1)
        TRY(strings_add(&list, "%s", path));
    strings_sort(&list);
    char *end = paths;
    for (size_t i = 0; i < list.count; i++)
        if (!i || strcmp(list.items[i], list.items[i - 1]) != 0)
            end = stpcpy(end, list.items[i]) + 1;
    *size = (size_t)(end - paths);
    return 0;
}

int manifest_write(int fd, int log, struct view *view, nanoseconds began)
{
    AUTO_FREE char *paths = NULL;
    size_t size;
    TRY(read_whole(log, &paths, &size));
    TRY(size < VIEW_LOG_MAX ? settle(paths, &size) : -EOVERFLOW);
    struct fingerprint fingerprint = fingerprint_start(paths, size);
    fingerprint_advance(&fingerprint, view, SIZE_MAX);
    /* A date in the future comes from a wrong clock, not from a change. */
    if (fingerprint.changed >= began && fingerprint.changed <= clock_read(CLOCK_REALTIME))
        fingerprint.digest = ~fingerprint.digest;
    TRY(write_whole(fd, &fingerprint.digest, sizeof fingerprint.digest));
    TRY(write_whole(fd, paths, size));
    return (int)host_result(fsync(fd));
}

struct manifest_check manifest_check_start(int fd, struct view *view)
{
    struct manifest_check check = {.view = view};
    size_t size;
    check.readable = !read_whole(fd, &check.contents, &size) && size > sizeof check.expected;
    if (check.readable) {
        memcpy(&check.expected, check.contents, sizeof check.expected);
        check.fingerprint =
            fingerprint_start(check.contents + sizeof check.expected, size - sizeof check.expected);
    }
    return check;
}

bool manifest_check_step(struct manifest_check *check)
{
    return fingerprint_advance(&check->fingerprint, check->view, PATHS_IN_A_STEP);
}

bool manifest_check_finish(struct manifest_check *check)
{
    fingerprint_advance(&check->fingerprint, check->view, SIZE_MAX);
    free(TAKE(check->contents));
    return check->readable && check->fingerprint.digest == check->expected;
}
