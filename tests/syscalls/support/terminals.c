#include "tests/syscalls/support/terminals.h"

#include <stdlib.h>

struct pty pty_open(void)
{
    struct pty pty = {.master = OK(posix_openpt(O_RDWR | O_NOCTTY))};
    OK(grantpt(pty.master));
    OK(unlockpt(pty.master));
    ck_assert_int_eq(ptsname_r(pty.master, pty.name, sizeof pty.name), 0);
    pty.slave = OK(open(pty.name, O_RDWR | O_NOCTTY));
    return pty;
}

void await_text(int fd, const char *text)
{
    char got[256] = "";
    size_t size = strlen(text);
    ck_assert_uint_lt(size, sizeof got);
    for (size_t done = 0; done < size && !strncmp(got, text, done);) {
        long step = OK(read(fd, got + done, size - done));
        ck_assert_int_gt(step, 0);
        done += (size_t)step;
    }
    ck_assert_str_eq(got, text);
}
