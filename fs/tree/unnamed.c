/* Regular files that never have a name: the guest's memfds, with their seals, and shared anonymous memory. */
#include "fs/tree/regular.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum {
    WRITE_SEALS = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_FUTURE_WRITE,
    ALL_SEALS = WRITE_SEALS | F_SEAL_SEAL | SEAL_EXEC,
};

int fs_create_unnamed(struct fs *fs, struct caller *caller, const char *name, uint64_t size,
                      struct file **file)
{
    if (size > INT64_MAX)
        return -EINVAL;
    AUTO_INODE inode = regular_create(fs, ACCESSPERMS);
    AUTO_DENTRY dentry = inode ? dentry_create(fs, fs->root, (struct name){name, strlen(name)}, inode) : NULL;
    if (!dentry)
        return -ENOMEM;
    dentry->deleted = true;
    inode_set_owner(inode, NULL, caller);
    regular_of(inode)->is_memfd = true;
    regular_of(inode)->content.size = size;
    return inode->ops->open(dentry, caller, O_RDWR | OPEN_LARGEFILE, file);
}

int fs_create_memfd(struct fs *fs, struct caller *caller, const char *name, unsigned flags,
                    struct file **file)
{
    char full_name[NAME_MAX + 1];
    if (snprintf(full_name, sizeof full_name, "memfd:%s", name) > NAME_MAX)
        return -EINVAL;
    TRY(fs_create_unnamed(fs, caller, full_name, 0, file));
    struct regular *regular = regular_of_file(*file);
    if (flags & MEMFD_NOEXEC_SEAL) {
        regular->inode.mode &= ~(mode_t)0111;
        regular->seals = SEAL_EXEC;
    } else if (flags & MFD_ALLOW_SEALING) {
        regular->seals = 0;
    }
    return 0;
}

bool regular_is_memfd(struct inode *inode)
{
    return regular_of(inode) && regular_of(inode)->is_memfd;
}

long regular_seals(struct file *file, int command, unsigned seals)
{
    struct regular *regular = regular_of_file(file);
    if (command == F_GET_SEALS)
        return regular->seals;
    if (!file_writable(file))
        return -EPERM;
    if (seals & ~(unsigned)ALL_SEALS)
        return -EINVAL;
    if (regular->seals & F_SEAL_SEAL)
        return -EPERM;
    if (seals & ~regular->seals & F_SEAL_WRITE && regular->writable_mappings)
        return -EBUSY;
    if (seals & SEAL_EXEC && regular->inode.mode & 0111)
        seals |= WRITE_SEALS;
    regular->seals |= seals;
    return 0;
}
