#include "host/template/manifest.h"

#include "base/scope.h"
#include "host/broker/view/record.h"
#include "host/text/strings.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* Gives the size. A NUL follows the contents. */
static long read_whole(int fd, char **contents)
{
    struct stat status;
    TRY((int)host_result(fstat(fd, &status)));
    if ((uint64_t)status.st_size >= VIEW_LOG_MAX)
        return -EOVERFLOW;
    *contents = malloc((size_t)status.st_size + 1);
    if (!*contents)
        return -ENOMEM;
    long size = TRY((int)host_result(pread(fd, *contents, (size_t)status.st_size, 0)));
    (*contents)[size] = '\0';
    return size == status.st_size ? size : -EIO;
}

/* Sorts the paths and drops repeats, in place. Gives the new size. */
static long settle(char *paths, long size)
{
    CLEANUP(strings_free) struct strings list = {0};
    for (const char *path = paths; path < paths + size; path += strlen(path) + 1)
        TRY(strings_add(&list, "%s", path));
    strings_sort(&list);
    char *end = paths;
    for (size_t i = 0; i < list.count; i++)
        if (!i || strcmp(list.items[i], list.items[i - 1]) != 0)
            end = stpcpy(end, list.items[i]) + 1;
    return end - paths;
}

int manifest_write(int fd, int log, struct view *view, nanoseconds began)
{
    AUTO_FREE char *paths = NULL;
    long size = TRY((int)read_whole(log, &paths));
    size = TRY((int)settle(paths, size));
    struct fingerprint fingerprint = view_fingerprint(view, paths, (size_t)size);
    /* A date in the future comes from a wrong clock, not from a change. */
    if (fingerprint.changed >= began && fingerprint.changed <= clock_read(CLOCK_REALTIME))
        fingerprint.digest = ~fingerprint.digest;
    struct iovec parts[] = {{&fingerprint.digest, sizeof fingerprint.digest}, {paths, (size_t)size}};
    long written = TRY((int)host_result(writev(fd, parts, COUNT_OF(parts))));
    if (written != (long)sizeof fingerprint.digest + size)
        return -ENOSPC;
    return (int)host_result(fsync(fd));
}

bool manifest_matches(int fd, struct view *view)
{
    AUTO_FREE char *contents = NULL;
    uint64_t digest;
    long size = read_whole(fd, &contents);
    if (size <= (long)sizeof digest)
        return false;
    memcpy(&digest, contents, sizeof digest);
    return view_fingerprint(view, contents + sizeof digest, (size_t)size - sizeof digest).digest == digest;
}
