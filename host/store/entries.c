#include "host/store/entries.h"

#include "base/scope.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

enum { DELETE_ATTEMPTS = 4 };

#define WHOLE_FILE_MAX (64 * MIB)

int open_folder(int parent, const char *name, int flags)
{
    return (int)host_result(openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags));
}

int open_or_make_folder(int parent, const char *name)
{
    int folder = open_folder(parent, name, 0);
    if (folder != -ENOENT)
        return folder;
    if ((mkdirat(parent, name, 0700) && errno != EEXIST) || fsync(parent))
        return -errno;
    return open_folder(parent, name, 0);
}

bool has_entry(int folder, const char *name)
{
    struct stat status;
    return !fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW);
}

bool is_named(int fd, int folder, const char *name)
{
    struct stat held, named;
    return !fstat(fd, &held) && !fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

int each_entry(int folder, int (*visit)(int folder, const char *name, void *context), void *context)
{
    AUTO_FD own = TRY(open_folder(folder, ".", 0));
    DIR *stream = fdopendir(own);
    if (!stream)
        return -errno;
    take_fd(&own);
    int result = 0;
    for (const struct dirent *entry; result >= 0 && (entry = readdir(stream));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            result = visit(folder, entry->d_name, context);
    closedir(stream);
    return MIN(result, 0);
}

static int delete_child(int folder, const char *name, void *context)
{
    return delete_entry(folder, name);
}

int delete_entry(int folder, const char *name)
{
    int result = (int)host_result(unlinkat(folder, name, 0));
    /* Someone who opened the folder earlier may make a lock file in it meanwhile. */
    for (int attempt = 0; attempt < DELETE_ATTEMPTS && (result == -EISDIR || result == -ENOTEMPTY);
         attempt++) {
        AUTO_FD inner = open_folder(folder, name, O_NOFOLLOW);
        result = inner < 0 ? inner : each_entry(inner, delete_child, NULL);
        if (!result)
            result = (int)host_result(unlinkat(folder, name, AT_REMOVEDIR));
    }
    return result == -ENOENT ? 0 : result;
}

int write_whole(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done +=
            (size_t)TRY(host_result(TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done))));
    return 0;
}

int read_whole(int fd, char **text, size_t *size)
{
    struct stat status;
    TRY((int)host_result(fstat(fd, &status)));
    if ((uint64_t)status.st_size > WHOLE_FILE_MAX)
        return -EFBIG;
    AUTO_FREE char *bytes = malloc((size_t)status.st_size + 1);
    if (!bytes)
        return -ENOMEM;
    *size = (size_t)TRY((int)host_result(TEMP_FAILURE_RETRY(pread(fd, bytes, (size_t)status.st_size, 0))));
    bytes[*size] = '\0';
    *text = TAKE(bytes);
    return 0;
}
