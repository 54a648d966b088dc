#include "host/text/path.h"

#include "base/scope.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

struct path path_format(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path.text, sizeof path.text, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

struct path path_resolve(const char *base, const char *path)
{
    struct path joined = path_format("%s/%s", path[0] == '/' ? "" : base, path);
    if (!joined.text[0])
        return joined;
    struct path result;
    char *end = result.text, *rest = joined.text;
    for (const char *name; (name = strsep(&rest, "/"));) {
        if (!strcmp(name, "..")) {
            char *slash = memrchr(result.text, '/', (size_t)(end - result.text));
            end = slash ? slash : end;
        } else if (name[0] && strcmp(name, ".") != 0) {
            *end++ = '/';
            end = mempcpy(end, name, strlen(name));
        }
    }
    if (end == result.text)
        *end++ = '/';
    *end = '\0';
    return result;
}

struct path path_absolute(const char *path)
{
    char current[PATH_MAX] = "/";
    if (path[0] != '/' && !getcwd(current, sizeof current))
        return (struct path){""};
    return path_resolve(current, path);
}

struct path path_real(const char *path)
{
    struct path real;
    if (!realpath(path, real.text))
        real.text[0] = '\0';
    return real;
}

struct path path_parent(const char *path)
{
    return path_resolve(path, "..");
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_within(const char *path, const char *folder)
{
    size_t length = strcmp(folder, "/") ? strlen(folder) : 0;
    if (!folder[0] || strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static mode_t kind_of(const char *path)
{
    struct stat status;
    return stat(path, &status) ? 0 : status.st_mode & S_IFMT;
}

bool path_is_plain(const char *path)
{
    for (const char *name = path;; name++) {
        size_t length = strcspn(name, "/");
        if (length > NAME_MAX || (length <= 2 && !strncmp(name, "..", length)))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

bool path_exists(const char *path)
{
    return kind_of(path) != 0;
}

bool path_is_folder(const char *path)
{
    return kind_of(path) == S_IFDIR;
}

bool path_is_program(const char *path)
{
    return kind_of(path) == S_IFREG && !access(path, X_OK);
}

bool path_read_text(const char *path, char *text, size_t capacity)
{
    AUTO_FD fd = kind_of(path) == S_IFREG ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    long size = fd < 0 ? -1 : read(fd, text, capacity - 1);
    text[MAX(size, 0)] = '\0';
    return size >= 0;
}

struct path path_link_target(const char *path)
{
    struct path target;
    long length = readlink(path, target.text, sizeof target.text - 1);
    target.text[MAX(length, 0)] = '\0';
    return target;
}
