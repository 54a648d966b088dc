/* A terminal's modes, laid out as Linux's struct termios2. glibc's own structure differs, but its flags and
 * indices are the same. */
#pragma once

#include "base/macros.h"

#include <sys/ioctl.h>
#include <termios.h>

enum { TERMINAL_KEYS = 19 };

struct terminal_modes {
    uint32_t input, output, control, local;
    uint8_t discipline;
    uint8_t keys[TERMINAL_KEYS]; /* by VINTR and so on */
    uint32_t input_speed, output_speed;
};

#define TERMINAL_GET_MODES _IOR('T', 0x2a, struct terminal_modes)
#define TERMINAL_SET_MODES _IOW('T', 0x2b, struct terminal_modes)
#define TERMINAL_SET_MODES_DRAINED _IOW('T', 0x2c, struct terminal_modes)
#define TERMINAL_SET_MODES_FLUSHED _IOW('T', 0x2d, struct terminal_modes)

/* Those of a new pty. */
static inline struct terminal_modes terminal_default_modes(void)
{
    return (struct terminal_modes){.input = ICRNL | IXON,
                                   .output = OPOST | ONLCR,
                                   .control = B38400 | CS8 | CREAD,
                                   .local = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN,
                                   .keys = {[VINTR] = CINTR,
                                            [VQUIT] = CQUIT,
                                            [VERASE] = CERASE,
                                            [VKILL] = CKILL,
                                            [VEOF] = CEOF,
                                            [VMIN] = 1,
                                            [VSTART] = CSTART,
                                            [VSTOP] = CSTOP,
                                            [VSUSP] = CSUSP,
                                            [VREPRINT] = CREPRINT,
                                            [VDISCARD] = CDISCARD,
                                            [VWERASE] = CWERASE,
                                            [VLNEXT] = CLNEXT},
                                   .input_speed = 38400,
                                   .output_speed = 38400};
}
