/* Floods of what the tree holds. */
#include "floods.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { INODE_BYTES = 400 };

static char block[64 * 1024];

/* Padded to `length`. It lasts until the next call. */
static const char *name_of(size_t number, int length)
{
    static char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%0*zu", length, number);
    return name;
}

static void fill(const char *name, size_t bytes)
{
    int fd = (int)must(creat(name, 0600));
    TIMES(bytes / sizeof block)
        must(write(fd, block, sizeof block));
    close(fd);
}

static size_t fill_until_refused(int fd, size_t bytes)
{
    size_t size = 0;
    while (size < bytes && write(fd, block, sizeof block) == sizeof block)
        size += sizeof block;
    return size;
}

static void file_data(size_t bytes)
{
    fill("flood", bytes);
}

static void allocated_files(size_t bytes)
{
    int fd = (int)must(creat("flood", 0600));
    TIMES(bytes / MIB)
        must(fallocate(fd, 0, (off_t)(i * MIB), MIB));
}

static void inodes(size_t bytes)
{
    TIMES(bytes / INODE_BYTES)
        must(mknod(name_of(i, 1), S_IFREG | 0600, 0));
}

static void long_names(size_t bytes)
{
    static char target[PATH_MAX];
    (void)snprintf(target, sizeof target, "%0*d", PATH_MAX - 1, 0);
    TIMES(bytes / PATH_MAX)
        must(symlink(target, name_of(i, NAME_MAX)));
}

static void xattrs(size_t bytes)
{
    TIMES(bytes / PAGE) {
        must(mknod(name_of(i, 1), S_IFREG | 0600, 0));
        must(setxattr(name_of(i, 1), "user.flood", block, PAGE, 0));
    }
}

/* Freeing every other page leaves holes that the sentry's allocator cannot give back to the host. */
static void fragments(size_t bytes)
{
    int fd = (int)must(creat("flood", 0600));
    size_t size = fill_until_refused(fd, bytes);
    TIMES(size / PAGE / 2)
        must(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)(2 * i * PAGE), PAGE));
    touch(reserve(bytes), bytes, PAGE);
}

static void copy_up(size_t bytes)
{
    must(write((int)must(open(host_file, O_WRONLY)), "x", 1));
}

static int visit(const char *path, const struct stat *stat, int type, struct FTW *place)
{
    return 0;
}

/* The host's files are finite, so file data takes up all but the last of the room first. */
static void host_lookups(size_t bytes)
{
    int fd = (int)must(creat("flood", 0600));
    must(ftruncate(fd, (off_t)(fill_until_refused(fd, bytes) - MIB)));
    must(nftw("/usr", visit, 16, FTW_PHYS));
    /* nftw takes a failed listing for an empty one, so ask for what would have fitted before. */
    fill("more", MIB / 2);
}

static void host_misses(size_t bytes)
{
    must(chdir("/usr/lib"));
    TIMES(bytes / PAGE)
        if (access(name_of(i, NAME_MAX), F_OK) && errno != ENOENT)
            must(-1);
}

static void inotify_events(size_t bytes)
{
    enum { WATCHERS = 100 };
    TIMES(WATCHERS)
        must(inotify_add_watch((int)must(inotify_init()), ".", IN_CREATE | IN_DELETE));
    TIMES(bytes / WATCHERS / NAME_MAX / 2) {
        must(mkdir(name_of(i, NAME_MAX), 0700));
        must(rmdir(name_of(i, NAME_MAX)));
    }
    /* An event that does not fit is dropped, so ask for something that can be refused. */
    fill("flood", MIB);
}

static void locks(size_t bytes)
{
    enum { LOCKS_EACH = 256, LOCK_BYTES = 64 };
    TIMES(bytes / LOCK_BYTES / LOCKS_EACH) {
        int fd = (int)must(creat(name_of(i, 1), 0600));
        for (off_t lock = 0; lock < LOCKS_EACH; lock++)
            must(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK, .l_start = 2 * lock, .l_len = 1}));
    }
}

const struct flood file_floods[] = {
    {"file-data", file_data},
    {"allocated-files", allocated_files},
    {"inodes", inodes},
    {"long-names", long_names},
    {"xattrs", xattrs},
    {"fragments", fragments},
    {"copy-up", copy_up},
    {"host-lookups", host_lookups},
    {"host-misses", host_misses},
    {"inotify-events", inotify_events},
    {"locks", locks},
    {0},
};
