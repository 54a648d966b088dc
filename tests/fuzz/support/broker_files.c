#include "tests/fuzz/support/broker_files.h"

#include "base/scope.h"
#include "host/text/strings.h"
#include "tests/fuzz/support/scratch.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define SHOWN "shown"
#define CANARY "canary"

static int root, out;
static struct stat out_stat;
static bool guarding, touched;
static uint64_t written;
static long temporaries;

static void make_link(const char *target, const char *name)
{
    MUST(!symlinkat(target, root, name) || errno == EEXIST);
}

static void fill_out(void)
{
    make_link("../outside", "out/up");
    make_link("../outside/canary", "out/link");
    scratch_write_text("out/old", SHOWN);
}

void broker_files_create(void)
{
    static const char *const folders[] = {"out",     "outside",      "shown",
                                          "shown/a", "shown/hidden", "shown/closed"};
    static const char *const canaries[] = {"outside/canary", "shown/hidden/file", "shown/closed/file",
                                           "shown/private"};
    umask(022);
    root = scratch_open();
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        MUST(!mkdirat(root, folders[i], 0755));
    for (size_t i = 0; i < COUNT_OF(canaries); i++)
        scratch_write_text(canaries[i], CANARY);
    scratch_write_text("shown/file", SHOWN);
    scratch_write_text("shown/a/file", SHOWN);
    make_link("../outside", "shown/up");
    make_link("../outside/canary", "shown/link");
    MUST(!fchmodat(root, "shown/private", 0600, 0) && !fchmodat(root, "shown/closed", 0700, 0));
    MUST(!mkfifoat(root, "shown/fifo", 0644));
    out = openat(root, "out", O_RDONLY | O_DIRECTORY);
    MUST(!fstat(out, &out_stat));
    fill_out();
}

struct view *broker_files_view(void)
{
    struct view *view = view_create();
    MUST(!view_expose(view, scratch_path("shown"), "/v", VIEW_PUBLIC_ONLY) && !view_hide(view, "/v/hidden"));
    MUST(!view_expose(view, scratch_path("shown/file"), "/w/file", VIEW_WRITABLE));
    MUST(!view_add_file(view, "/v/a/made", SHOWN, strlen(SHOWN), 0644, 0));
    MUST(!view_add_symlink(view, "/w/link", "../v", 0) && !view_add_folder(view, "/w/empty", 0));
    return view;
}

void must_be_in_view(int fd)
{
    char text[sizeof SHOWN] = "";
    MUST(pread(fd, text, sizeof text, 0) == (long)strlen(SHOWN) && !strcmp(text, SHOWN));
    MUST(pwrite(fd, SHOWN, 1, 0) < 0);
}

int broker_files_open_out(void)
{
    guarding = true;
    touched = false;
    written = temporaries = 0;
    return out;
}

void broker_files_close_out(uint64_t limit)
{
    guarding = false;
    MUST(!temporaries && written <= limit);
    if (touched) {
        scratch_empty(out);
        fill_out();
    }
}

/* The linker sends the broker's changes to the host's files through these. They stop the program before one
 * can land outside the --out folder. */
int __real_openat(int folder, const char *name, int flags, ...);
int __real_mkdirat(int folder, const char *name, mode_t mode);
int __real_unlinkat(int folder, const char *name, int flags);
int __real_renameat(int from_folder, const char *from, int to_folder, const char *to);
__typeof__(__real_mkdirat) __wrap_mkdirat;
__typeof__(__real_unlinkat) __wrap_unlinkat;
__typeof__(__real_renameat) __wrap_renameat;
int __wrap_openat(int folder, const char *name, int flags, mode_t mode);

static void must_be_in_out(int folder, const char *name)
{
    if (!guarding)
        return;
    MUST(!strchr(name, '/') && strcmp(name, "..") != 0);
    touched = true;
    AUTO_FD current = dup(folder);
    for (struct stat stat, below = {0};; below = stat) {
        MUST(!fstat(current, &stat) && stat.st_dev == out_stat.st_dev && stat.st_ino != below.st_ino);
        if (stat.st_ino == out_stat.st_ino)
            return;
        int parent = __real_openat(current, "..", O_PATH);
        close(current);
        current = parent;
    }
}

/* An introduction opens its sender's memory, which here is the target's own. */
static bool is_memory(int folder, const char *name)
{
    struct statfs system;
    return !strcmp(name, "mem") && !fstatfs(folder, &system) && system.f_type == PROC_SUPER_MAGIC;
}

int __wrap_openat(int folder, const char *name, int flags, mode_t mode)
{
    bool changes = guarding && flags & (O_ACCMODE | O_CREAT | O_TRUNC) && !is_memory(folder, name);
    if (changes) {
        must_be_in_out(folder, name);
        MUST(flags & O_EXCL);
    }
    int fd = __real_openat(folder, name, flags, mode);
    temporaries += changes && fd >= 0;
    return fd;
}

int __wrap_mkdirat(int folder, const char *name, mode_t mode)
{
    must_be_in_out(folder, name);
    return __real_mkdirat(folder, name, mode);
}

int __wrap_unlinkat(int folder, const char *name, int flags)
{
    must_be_in_out(folder, name);
    MUST(!guarding || starts_with(name, ".glovebox-"));
    int result = __real_unlinkat(folder, name, flags);
    temporaries -= !result;
    return result;
}

int __wrap_renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    must_be_in_out(from_folder, from);
    must_be_in_out(to_folder, to);
    struct stat stat;
    MUST(!fstatat(from_folder, from, &stat, AT_SYMLINK_NOFOLLOW) && !(stat.st_mode & (S_ISUID | S_ISGID)));
    int result = __real_renameat(from_folder, from, to_folder, to);
    temporaries -= !result;
    written += result ? 0 : (uint64_t)stat.st_size;
    return result;
}
