#include "tests/syscalls/support/descriptors.h"

#include <stdio.h>

volatile sig_atomic_t signals_caught;

struct ends pipe_ends(int flags)
{
    int fds[2];
    OK(pipe2(fds, flags));
    return (struct ends){fds[0], fds[1]};
}

int file_holding(const char *name, const char *text, int flags)
{
    int fd = OK(open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644));
    put_text(fd, text);
    OK(close(fd));
    return OK(open(name, flags));
}

void put_text(int fd, const char *text)
{
    ck_assert_int_eq(write(fd, text, strlen(text)), strlen(text));
}

const char *get_text(int fd)
{
    static char text[256];
    text[OK(read(fd, text, sizeof text - 1))] = '\0';
    return text;
}

const char *contents_of(const char *path, size_t *size)
{
    static char text[1 << 20];
    int fd = OK(open(path, O_RDONLY));
    size_t length = 0;
    for (ssize_t got; (got = OK(read(fd, text + length, sizeof text - 1 - length)));)
        length += (size_t)got;
    OK(close(fd));
    text[length] = '\0';
    if (size)
        *size = length;
    return text;
}

int events_of(int fd)
{
    struct pollfd request = {.fd = fd, .events = POLLIN | POLLOUT};
    OK(poll(&request, 1, 0));
    return request.revents;
}

void await_sleep(pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    while (strrchr(contents_of(path, NULL), ')')[2] != 'S')
        usleep(500);
}

static void count_signal(int number)
{
    signals_caught++;
}

void catch_signal(int number, int flags)
{
    OK(sigaction(number, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, NULL));
}
