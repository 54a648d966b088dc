/* The life of a terminal: its node in /dev/pts, and the opening and closing of its ends. */
#include "base/config.h"
#include "fs/terminal/devices.h"
#include "fs/terminal/state.h"
#include "fs/tree/folder.h"
#include "fs/tree/names.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sysmacros.h>

enum { SLAVE_MAJOR = 136, TTY_GROUP = 5 };

struct slave_node {
    struct inode inode;
    unsigned number;
};

dev_t terminal_device(const struct terminal *terminal)
{
    return makedev(SLAVE_MAJOR, terminal->number);
}

void terminal_free_if_unused(struct terminal *terminal)
{
    if (!terminal->hung_up || terminal->slave_count)
        return;
    terminal->fs->terminals->by_number[terminal->number] = NULL;
    dentry_put(terminal->node);
    ledger_free(terminal->fs->ledger, terminal);
}

void terminal_hang_up(struct terminal *terminal)
{
    terminal->hung_up = true;
    terminal->input.count = terminal->input.finished = 0;
    if (!terminal->node->deleted)
        folder_remove(terminal->node);
    jobs_hang_up(terminal);
    wait_queue_wake(&terminal->slave_queue, READABLE | WRITABLE | POLLERR | POLLHUP);
    terminal_free_if_unused(terminal);
}

static void release_master(struct file *file)
{
    terminal_hang_up(terminal_file_of(file)->terminal);
    tree_file_release(file);
}

static void release_slave(struct file *file)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    if (!--terminal->slave_count && !terminal->console) {
        terminal->deserted = true;
        wait_queue_wake(&terminal->master_queue, READABLE | WRITABLE | POLLHUP);
    }
    terminal_free_if_unused(terminal);
    tree_file_release(file);
}

int terminal_open_end(struct terminal *terminal, struct dentry *dentry, bool master, int flags,
                      struct file **file)
{
    static const struct file_ops master_ops = {.kind = &terminal_end_kind,
                                               .read = master_read,
                                               .write = master_write,
                                               .poll = master_poll,
                                               .ioctl = terminal_ioctl,
                                               .stat = tree_file_stat,
                                               .release = release_master};
    static const struct file_ops slave_ops = {.kind = &terminal_end_kind,
                                              .read = slave_read,
                                              .write = slave_write,
                                              .poll = slave_poll,
                                              .want_input = slave_want_input,
                                              .ioctl = terminal_ioctl,
                                              .stat = tree_file_stat,
                                              .release = release_slave};
    struct terminal_file *end =
        tree_file_create(dentry, sizeof *end, master ? &master_ops : &slave_ops, flags);
    if (!end)
        return -ENOMEM;
    end->terminal = terminal;
    end->master = master;
    end->file.queue = master ? &terminal->master_queue : &terminal->slave_queue;
    terminal->slave_count += !master;
    terminal->deserted = false;
    *file = &end->file;
    return 0;
}

static int open_slave(struct terminal *terminal, struct dentry *dentry, struct caller *caller, int flags,
                      struct file **file)
{
    if (terminal->locked)
        return -EIO;
    if (terminal->exclusive)
        return -EBUSY;
    TRY(terminal_open_end(terminal, dentry, false, flags & ~O_NOCTTY, file));
    if (!(flags & O_NOCTTY))
        jobs_claim(*file, caller);
    return 0;
}

unsigned terminal_node_number(struct inode *inode)
{
    return CONTAINER_OF(inode, struct slave_node, inode)->number;
}

/* An O_PATH file can keep a node after its terminal has gone. */
static int open_node(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    if (dentry->deleted)
        return -EIO;
    return open_slave(dentry->fs->terminals->by_number[terminal_node_number(dentry->inode)], dentry, caller,
                      flags, file);
}

static int stat_node(struct inode *inode, struct stat *stat)
{
    stat->st_rdev = makedev(SLAVE_MAJOR, terminal_node_number(inode));
    stat->st_blksize = KIB;
    return 0;
}

struct dentry *terminal_add_node(struct fs *fs, unsigned number)
{
    static const struct inode_ops ops = {
        .dentry_kind = &terminal_node_kind, .open = open_node, .stat = stat_node};
    struct slave_node *node = inode_create(fs, sizeof *node, &ops, S_IFCHR | 0620);
    if (!node)
        return NULL;
    AUTO_INODE inode = &node->inode;
    node->number = number;
    inode->uid = GUEST_UID;
    inode->gid = TTY_GROUP;
    inode->magic = DEVPTS_SUPER_MAGIC;
    char name[16];
    int length = snprintf(name, sizeof name, "%u", number);
    struct dentry *dentry = folder_add(fs->terminals->folder, (struct name){name, (size_t)length}, inode);
    return dentry ? dentry_get(dentry) : NULL;
}

