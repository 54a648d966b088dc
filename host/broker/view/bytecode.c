#include "host/broker/view/bytecode.h"

#include "base/scope.h"
#include "host/text/strings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define FNV_PRIME 0x100000001b3

void view_add_bytecode(struct view *view, int folder)
{
    view_forget_recent(view);
    scope_close(&view->bytecode);
    view->bytecode = folder;
}

size_t view_uncompiled_sources(const struct view *view)
{
    return view->uncompiled;
}

uint64_t spot_digest(const struct spot *spot, const char *name)
{
    uint64_t digest = (spot->digest ^ '/') * FNV_PRIME;
    for (; *name; name++)
        digest = (digest ^ (unsigned char)*name) * FNV_PRIME;
    return digest;
}

static bool is_installed(const struct spot *spot)
{
    return spot->fd >= 0 && !(spot->flags & VIEW_ON_DEMAND);
}

bool bytecode_covers(const struct view *view, const struct spot *spot, const char *name, struct spot *inner)
{
    if (view->bytecode < 0 || !is_installed(spot) || strcmp(name, PYCACHE) != 0 ||
        node_child(spot->node, name))
        return false;
    char own_name[17];
    (void)snprintf(own_name, sizeof own_name, "%016" PRIx64, spot->digest);
    AUTO_FD fd = openat(view->bytecode, own_name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || !inner)
        return fd >= 0;
    *inner = (struct spot){.flags = spot->flags & ~VIEW_PUBLIC_ONLY, .digest = spot_digest(spot, name)};
    if (fstat(fd, &inner->stat))
        return false;
    inner->fd = take_fd(&fd);
    return true;
}

void bytecode_note_open(struct view *view, const struct spot *spot, const char *name)
{
    struct stat status;
    if (is_installed(spot) && ends_with(name, ".py"))
        view->uncompiled += bytecode_covers(view, spot, PYCACHE, NULL) ||
                            fstatat(spot->fd, PYCACHE, &status, AT_SYMLINK_NOFOLLOW);
}
