#include "tests/fuzz/support/scratch.h"

#include "base/scope.h"
#include "host/text/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>

static struct path root;
static int root_fd = -1;

static void remove_root(void)
{
    scratch_empty(root_fd);
    rmdir(root.text);
}

int scratch_open(void)
{
    const char *parent = getenv("TMPDIR");
    root = path_format("%s/glovebox-fuzz-XXXXXX", path_real(parent ? parent : "/tmp").text);
    MUST(mkdtemp(root.text));
    root_fd = open(root.text, O_RDONLY | O_DIRECTORY);
    MUST(root_fd >= 0 && !atexit(remove_root));
    return root_fd;
}

const char *scratch_path(const char *name)
{
    static struct path path;
    path = path_format("%s/%s", root.text, name);
    return path.text;
}

/* Some file systems flush a file that is truncated and written again, which is slow. */
const char *scratch_write(const char *name, struct input contents)
{
    const char *path = scratch_path(name);
    unlink(path);
    AUTO_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    MUST(fd >= 0 && write(fd, contents.data, contents.size) == (long)contents.size);
    return path;
}

const char *scratch_write_text(const char *name, const char *text)
{
    return scratch_write(name, (struct input){(const uint8_t *)text, strlen(text)});
}

/* Gives the first folder within that is not empty, or -1 once all is gone. */
static int remove_entries(int folder)
{
    DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY));
    MUST(listing);
    int inner = -1;
    for (const struct dirent *entry; inner < 0 && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (!strcmp(name, ".") || !strcmp(name, "..") || !unlinkat(folder, name, 0) ||
            !unlinkat(folder, name, AT_REMOVEDIR))
            continue;
        inner = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
        MUST(inner >= 0);
    }
    closedir(listing);
    return inner;
}

void scratch_empty(int folder)
{
    AUTO_FD current = dup(folder);
    for (size_t depth = 0;;) {
        int next = remove_entries(current);
        if (next < 0 && !depth)
            return;
        depth = next < 0 ? depth - 1 : depth + 1;
        if (next < 0)
            next = openat(current, "..", O_RDONLY | O_DIRECTORY);
        close(current);
        current = next;
    }
}
