#include "host/broker/view/resolve.h"

#include "base/scope.h"
#include "host/broker/view/bytecode.h"

#include <fcntl.h>
#include <string.h>

bool host_entry_allowed(const struct stat *stat, unsigned flags)
{
    if (S_ISLNK(stat->st_mode))
        return true;
    if (!S_ISDIR(stat->st_mode) && !S_ISREG(stat->st_mode))
        return false;
    mode_t needed = S_ISDIR(stat->st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
    return !(flags & VIEW_PUBLIC_ONLY) || (stat->st_mode & needed) == needed;
}

/* Checks the file that was really opened, whatever had its name a moment before. */
static int open_checked(const struct spot *spot, const char *name, int open_flags, struct stat *stat)
{
    AUTO_FD fd = openat(spot->fd, name, open_flags | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || fstat(fd, stat))
        return errno == ELOOP || errno == ENOTDIR ? -ENOENT : -errno;
    if (!host_entry_allowed(stat, spot->flags) ||
        (stat->st_dev != spot->stat.st_dev && check_file_system(fd)))
        return -ENOENT;
    return take_fd(&fd);
}

/* The spot of a node that takes nothing from the folder around it. */
static int enter_node(const struct node *node, uint64_t digest, struct spot *spot)
{
    *spot = (struct spot){.node = node, .fd = -1, .flags = node->flags, .digest = digest};
    if (node->kind != NODE_EXPOSED)
        return 0;
    TRY((int)host_result(fstat(node->fd, &spot->stat)));
    spot->fd = TRY((int)host_result(fcntl(node->fd, F_DUPFD_CLOEXEC, 0)));
    return 0;
}

static int enter(const struct view *view, const struct spot *outer, const char *name, struct spot *spot)
{
    const struct node *node = node_child(outer->node, name);
    if (node && (node->kind == NODE_FILE || node->kind == NODE_SYMLINK))
        return -ENOTDIR;
    if (node && (node->kind == NODE_EXPOSED || node->kind == NODE_FOLDER))
        return enter_node(node, spot_digest(outer, name), spot);
    if (bytecode_covers(view, outer, name, spot))
        return 0;

    *spot = (struct spot){.node = node, .fd = -1, .flags = outer->flags, .digest = spot_digest(outer, name)};
    int result = -ENOENT;
    if (outer->fd >= 0 && !(node && node->kind == NODE_HIDDEN))
        result = open_checked(outer, name, O_PATH | O_DIRECTORY, &spot->stat);
    if (result < 0)
        return (result == -ENOENT || result == -EACCES) && node && node_visible(node) ? 0 : result;
    spot->fd = result;
    return 0;
}

/* With no room left, the spot takes the place of its parent. */
static void remember(struct view *view, const struct spot *spot, size_t path_length)
{
    if (view->recent_count == COUNT_OF(view->recent))
        scope_close(&view->recent[--view->recent_count].spot.fd);
    view->recent[view->recent_count].spot = *spot;
    view->recent[view->recent_count++].path_length = path_length;
}

/* Leaves only the path's ancestors among the recent folders, the root at least. */
static int keep_ancestors(struct view *view, const char *path)
{
    for (; view->recent_count; scope_close(&view->recent[--view->recent_count].spot.fd)) {
        size_t length = view->recent[view->recent_count - 1].path_length;
        if (!strncmp(path, view->recent_path, length) && (!path[length] || path[length] == '/'))
            return 0;
    }
    struct spot root;
    TRY(enter_node(&view->root, ROOT_DIGEST, &root));
    remember(view, &root, 0);
    return 0;
}

int view_find_folder(struct view *view, const char *path, const struct spot **spot)
{
    TRY(keep_ancestors(view, path));
    memcpy(view->recent_path, path, strlen(path) + 1);
    for (;;) {
        size_t done = view->recent[view->recent_count - 1].path_length;
        *spot = &view->recent[view->recent_count - 1].spot;
        if (!path[done])
            return 0;
        char name[NAME_MAX + 1];
        size_t length = strcspn(path + done + 1, "/");
        *(char *)mempcpy(name, path + done + 1, length) = '\0';
        struct spot inner;
        TRY(enter(view, *spot, name, &inner));
        remember(view, &inner, done + 1 + length);
    }
}

static struct stat made_up_stat(const struct view *view, mode_t mode)
{
    return (struct stat){.st_mode = mode, .st_mtim = view->created};
}

static int look_at_folder(const struct view *view, const struct spot *spot, const char *name,
                          struct sight *sight)
{
    struct spot inner;
    TRY(enter(view, spot, name, &inner));
    AUTO_FD fd = inner.fd;
    sight->made_up = fd < 0;
    sight->flags = inner.flags;
    sight->stat = sight->made_up ? made_up_stat(view, S_IFDIR | 0755) : inner.stat;
    return 0;
}

static int look_at_host(const struct view *view, const struct spot *spot, const char *name,
                        struct sight *sight)
{
    if (spot->fd < 0)
        return -ENOENT;
    TRY((int)host_result(fstatat(spot->fd, name, &sight->stat, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)));
    if (!host_entry_allowed(&sight->stat, spot->flags))
        return -ENOENT;
    if (S_ISDIR(sight->stat.st_mode) && sight->stat.st_dev != spot->stat.st_dev)
        return look_at_folder(view, spot, name, sight);
    if (!S_ISLNK(sight->stat.st_mode))
        return 0;
    long length = TRY((int)host_result(readlinkat(spot->fd, name, sight->target, sizeof sight->target - 1)));
    sight->target[length] = '\0';
    return length ? 0 : -ENOENT;
}

int spot_look(const struct view *view, const struct spot *spot, const char *name, struct sight *sight)
{
    const struct node *node = node_child(spot->node, name);
    sight->flags = spot->flags;
    sight->made_up = false;
    sight->node = NULL;
    sight->target[0] = '\0';
    if (bytecode_covers(view, spot, name, NULL))
        return look_at_folder(view, spot, name, sight);
    if (!node || (node->kind == NODE_PASSAGE && !node_visible(node)))
        return look_at_host(view, spot, name, sight);
    if (node->kind != NODE_FILE && node->kind != NODE_SYMLINK)
        return look_at_folder(view, spot, name, sight);

    sight->node = node;
    sight->flags = node->flags;
    if (node->kind == NODE_FILE)
        return (int)host_result(fstat(node->fd, &sight->stat));
    sight->stat = made_up_stat(view, S_IFLNK | ACCESSPERMS);
    memcpy(sight->target, node->target, strlen(node->target) + 1);
    return 0;
}

int spot_open(const struct spot *spot, const char *name, struct sight *sight)
{
    if (sight->node)
        return (int)host_result(fcntl(sight->node->fd, F_DUPFD_CLOEXEC, 0));
    AUTO_FD fd = TRY(open_checked(spot, name, O_RDONLY | O_NONBLOCK | O_NOCTTY, &sight->stat));
    return S_ISREG(sight->stat.st_mode) ? take_fd(&fd) : -ENOENT;
}
