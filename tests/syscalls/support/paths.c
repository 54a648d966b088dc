#include "tests/syscalls/support/paths.h"

int file_with(const char *path, const char *text)
{
    int fd = OK(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
    ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
    return fd;
}

const char *text_at(const char *path)
{
    static char text[FILE_PAGE];
    int fd = OK(open(path, O_RDONLY));
    text[OK(read(fd, text, sizeof text - 1))] = '\0';
    OK(close(fd));
    return text;
}

const char *target_of(const char *path)
{
    static char target[PATH_MAX + 1];
    target[OK(readlink(path, target, PATH_MAX))] = '\0';
    return target;
}

const char *descriptor_link(int fd)
{
    static char path[32];
    OK(snprintf(path, sizeof path, "/proc/self/fd/%d", fd));
    return path;
}

struct stat status_at(const char *path)
{
    struct stat status;
    OK(lstat(path, &status));
    return status;
}

struct stat status_of(int fd)
{
    struct stat status;
    OK(fstat(fd, &status));
    return status;
}
