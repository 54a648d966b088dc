/* Ptys for tests. */
#pragma once

#include "tests/syscalls/support/descriptors.h"

#include <sys/ioctl.h>
#include <termios.h>

struct pty {
    int master, slave;
    char name[32];
};

struct pty pty_open(void);

/* Sets and clears flags in one field of struct termios. */
#define CHANGE_MODES(fd, field, set, clear)                         \
    do {                                                            \
        struct termios modes_;                                      \
        OK(tcgetattr(fd, &modes_));                                 \
        modes_.field = (modes_.field | (set)) & ~(tcflag_t)(clear); \
        OK(tcsetattr(fd, TCSANOW, &modes_));                        \
    } while (0)

/* Reads as many bytes as the text has, and asserts that they are the same. Linux moves them in the
 * background, so one read may not give all. */
void await_text(int fd, const char *text);
