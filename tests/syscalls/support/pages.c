#include "tests/syscalls/support/pages.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

char *fresh_pages(size_t count)
{
    return OK(mmap(NULL, count * PAGE, READ_WRITE, PRIVATE_ZEROS, -1, 0));
}

int lettered_file(size_t pages, int flags)
{
    int fd = OK(open("file", O_CREAT | O_TRUNC | O_WRONLY, 0644));
    for (size_t i = 0; i < pages; i++) {
        char page[PAGE];
        memset(page, 'a' + (int)i, sizeof page);
        ck_assert_int_eq(write(fd, page, sizeof page), sizeof page);
    }
    OK(close(fd));
    return OK(open("file", flags));
}

bool page_mapped(const void *page)
{
    return msync((void *)page, PAGE, MS_ASYNC) == 0;
}

static int signal_from(volatile char *byte, bool writing)
{
    pid_t child = OK(fork());
    if (!child) {
        prctl(PR_SET_DUMPABLE, 0);
        if (writing)
            *byte = '!';
        else
            (void)*byte;
        _exit(0);
    }
    int status = 0;
    OK(waitpid(child, &status, 0));
    return WIFSIGNALED(status) ? WTERMSIG(status) : 0;
}

int signal_from_reading(const char *byte)
{
    return signal_from((char *)byte, false);
}

int signal_from_writing(char *byte)
{
    return signal_from(byte, true);
}
