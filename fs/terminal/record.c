#include "fs/tree/record.h"
#include "fs/terminal/state.h"
#include "fs/tree/folder.h"

#include <fcntl.h>

static const struct field fields[] = {
    FIELD_ANY(struct terminal, locked),
    FIELD_ANY(struct terminal, exclusive),
    FIELD_ANY(struct terminal, hung_up),
    FIELD_ANY(struct terminal, deserted),
    FIELD_ANY(struct terminal, input_ended),
    FIELD_BYTES(struct terminal, modes),
    FIELD_BYTES(struct terminal, size),
    FIELD_WITHIN(struct terminal, session, 0, INT32_MAX),
    FIELD_WITHIN(struct terminal, foreground, 0, INT32_MAX),
    FIELD_ANY(struct terminal, packet_mode),
    FIELD_ANY(struct terminal, packet_status),
    FIELD_ANY(struct terminal, stopped),
    FIELD_ANY(struct terminal, stopped_by_call),
    FIELD_ANY(struct terminal, master_stopped),
    FIELD_ANY(struct terminal, literal_next),
    FIELD_ANY(struct terminal, erasing),
    FIELD_ANY(struct terminal, column),
    FIELD_ANY(struct terminal, line_column),
    FIELD_WITHIN(struct terminal, input.count, 0, QUEUE_SIZE),
    FIELD_WITHIN(struct terminal, input.finished, 0, QUEUE_SIZE),
    FIELD_WITHIN(struct terminal, output.count, 0, QUEUE_SIZE),
    FIELD_WITHIN(struct terminal, output.held, 0, QUEUE_SIZE),
};

static const struct field node_fields[] = {
    FIELD_ANY(struct inode, number),
    FIELD_WITHIN(struct inode, mode, S_IFCHR, S_IFCHR | ALLPERMS),
    FIELD_ANY(struct inode, uid),
    FIELD_ANY(struct inode, gid),
};

static void save_state(struct saver *saver, void *object)
{
    struct terminal *terminal = object;
    save_number(saver, terminal->number);
    save_fields(saver, terminal->node->inode, node_fields);
    save_fields(saver, terminal, fields);
    for (size_t i = 0; i < terminal->input.count; i++)
        save_number(saver, *input_at(terminal, i));
    for (size_t i = 0; i < terminal->output.count; i++)
        save_number(saver, terminal->output.bytes[(terminal->output.start + i) % QUEUE_SIZE]);
}

static struct terminal *recreate(struct restorer *restorer)
{
    struct fs *fs = restorer->fs;
    unsigned number = (unsigned)restore_number(restorer, MAX_TERMINALS - 1);
    restore_require(restorer, fs->terminals && !fs->terminals->by_number[number]);
    uint64_t last_inode_number = fs->last_inode_number;
    struct terminal *terminal = NULL;
    restore_try(restorer, terminal_create(fs, number, &terminal));
    fs->last_inode_number = last_inode_number;
    restore_fields(restorer, terminal->node->inode, node_fields);
    return terminal;
}

/* The restorer counts as a slave. */
static void *restore_state(struct restorer *restorer)
{
    struct terminal *terminal = recreate(restorer);
    terminal->slave_count = 1;
    restore_fields(restorer, terminal, fields);
    restore_require(restorer, terminal->input.finished <= terminal->input.count &&
                                  terminal->output.held <= terminal->output.count &&
                                  (terminal->packet_mode || !terminal->packet_status) &&
                                  !(terminal->hung_up && terminal->session));
    for (size_t i = 0; i < terminal->input.count; i++)
        *input_at(terminal, i) = (uint16_t)restore_number(restorer, UINT8_MAX | ENDS_LINE | IS_EOF);
    for (size_t i = 0; i < terminal->output.count; i++)
        terminal->output.bytes[i] = (uint8_t)restore_number(restorer, UINT8_MAX);
    terminal->unclaimed = !terminal->hung_up;
    if (terminal->hung_up)
        folder_remove(terminal->node);
    return terminal;
}

