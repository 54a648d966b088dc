#include "fs/file_record.h"

#include <fcntl.h>

static void release(void *file)
{
    file_put(file);
}

const struct object_kind file_family = {.release = release};

void save_file(struct saver *saver, struct file *file)
{
    save_reference(saver, file ? file->ops->kind : NULL, file);
}

struct file *restore_file(struct restorer *restorer)
{
    return restore_reference(restorer, &file_family);
}

struct file *restore_optional_file(struct restorer *restorer)
{
    return restore_optional(restorer, &file_family);
}

void save_file_status(struct saver *saver, const struct file *file)
{
    save_number(saver, (unsigned)file->flags);
    save_signed(saver, file->position);
    save_locks(saver, &file->locks);
}

struct file *restore_file_status(struct restorer *restorer, struct file *file)
{
    int flags = (int)restore_number(restorer, INT32_MAX);
    restore_require(restorer, !((flags ^ file->flags) & (O_ACCMODE | O_PATH)));
    file->flags = flags;
    file->position = restore_signed(restorer, 0, INT64_MAX);
    restore_locks(restorer, &file->locks);
    return file;
}
