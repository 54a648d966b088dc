#include "host/template/manifest.h"

#include "base/scope.h"
#include "host/broker/view/record.h"
#include "host/store/entries.h"
#include "host/text/strings.h"

#include <string.h>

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
    struct fingerprint fingerprint = view_fingerprint(view, paths, size);
    /* A date in the future comes from a wrong clock, not from a change. */
    if (fingerprint.changed >= began && fingerprint.changed <= clock_read(CLOCK_REALTIME))
        fingerprint.digest = ~fingerprint.digest;
    TRY(write_whole(fd, &fingerprint.digest, sizeof fingerprint.digest));
    TRY(write_whole(fd, paths, size));
    return (int)host_result(fsync(fd));
}

bool manifest_matches(int fd, struct view *view)
{
    AUTO_FREE char *contents = NULL;
    uint64_t digest;
    size_t size;
    if (read_whole(fd, &contents, &size) < 0 || size <= sizeof digest)
        return false;
    memcpy(&digest, contents, sizeof digest);
    return view_fingerprint(view, contents + sizeof digest, size - sizeof digest).digest == digest;
}
