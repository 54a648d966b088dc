#include "fs/fdtable.h"
#include "fs/file_record.h"
#include "sentry/file_owner.h"

static const struct field fields[] = {
    FIELD_WITHIN(struct file_owner, target.type, F_OWNER_TID, F_OWNER_PGRP),
    FIELD_WITHIN(struct file_owner, target.pid, 0, INT32_MAX),
    FIELD_WITHIN(struct file_owner, signal, 0, NSIG - 1),
    FIELD_WITHIN(struct file_owner, fd, 0, FD_LIMIT - 1),
};

static void save_owner(struct saver *saver, void *object)
{
    struct file_owner *owner = object;
    save_file(saver, owner->file);
    save_fields(saver, owner, fields);
}

static void *restore_owner(struct restorer *restorer)
{
    struct file *file = restore_file(restorer);
    restore_require(restorer, !file_owner_find(file));
    struct file_owner *owner = restore_made(restorer, file_owner_make(restorer->kernel, file));
    restore_fields(restorer, owner, fields);
    if (file->flags & O_ASYNC && file->queue && file_type(file)) {
        file->flags &= ~O_ASYNC;
        restore_try(restorer, file_set_async(restorer->kernel, file, owner->fd, true));
    }
    return owner;
}

const struct object_kind file_owner_kind = {.tag = "ownr", .save = save_owner, .restore = restore_owner};

void file_owners_save(struct saver *saver, struct kernel *kernel)
{
    LIST_FOR_EACH(owner, &kernel->file_owners, struct file_owner, link)
        save_object(saver, &file_owner_kind, owner);
}