int terminal_create(struct fs *fs, unsigned number, struct terminal **created)
{
    struct terminal *terminal = ledger_alloc(fs->ledger, sizeof *terminal);
    struct dentry *node = terminal ? terminal_add_node(fs, number) : NULL;
    if (!node) {
        ledger_free(fs->ledger, terminal);
        return -ENOMEM;
    }
    terminal->fs = fs;
    terminal->jobs = fs->terminals->jobs;
    terminal->node = node;
    terminal->number = number;
    terminal->modes = terminal_default_modes();
    *created = fs->terminals->by_number[number] = terminal;
    return 0;
}

static int create(struct fs *fs, struct terminal **created)
{
    if (!fs->terminals)
        return -ENODEV;
    unsigned number = 0;
    while (fs->terminals->by_number[number])
        if (++number == MAX_TERMINALS)
            return -ENOSPC;
    return terminal_create(fs, number, created);
}

int terminal_open_master(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct terminal *terminal = NULL;
    TRY(create(dentry->fs, &terminal));
    terminal->locked = true;
    int result = terminal_open_end(terminal, dentry, true, flags, file);
    if (result < 0)
        terminal_hang_up(terminal);
    return result;
}

int terminal_open_controlling(struct dentry *dentry, struct caller *caller, int flags, struct file **file)
{
    struct terminals *all = dentry->fs->terminals;
    struct terminal *terminal = all ? all->jobs->standing(caller).terminal : NULL;
    return terminal ? open_slave(terminal, dentry, caller, flags | O_NOCTTY, file) : -ENXIO;
}

int terminal_open_peer(struct terminal *terminal, struct caller *caller, int flags)
{
    AUTO_FILE file = NULL;
    TRY(open_slave(terminal, terminal->node, caller, flags & (O_ACCMODE | O_NONBLOCK | O_APPEND | O_NOCTTY),
                   &file));
    return terminal->jobs->install(caller, file, flags & O_CLOEXEC);
}

struct terminal *terminal_of_master(struct file *file)
{
    return file->ops->release == release_master ? terminal_file_of(file)->terminal : NULL;
}

uint8_t terminal_eof_key(const struct terminal *terminal)
{
    return terminal->modes.keys[VEOF];
}

int terminal_open_slave(struct terminal *terminal, struct file **file)
{
    terminal->locked = false;
    return terminal_open_end(terminal, terminal->node, false, O_RDWR | OPEN_LARGEFILE, file);
}

int console_create(struct fs *fs, struct console *console, const struct terminal_modes *modes,
                   struct terminal **created)
{
    TRY(create(fs, created));
    (*created)->console = console;
    (*created)->modes = *modes;
    return 0;
}

void console_close(struct terminal *terminal)
{
    terminal->console = NULL;
    terminal_hang_up(terminal);
}

int console_open(struct terminal *terminal, int route, struct file **file)
{
    TRY(terminal_open_end(terminal, terminal->node, false, O_RDWR | OPEN_LARGEFILE, file));
    terminal_file_of(*file)->route = route;
    return 0;
}

/* If the user has exposed something at the path, terminals still work, in a folder that has no name. */
int terminals_mount(const struct path_request *request, struct job_control *jobs)
{
    struct fs *fs = request->context->fs;
    AUTO_INODE folder = folder_create(fs, 0755);
    fs->terminals = folder ? ledger_alloc(fs->ledger, sizeof *fs->terminals) : NULL;
    if (!fs->terminals)
        return -ENOMEM;
    fs->terminals->jobs = jobs;
    folder->magic = DEVPTS_SUPER_MAGIC;
    if (!names_create(request, inode_get(folder)))
        return fs_lookup(request, 0, &fs->terminals->folder);
    fs->terminals->folder = dentry_create(fs, fs->root, (struct name){"pts", 3}, folder);
    return fs->terminals->folder ? 0 : -ENOMEM;
}

void terminals_destroy(struct fs *fs)
{
    if (!fs->terminals)
        return;
    for (size_t i = 0; i < MAX_TERMINALS; i++)
        if (fs->terminals->by_number[i])
            terminal_hang_up(fs->terminals->by_number[i]);
    dentry_put(fs->terminals->folder);
    ledger_free(fs->ledger, fs->terminals);
}
