#include "sentry/rootfs.h"

#include "fs/devices.h"
#include "fs/paths.h"

#include <fcntl.h>
#include <string.h>

static const struct {
    const char *path;
    mode_t mode;
    uint32_t owner;
} folders[] = {
    {"/dev", 0755, 0},
    {"/dev/shm", 01777, 0},
    {"/etc", 0755, 0},
    {"/home", 0755, 0},
    {GUEST_HOME, 0755, GUEST_UID},
    {"/run", 0755, 0},
    {"/tmp", 01777, 0},
    {"/var", 0755, 0},
    {"/var/tmp", 01777, 0},
};

static const struct {
    const char *path, *target;
} links[] = {
    {"/dev/fd", "/proc/self/fd"},         {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},   {"/dev/stderr", "/proc/self/fd/2"},
    {"/etc/mtab", "../proc/self/mounts"}, {"/var/run", "../run"},
};

static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                      "/dev/urandom", "/dev/tty",  "/dev/ptmx"};

/* A TZif header and data block: no transitions, and one type of time, with no offset and the name UTC. */
#define UTC_ZONE_BLOCK                                 \
    "TZif2\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"              \
    "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\1\0\0\0\4" \
    "\0\0\0\0\0\0UTC\0"

#define TEXT(literal) literal, sizeof(literal) - 1

static const struct {
    const char *path, *text;
    size_t size;
} files[] = {
    {"/etc/passwd", TEXT("root:x:0:0:root:/root:/bin/sh\n"
                         "user:x:1000:1000:user:" GUEST_HOME ":/bin/bash\n"
                         "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n")},
    {"/etc/group", TEXT("root:x:0:\ntty:x:5:\nuser:x:1000:\nnogroup:x:65534:\n")},
    {"/etc/hostname", TEXT(GUEST_HOSTNAME "\n")},
    {"/etc/hosts", TEXT("127.0.0.1\tlocalhost\n"
                        "127.0.1.1\t" GUEST_HOSTNAME "\n"
                        "::1\tlocalhost ip6-localhost ip6-loopback\n")},
    {"/etc/host.conf", TEXT("multi on\n")},
    {"/etc/nsswitch.conf", TEXT("passwd: files\ngroup: files\nhosts: files dns\nnetworks: files\n"
                                "protocols: files\nservices: files\n")},
    /* Otherwise each install ends with a look for a newer pip, which the report would list as denied. */
    {"/etc/pip.conf", TEXT("[global]\ndisable-pip-version-check = true\n")},
    {"/etc/resolv.conf", TEXT("nameserver 127.0.0.53\n")},
    {"/etc/shells", TEXT("/bin/sh\n/bin/bash\n")},
    {"/etc/timezone", TEXT("Etc/UTC\n")},
    {"/etc/localtime", TEXT(UTC_ZONE_BLOCK UTC_ZONE_BLOCK "\nUTC0\n")},
};

/* Whatever the user has exposed at one of our paths, or at its parent, stays as it is. */
static int unless_exposed(long result)
{
    return result >= 0 || result == -EEXIST || result == -EPERM || result == -ENOTDIR || result == -ENOENT
               ? 0
               : (int)result;
}

/* The view has the folder already if something is exposed beneath it. */
static int make_folder(const struct path_request *request, mode_t mode, uint32_t owner)
{
    TRY(unless_exposed(fs_mkdir(request, mode)));
    AUTO_DENTRY folder = NULL;
    TRY(fs_lookup(request, AT_SYMLINK_NOFOLLOW, &folder));
    TRY(dentry_chown(folder, request->caller, owner, owner));
    return dentry_chmod(folder, request->caller, mode);
}

static long make_file(const struct path_request *request, const char *text, size_t size)
{
    AUTO_FILE file = NULL;
    TRY(fs_open(request, O_WRONLY | O_CREAT | O_EXCL, 0644, &file));
    struct io io = io_local(NULL, (void *)text, size);
    return file_write(file, &io, NULL);
}

static int build(struct path_request request)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        request.path = folders[i].path;
        TRY(unless_exposed(make_folder(&request, folders[i].mode, folders[i].owner)));
    }
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        request.path = links[i].path;
        TRY(unless_exposed(fs_symlink(&request, links[i].target)));
    }
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        request.path = devices[i];
        TRY(unless_exposed(fs_create_device(&request, strrchr(devices[i], '/') + 1)));
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        request.path = files[i].path;
        TRY(unless_exposed(make_file(&request, files[i].text, files[i].size)));
    }
    return 0;
}

int rootfs_build(struct kernel *kernel, struct caller *caller)
{
    struct fs_context *context = fs_context_create(kernel->fs);
    if (!context)
        return -ENOMEM;
    int result = build((struct path_request){.caller = caller, .context = context});
    if (!result)
        result = terminals_mount(&(struct path_request){caller, context, NULL, "/dev/pts"}, &kernel->jobs);
    fs_context_put(context);
    return result;
}
