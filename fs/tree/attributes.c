#include "fs/notify/notify.h"
#include "fs/tree/regular.h"
#include "fs/tree/special.h"

#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statvfs.h>

#define UNCHANGED_ID UINT32_MAX

/* The kernel's ST_VALID: `f_flags` has been filled in. */
enum { STATFS_FLAGS_VALID = 0x20 };

int dentry_stat(struct dentry *dentry, struct stat *stat)
{
    return inode_stat(dentry->inode, stat);
}

bool dentry_birth(const struct dentry *dentry, struct timespec *time)
{
    *time = dentry->inode->born;
    return dentry->inode->magic == TMPFS_MAGIC;
}

void dentry_statfs(struct dentry *dentry, struct statfs *statfs)
{
    *statfs = (struct statfs){.f_type = dentry->inode->magic,
                              .f_bsize = PAGE_BYTES,
                              .f_frsize = PAGE_BYTES,
                              .f_namelen = NAME_MAX,
                              .f_flags = STATFS_FLAGS_VALID | ST_NOSUID | ST_RELATIME};
    if (dentry->inode->magic != TMPFS_MAGIC)
        return;
    const struct ledger *ledger = dentry->fs->ledger;
    size_t empty_file_bytes = sizeof(struct regular) + sizeof(struct dentry);
    statfs->f_blocks = ledger->limit / PAGE_BYTES;
    statfs->f_bfree = statfs->f_bavail = ledger_file_room(ledger) / PAGE_BYTES;
    statfs->f_files = ledger->limit / empty_file_bytes;
    statfs->f_ffree = ledger_file_room(ledger) / empty_file_bytes;
}

int dentry_access(struct dentry *dentry, struct caller *caller, int mode)
{
    return inode_permit(dentry->inode, caller, mode);
}

long dentry_read_link(struct dentry *dentry, struct caller *caller, char *text)
{
    struct inode *inode = dentry->inode;
    if (!S_ISLNK(inode->mode))
        return -EINVAL;
    if (inode->ops->jump) {
        AUTO_FILE file = NULL;
        TRY(inode->ops->jump(inode, caller, &file));
        return file_name(file, text, PATH_MAX);
    }
    inode_mark_accessed(inode);
    return stpcpy(text, symlink_target(inode)) - text;
}

static int permit_change(const struct inode *inode, const struct caller *caller)
{
    return inode_owned_by(inode, caller) && !inode->fixed ? 0 : -EPERM;
}

int dentry_chmod(struct dentry *dentry, struct caller *caller, mode_t mode)
{
    struct inode *inode = dentry->inode;
    if (S_ISLNK(inode->mode))
        return -EOPNOTSUPP;
    TRY(permit_change(inode, caller));
    struct regular *regular = regular_of(inode);
    if (regular && regular->seals & SEAL_EXEC && (inode->mode ^ mode) & 0111)
        return -EPERM;
    if (caller->uid && caller->gid != inode->gid)
        mode &= ~(mode_t)S_ISGID;
    inode->mode = (inode->mode & S_IFMT) | (mode & ALLPERMS);
    inode_mark_changed(inode);
    notify_dentry(dentry, IN_ATTRIB);
    return 0;
}

int dentry_chown(struct dentry *dentry, struct caller *caller, uint32_t uid, uint32_t gid)
{
    struct inode *inode = dentry->inode;
    mode_t mode = inode->mode;
    bool names_owner = uid != UNCHANGED_ID || gid != UNCHANGED_ID;
    if (names_owner)
        TRY(inode_owned_by(inode, caller) ? 0 : -EPERM);
    uid = uid == UNCHANGED_ID ? inode->uid : uid;
    gid = gid == UNCHANGED_ID ? inode->gid : gid;
    if (caller->uid && (uid != inode->uid || (gid != inode->gid && gid != caller->gid)))
        return -EPERM;
    if (inode->fixed)
        return uid == inode->uid && gid == inode->gid ? 0 : -EPERM;
    inode->uid = uid;
    inode->gid = gid;
    if (!S_ISDIR(inode->mode))
        inode_drop_privileges(inode);
    inode_mark_changed(inode);
    if (names_owner || mode != inode->mode)
        notify_dentry(dentry, IN_ATTRIB);
    return 0;
}

static bool time_valid(struct timespec time)
{
    return time.tv_nsec == UTIME_NOW || time.tv_nsec == UTIME_OMIT ||
           (time.tv_nsec >= 0 && time.tv_nsec < SECOND);
}

static void set_time(struct timespec *time, struct timespec given, struct timespec now)
{
    if (given.tv_nsec != UTIME_OMIT)
        *time = given.tv_nsec == UTIME_NOW ? now : given;
}

int dentry_set_times(struct dentry *dentry, struct caller *caller, const struct timespec times[2])
{
    struct inode *inode = dentry->inode;
    if (!time_valid(times[0]) || !time_valid(times[1]))
        return -EINVAL;
    bool touch = times[0].tv_nsec == UTIME_NOW && times[1].tv_nsec == UTIME_NOW;
    if (touch && !inode_owned_by(inode, caller))
        TRY(inode_permit(inode, caller, W_OK));
    else
        TRY(permit_change(inode, caller));
    inode_mark_changed(inode);
    set_time(&inode->accessed, times[0], inode->changed);
    set_time(&inode->modified, times[1], inode->changed);
    if (times[0].tv_nsec == UTIME_OMIT)
        notify_dentry(dentry, IN_MODIFY);
    else
        notify_dentry(dentry, times[1].tv_nsec == UTIME_OMIT ? IN_ACCESS : IN_ATTRIB);
    return 0;
}

int dentry_truncate(struct dentry *dentry, struct caller *caller, uint64_t size)
{
    struct inode *inode = dentry->inode;
    if (S_ISDIR(inode->mode))
        return -EISDIR;
    if (!regular_of(inode))
        return -EINVAL;
    TRY(inode_permit(inode, caller, W_OK));
    return regular_truncate(dentry, caller, size);
}
