/* fallocate, with the modes that tmpfs has. */
#include "fs/notify/notify.h"
#include "fs/tree/regular.h"

#include <fcntl.h>

static bool mode_known(int mode)
{
    switch (mode & ~FALLOC_FL_KEEP_SIZE) {
    case 0:
    case FALLOC_FL_UNSHARE_RANGE:
    case FALLOC_FL_ZERO_RANGE:
        return true;
    case FALLOC_FL_PUNCH_HOLE:
        return mode & FALLOC_FL_KEEP_SIZE;
    case FALLOC_FL_COLLAPSE_RANGE:
    case FALLOC_FL_INSERT_RANGE:
        return !(mode & FALLOC_FL_KEEP_SIZE);
    default:
        return false;
    }
}

static int punch(struct regular *regular, uint64_t offset, uint64_t end)
{
    if (regular_write_sealed(regular))
        return -EPERM;
    TRY(regular_make_writable(regular));
    return regular->content.ops->punch(&regular->content, offset, end);
}

/* A memfd knows the difference between a reserved page and a written one, and the heap does not. */
static int reserve(struct regular *regular, struct caller *caller, uint64_t offset, uint64_t end, bool grow)
{
    struct content *content = &regular->content;
    TRY(regular_permit_growth(regular, caller, end));
    TRY(regular_use_memfd(regular));
    TRY(memfd_content_allocate(content, offset, end));
    return grow && end > content->size ? content->ops->resize(content, end) : 0;
}

int fs_allocate(struct file *file, struct caller *caller, int mode, int64_t offset, int64_t length)
{
    if (offset < 0 || length <= 0)
        return -EINVAL;
    if (!mode_known(mode))
        return -EOPNOTSUPP;
    if (!file_writable(file))
        return -EBADF;
    if (file->ops != &regular_file_ops) {
        mode_t type = file_type(file);
        return type == S_IFIFO ? -ESPIPE : type == S_IFREG ? -EOPNOTSUPP : -ENODEV;
    }
    if (length > INT64_MAX - offset)
        return -EFBIG;
    if (mode & ~(FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE))
        return -EOPNOTSUPP;

    struct regular *regular = regular_of_file(file);
    uint64_t start = (uint64_t)offset, end = start + (uint64_t)length;
    TRY(mode & FALLOC_FL_PUNCH_HOLE ? punch(regular, start, end)
                                    : reserve(regular, caller, start, end, !mode));
    regular_mark_written(file, caller);
    notify_file(file, IN_MODIFY);
    return 0;
}
