/* Making the view. */
#include "base/scope.h"
#include "host/broker/view/resolve.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <time.h>

enum { CONFIGFS_MAGIC = 0x62656570 };

int check_file_system(int fd)
{
    static const unsigned refused[] = {
        PROC_SUPER_MAGIC, SYSFS_MAGIC,      CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC,
        TRACEFS_MAGIC,    SECURITYFS_MAGIC, BPF_FS_MAGIC,       EFIVARFS_MAGIC,      SELINUX_MAGIC,
        NSFS_MAGIC,       CONFIGFS_MAGIC,   PSTOREFS_MAGIC,     BINFMTFS_MAGIC};
    struct statfs statfs;
    TRY((int)host_result(fstatfs(fd, &statfs)));
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        if ((unsigned)statfs.f_type == refused[i])
            return -EPERM;
    }
    return 0;
}

bool step_valid(const char *step, size_t length)
{
    return length && length <= NAME_MAX && (length > 2 || strncmp(step, "..", length) != 0);
}

const struct node *node_child(const struct node *folder, const char *name)
{
    const struct node *child = folder ? folder->first_child : NULL;
    while (child && strcmp(child->name, name) != 0)
        child = child->sibling;
    return child;
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as a path that the user gave
bool node_visible(const struct node *node)
{
    if (node->kind != NODE_PASSAGE && node->kind != NODE_HIDDEN)
        return true;
    for (const struct node *child = node->first_child; child; child = child->sibling) {
        if (node_visible(child))
            return true;
    }
    return false;
}

struct view *view_create(void)
{
    struct view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    view->root = (struct node){.kind = NODE_FOLDER, .fd = -1};
    view->bytecode = -1;
    clock_gettime(CLOCK_REALTIME, &view->created);
    return view;
}

void view_forget_recent(struct view *view)
{
    while (view->recent_count)
        scope_close(&view->recent[--view->recent_count].spot.fd);
}

static void clear(struct node *node)
{
    scope_close(&node->fd);
    free(node->target);
}

void view_destroy(struct view *view)
{
    if (!view)
        return;
    view_forget_recent(view);
    for (struct node *node = view->newest, *older; node; node = older) {
        older = node->older;
        clear(node);
        free(node->name);
        free(node);
    }
    clear(&view->root);
    scope_close(&view->bytecode);
    strings_free(&view->foreseen);
    free(view);
}

static bool is_leaf(enum node_kind kind)
{
    return kind == NODE_FILE || kind == NODE_SYMLINK;
}

static int descend(struct view *view, struct node **node, const char *step, size_t length)
{
    if (!step_valid(step, length))
        return -EINVAL;
    if (is_leaf((*node)->kind))
        return -ENOTDIR;
    AUTO_FREE char *name = strndup(step, length);
    if (!name)
        return -ENOMEM;
    struct node *child = (struct node *)node_child(*node, name);
    if (!child) {
        child = malloc(sizeof *child);
        if (!child)
            return -ENOMEM;
        *child = (struct node){
            .name = TAKE(name), .fd = -1, .sibling = (*node)->first_child, .older = view->newest};
        view->newest = (*node)->first_child = child;
    }
    *node = child;
    return 0;
}

/* On success the view takes over `*fd` and `*target`. */
static int add(struct view *view, const char *path, enum node_kind kind, unsigned flags, int *fd,
               char **target)
{
    if (path[0] != '/' || strlen(path) >= PATH_MAX)
        return -EINVAL;
    struct node *node = &view->root;
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        TRY(descend(view, &node, path, length));
        path += length;
    }
    if (node == &view->root && kind != NODE_EXPOSED && kind != NODE_FOLDER)
        return -EINVAL;
    for (const struct node *child = node->first_child; child && is_leaf(kind); child = child->sibling) {
        if (node_visible(child))
            return -ENOTDIR;
    }
    view_forget_recent(view);
    clear(node);
    node->kind = kind;
    node->flags = flags;
    node->fd = fd ? take_fd(fd) : -1;
    node->target = target ? TAKE(*target) : NULL;
    return 0;
}

/* The kind is checked first, as opening a device or a FIFO can have effects of its own. */
static int expose(struct view *view, const char *host_path, const char *guest_path, unsigned flags)
{
    struct stat before, after;
    TRY((int)host_result(stat(host_path, &before)));
    if (!S_ISDIR(before.st_mode) && !S_ISREG(before.st_mode))
        return -ENODEV;
    AUTO_FD fd = open(host_path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &after))
        return -errno;
    if ((after.st_mode ^ before.st_mode) & S_IFMT)
        return -ENODEV;
    TRY(check_file_system(fd));
    if (!host_entry_allowed(&after, flags))
        return -EACCES;
    return add(view, guest_path, S_ISDIR(after.st_mode) ? NODE_EXPOSED : NODE_FILE, flags, &fd, NULL);
}

int view_expose(struct view *view, const char *host_path, const char *guest_path, unsigned flags)
{
    int result = expose(view, host_path, guest_path, flags);
    return flags & VIEW_OPTIONAL && result != -ENOMEM && result != -EMFILE ? 0 : result;
}

int view_foresee(struct view *view, const char *guest_path)
{
    return strlen(guest_path) < PATH_MAX ? strings_add(&view->foreseen, "%s", guest_path) : -EINVAL;
}

int view_hide(struct view *view, const char *guest_path)
{
    return add(view, guest_path, NODE_HIDDEN, 0, NULL, NULL);
}

int view_add_folder(struct view *view, const char *guest_path, unsigned flags)
{
    return add(view, guest_path, NODE_FOLDER, flags, NULL, NULL);
}

int view_add_symlink(struct view *view, const char *guest_path, const char *target, unsigned flags)
{
    if (!*target || strlen(target) >= PATH_MAX)
        return -EINVAL;
    AUTO_FREE char *copy = strdup(target);
    return copy ? add(view, guest_path, NODE_SYMLINK, flags, NULL, &copy) : -ENOMEM;
}

/* The seals make the descriptor as good as a read-only one. */
int view_add_file(struct view *view, const char *guest_path, const void *data, size_t size, mode_t mode,
                  unsigned flags)
{
    AUTO_FD fd = memfd_create("glovebox-view", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -errno;
    for (size_t done = 0; done < size;)
        done += (size_t)TRY((int)host_result(write(fd, (const char *)data + done, size - done)));
    /* A restore takes a file with another date for a changed one. */
    if (fchmod(fd, mode & ACCESSPERMS) || futimens(fd, (struct timespec[2]){0}) ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL))
        return -errno;
    return add(view, guest_path, NODE_FILE, flags, &fd, NULL);
}
