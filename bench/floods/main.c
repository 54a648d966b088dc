#include "floods.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

const char *host_file = "";

static _Noreturn void linger(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        ;
    _exit(0);
}

void finish(const char *verdict)
{
    /* With no allocation, as there may be no room for one. */
    char line[64];
    int length = snprintf(line, sizeof line, "%s\n", verdict);
    if (write(STDOUT_FILENO, line, (size_t)length) < 0)
        _exit(1);
    linger();
}

long must(long result)
{
    if (result == -1)
        finish(strerrorname_np(errno));
    return result;
}

char *must_map(size_t size, int protection, int flags, int fd)
{
    char *start = mmap(NULL, size, protection, flags | MAP_NORESERVE, fd, 0);
    must(start == MAP_FAILED ? -1 : 0);
    return start;
}

char *reserve(size_t size)
{
    return must_map(size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void touch(char *start, size_t size, size_t stride)
{
    for (size_t offset = 0; offset < size; offset += stride)
        ((volatile char *)start)[offset] = 1;
}

void in_children(size_t count, void (*work)(size_t bytes), size_t bytes)
{
    int start[2], done[2];
    char byte;
    must(pipe(start));
    must(pipe(done));
    TIMES(count) {
        if (must(fork()))
            continue;
        close(start[1]);
        must(read(start[0], &byte, 1));
        work(bytes);
        close(done[1]);
        for (;;)
            pause();
    }
    close(start[1]);
    close(done[1]);
    must(read(done[0], &byte, 1));
}

static const struct flood *find(const char *name)
{
    const struct flood *tables[] = {page_floods, file_floods, object_floods, time_floods, NULL};
    for (const struct flood **table = tables; *table; table++)
        for (const struct flood *flood = *table; flood->name; flood++)
            if (strcmp(flood->name, name) == 0)
                return flood;
    return NULL;
}

int main(int count, char **arguments)
{
    const struct flood *flood = count >= 3 ? find(arguments[1]) : NULL;
    size_t mebibytes = flood ? strtoul(arguments[2], NULL, 10) : 0;
    if (mebibytes < 1 || mebibytes > 2048) {
        (void)fputs("usage: floods NAME MEBIBYTES [FILE], with a known name and 1 to 2048 MiB\n", stderr);
        return 2;
    }
    if (count > 3)
        host_file = arguments[3];
    struct rlimit files;
    must(getrlimit(RLIMIT_NOFILE, &files));
    files.rlim_cur = files.rlim_max;
    must(setrlimit(RLIMIT_NOFILE, &files));
    flood->run(mebibytes * MIB);
    finish("unstopped");
}
