#include "fs/pipe_state.h"
#include "fs/record.h"
#include "fs/tree/special.h"

#include <fcntl.h>
#include <string.h>

static const struct field pipe_fields[] = {
    FIELD_ANY(struct pipe, inode),
    FIELD_ANY(struct pipe, created.tv_sec),
    FIELD_WITHIN(struct pipe, created.tv_nsec, 0, SECOND - 1),
    FIELD_ANY(struct pipe, readers_seen),
    FIELD_ANY(struct pipe, writers_seen),
};

static const struct field slot_fields[] = {
    FIELD_WITHIN(struct slot, start, 0, PAGE_BYTES - 1),
    FIELD_ANY(struct slot, packet),
    FIELD_ANY(struct slot, closed),
};

static void save_pipe(struct saver *saver, void *object)
{
    const struct pipe *pipe = object;
    save_fields(saver, pipe, pipe_fields);
    save_number(saver, pipe->slot_count * PAGE_BYTES);
    save_number(saver, pipe->used);
    for (unsigned i = 0; i < pipe->used; i++) {
        const struct slot *slot = slot_at(pipe, i);
        save_fields(saver, slot, slot_fields);
        save_bytes(saver, slot->page + slot->start, slot->end - slot->start);
    }
}

static void restore_slot(struct restorer *restorer, struct pipe *pipe)
{
    struct slot *slot = slot_at(pipe, pipe->used++);
    restore_fields(restorer, slot, slot_fields);
    size_t size = 0;
    const void *bytes = restore_bytes(restorer, PAGE_BYTES - slot->start, &size);
    restore_require(restorer, size);
    slot->page = restore_made(restorer, ledger_alloc_raw(pipe->ledger, PAGE_BYTES));
    memcpy(slot->page + slot->start, bytes, size);
    slot->end = slot->start + (unsigned)size;
    pipe->bytes += size;
}

/* The restorer counts as an end. */
static void *restore_pipe(struct restorer *restorer)
{
    struct pipe *pipe = restore_made(restorer, pipe_allocate(restorer->ledger));
    pipe->ends = 1;
    restore_fields(restorer, pipe, pipe_fields);
    restore_try(restorer, pipe_set_capacity(pipe, restore_number(restorer, PIPE_MAX_CAPACITY)));
    for (size_t count = restore_count(restorer, pipe->slot_count); count; count--)
        restore_slot(restorer, pipe);
    return pipe;
}

static void release_pipe(void *object)
{
    struct pipe *pipe = object;
    pipe->ends--;
    pipe_free_if_unused(pipe);
}

const struct object_kind pipe_kind = {
    .tag = "pipe", .save = save_pipe, .restore = restore_pipe, .release = release_pipe};

static void save_end(struct saver *saver, void *object)
{
    struct pipe_end *end = object;
    save_dentry(saver, end->file.dentry);
    save_reference(saver, &pipe_kind, end->pipe);
    save_number(saver, (unsigned)end->file.flags & (O_ACCMODE | O_PATH));
    save_number(saver, end->writers_before);
    save_file_status(saver, &end->file);
}

/* Every end of a pipe names the same FIFO, or none does. */
static void join_fifo(struct restorer *restorer, struct pipe *pipe, const struct dentry *dentry)
{
    struct fifo *fifo = dentry ? fifo_of(dentry->inode) : NULL;
    if (fifo && !fifo->pipe && pipe->ends == 1) {
        fifo->pipe = pipe;
        pipe->fifo = fifo;
    }
    restore_require(restorer, pipe->fifo == fifo && !dentry == !fifo);
}

static void *restore_end(struct restorer *restorer)
{
    struct dentry *dentry = restore_optional_dentry(restorer);
    struct pipe *pipe = restore_reference(restorer, &pipe_kind);
    join_fifo(restorer, pipe, dentry);
    struct file *file = NULL;
    restore_try(restorer, pipe_open_end(pipe, (int)restore_number(restorer, INT32_MAX), &file));
    file->dentry = dentry ? dentry_get(dentry) : NULL;
    pipe->readers_seen -= file_readable(file);
    pipe->writers_seen -= file_writable(file);
    CONTAINER_OF(file, struct pipe_end, file)->writers_before = restore_number(restorer, UINT64_MAX);
    return restore_file_status(restorer, file);
}

const struct object_kind pipe_end_kind = {
    .tag = "pend", .family = &file_family, .save = save_end, .restore = restore_end};
