/* The records of regular files, and of open ones. */
#include "fs/host/file.h"
#include "fs/tree/record.h"
#include "fs/tree/regular.h"

#include <fcntl.h>
#include <limits.h>

static const struct field fields[] = {
    FIELD_WITHIN(struct regular, seals, 0, 2 * SEAL_EXEC - 1),
    FIELD_ANY(struct regular, is_memfd),
};

static void save_regular(struct saver *saver, void *inode)
{
    struct regular *regular = regular_of(inode);
    regular_notice_stores(regular);
    save_attributes(saver, inode);
    save_fields(saver, regular, fields);
    if (regular->content.ops == &host_content_ops) {
        save_string(saver, regular->host->origin);
        save_number(saver, regular->content.size);
    } else {
        save_string(saver, "");
        content_save(saver, &regular->content);
    }
}

static void *restore_regular(struct restorer *restorer)
{
    struct regular *regular = regular_of(restore_made(restorer, regular_create(restorer->fs, 0)));
    restore_attributes(restorer, &regular->inode);
    restore_fields(restorer, regular, fields);
    regular->restoring = true;
    const char *origin = restore_string(restorer, PATH_MAX);
    if (*origin)
        restore_try(restorer, regular_set_origin(regular, origin, restore_number(restorer, INT64_MAX)));
    else
        regular->content = content_restore(restorer);
    return &regular->inode;
}

static void finish_regular(struct restorer *restorer, void *inode)
{
    regular_of(inode)->restoring = false;
}

const struct object_kind regular_kind = {.tag = "file",
                                         .family = &inode_family,
                                         .save = save_regular,
                                         .restore = restore_regular,
                                         .finish = finish_regular};

enum role { ROLE_NONE, ROLE_WRITER, ROLE_RUNNER };

static void save_open_regular(struct saver *saver, void *object)
{
    const uint64_t *count = CONTAINER_OF(object, struct open_regular, file)->count;
    save_number(saver, !count                                       ? ROLE_NONE
                       : count == &regular_of_file(object)->writers ? ROLE_WRITER
                                                                    : ROLE_RUNNER);
    save_tree_file(saver, object);
}

static void *restore_open_regular(struct restorer *restorer)
{
    enum role role = (enum role)restore_number(restorer, ROLE_RUNNER);
    struct dentry *dentry = restore_dentry(restorer);
    struct regular *regular = regular_of(dentry->inode);
    restore_require(restorer, regular);
    uint64_t *count = role == ROLE_WRITER   ? &regular->writers
                      : role == ROLE_RUNNER ? &regular->runners
                                            : NULL;
    struct file *file = regular_open_counted(dentry, (int)restore_number(restorer, O_ACCMODE), count);
    return restore_file_status(restorer, restore_made(restorer, file));
}

const struct object_kind open_regular_kind = {
    .tag = "oreg", .family = &file_family, .save = save_open_regular, .restore = restore_open_regular};
