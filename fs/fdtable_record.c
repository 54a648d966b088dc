#include "fs/fdtable.h"
#include "fs/file_record.h"

static void save_table(struct saver *saver, void *table)
{
    save_locks(saver, fdtable_locks(table));
}

static void *restore_table(struct restorer *restorer)
{
    struct fdtable *table = restore_made(restorer, fdtable_create(restorer->ledger));
    restore_locks(restorer, fdtable_locks(table));
    return table;
}

static void save_descriptors(struct saver *saver, void *table)
{
    for (int fd = fd_next(table, 0); fd >= 0; fd = fd_next(table, fd + 1)) {
        AUTO_FILE file = fd_get_any(table, fd);
        save_file(saver, file);
        save_number(saver, (unsigned)fd);
        save_number(saver, fd_close_on_exec(table, fd));
    }
    save_file(saver, NULL);
}

static void restore_descriptors(struct restorer *restorer, void *table)
{
    for (struct file *file; (file = restore_optional_file(restorer));) {
        int fd = (int)restore_number(restorer, FD_LIMIT - 1);
        restore_require(restorer, fd_next(table, fd) < 0);
        restore_try(restorer, fd_replace(table, fd, file, restore_number(restorer, 1)));
    }
}

static void release(void *table)
{
    fdtable_put(table);
}

const struct object_kind fdtable_kind = {.tag = "fdtb",
                                         .save = save_table,
                                         .restore = restore_table,
                                         .save_links = save_descriptors,
                                         .restore_links = restore_descriptors,
                                         .release = release};
