#include "host/egress/policy_watch.h"

#include "base/scope.h"
#include "host/text/path.h"

#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

bool is_regular_file(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

static int watch_name(int fd, const char *path, struct watched_name *watched)
{
    const char *name = path_name(path);
    struct path folder = path_format("%.*s.", (int)(name - path), path);
    snprintf(watched->name, sizeof watched->name, "%s", name);
    watched->folder = inotify_add_watch(fd, folder.text, IN_CLOSE_WRITE | IN_MOVED_TO);
    return (int)host_result(watched->folder);
}

static int watch_target(struct policy_watch *watch, const char *path)
{
    char target[PATH_MAX];
    return realpath(path, target) ? watch_name(watch->fd, target, &watch->target) : 0;
}

int policy_watch_open(struct policy_watch *watch, const char *path)
{
    *watch = (struct policy_watch){.fd = -1};
    if (!is_regular_file(path))
        return 0;
    watch->fd = TRY((int)host_result(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)));
    TRY(watch_name(watch->fd, path, &watch->given));
    return watch_target(watch, path);
}

static bool concerns(const struct inotify_event *event, const struct watched_name *watched)
{
    return event->len && event->wd == watched->folder && !strcmp(event->name, watched->name);
}

bool policy_watch_changed(struct policy_watch *watch, const char *path)
{
    _Alignas(struct inotify_event) char events[16 * KIB];
    long size = read(watch->fd, events, sizeof events);
    bool changed = false;
    for (long at = 0; at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(events + at);
        changed |= (event->mask & IN_Q_OVERFLOW) || concerns(event, &watch->given) ||
                   concerns(event, &watch->target);
        at += (long)(sizeof *event + event->len);
    }
    /* A link may point somewhere new. */
    if (changed)
        watch_target(watch, path);
    return changed;
}