static void release(void *object)
{
    struct terminal *terminal = object;
    if (terminal->unclaimed)
        terminal_hang_up(terminal);
    terminal->slave_count--;
    terminal_free_if_unused(terminal);
}

const struct object_kind terminal_kind = {
    .tag = "term", .save = save_state, .restore = restore_state, .release = release};

void terminals_save(struct saver *saver, struct fs *fs)
{
    for (size_t i = 0; fs->terminals && i < MAX_TERMINALS; i++)
        if (fs->terminals->by_number[i])
            save_object(saver, &terminal_kind, fs->terminals->by_number[i]);
}

void save_terminal(struct saver *saver, struct terminal *terminal)
{
    save_reference(saver, &terminal_kind, terminal);
}

/* A process does not hold its terminal, and is told of a hang-up only if their sessions match. */
struct terminal *restore_controlling_terminal(struct restorer *restorer, int session)
{
    struct terminal *terminal = restore_optional(restorer, &terminal_kind);
    restore_require(restorer, !terminal || (session && terminal->session == session));
    return terminal;
}

/* For an O_PATH file or a watch, which may keep a node after its terminal has gone. */
static void save_node(struct saver *saver, void *object)
{
    struct dentry *node = object;
    unsigned number = terminal_node_number(node->inode);
    struct terminal *terminal = node->fs->terminals->by_number[number];
    save_terminal(saver, terminal && terminal->node == node ? terminal : NULL);
    save_number(saver, number);
    save_fields(saver, node->inode, node_fields);
}

static void *restore_node(struct restorer *restorer)
{
    struct terminal *terminal = restore_optional(restorer, &terminal_kind);
    unsigned number = (unsigned)restore_number(restorer, MAX_TERMINALS - 1);
    restore_require(restorer, restorer->fs->terminals);
    struct dentry *node = terminal ? dentry_get(terminal->node)
                                   : restore_made(restorer, terminal_add_node(restorer->fs, number));
    if (!terminal)
        folder_remove(node);
    restore_fields(restorer, node->inode, node_fields);
    return node;
}

const struct object_kind terminal_node_kind = {
    .tag = "tnod", .family = &dentry_family, .save = save_node, .restore = restore_node};

static void claim(struct restorer *restorer, struct terminal *terminal)
{
    restore_require(restorer, terminal->unclaimed);
    terminal->unclaimed = false;
}

struct terminal *restore_console(struct restorer *restorer, struct console *console)
{
    struct terminal *terminal = restore_optional(restorer, &terminal_kind);
    if (terminal) {
        claim(restorer, terminal);
        terminal->console = console;
    }
    return terminal;
}

static void save_end(struct saver *saver, void *object)
{
    const struct terminal_file *end = terminal_file_of(object);
    save_terminal(saver, end->terminal);
    save_dentry(saver, end->file.dentry == end->terminal->node ? NULL : end->file.dentry);
    save_number(saver, end->master);
    save_number(saver, (unsigned)end->file.flags & O_ACCMODE);
    save_number(saver, (unsigned)end->route);
    save_file_status(saver, &end->file);
}

static void *restore_end(struct restorer *restorer)
{
    struct terminal *terminal = restore_reference(restorer, &terminal_kind);
    struct dentry *dentry = restore_optional_dentry(restorer);
    restore_require(restorer, !dentry || S_ISCHR(dentry->inode->mode));
    dentry = dentry ? dentry : terminal->node;
    bool master = restore_number(restorer, 1), deserted = terminal->deserted;
    if (master)
        claim(restorer, terminal);
    int access = (int)restore_number(restorer, O_ACCMODE);
    struct file *file = NULL;
    restore_try(restorer, terminal_open_end(terminal, dentry, master, access, &file));
    terminal->deserted = deserted;
    terminal_file_of(file)->route = (int)restore_number(restorer, CONSOLE_MAX_ROUTE);
    return restore_file_status(restorer, file);
}

const struct object_kind terminal_end_kind = {
    .tag = "tend", .family = &file_family, .save = save_end, .restore = restore_end};
