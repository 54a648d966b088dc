/* A terminal's ioctls. Modes and window size are the slave's, whichever end is asked. Output never waits in
 * a pty's driver, so there is nothing to drain. */
#include "fs/terminal/state.h"

#include <signal.h>
#include <string.h>

/* The older struct termios ends where the speeds begin. */
#define SHORT_MODES_BYTES offsetof(struct terminal_modes, input_speed)

enum { INPUT_SPEED_SHIFT = 16 };

/* The code CBAUDEX alone means that the speed is given as a number. */
static uint32_t speed_of(uint32_t code, uint32_t number)
{
    static const uint32_t low[] = {0,   50,   75,   110,  134,  150,  200,   300,
                                   600, 1200, 1800, 2400, 4800, 9600, 19200, 38400};
    static const uint32_t high[] = {57600,   115200,  230400,  460800,  500000,  576000,  921600, 1000000,
                                    1152000, 1500000, 2000000, 2500000, 3000000, 3500000, 4000000};
    return code == CBAUDEX ? number : code & CBAUDEX ? high[code - CBAUDEX - 1] : low[code];
}

static void settle_control(struct terminal_modes *modes)
{
    uint32_t input_code = modes->control >> INPUT_SPEED_SHIFT & CBAUD;
    modes->output_speed = speed_of(modes->control & CBAUD, modes->output_speed);
    modes->input_speed = input_code ? speed_of(input_code, modes->input_speed) : modes->output_speed;
    modes->control = (modes->control & ~(uint32_t)(CSIZE | PARENB)) | CS8 | CREAD;
}

static bool has_usual_flow_keys(const struct terminal_modes *modes)
{
    return modes->input & IXON && modes->keys[VSTOP] == CSTOP && modes->keys[VSTART] == CSTART;
}

static void tell_console(struct terminal *terminal, bool discard)
{
    if (terminal->console)
        terminal->console->changed(terminal->console, &terminal->modes, discard);
}

static void apply_modes(struct terminal *terminal, struct terminal_modes modes)
{
    struct terminal_modes old = terminal->modes;
    settle_control(&modes);
    terminal->modes = modes;
    if ((old.local ^ modes.local) & (ICANON | EXTPROC))
        input_regroup(terminal);
    if (has_usual_flow_keys(&old) != has_usual_flow_keys(&modes))
        packet_report(terminal, has_usual_flow_keys(&modes) ? TIOCPKT_DOSTOP : TIOCPKT_NOSTOP,
                      TIOCPKT_DOSTOP | TIOCPKT_NOSTOP);
    if ((old.local | modes.local) & EXTPROC)
        packet_report(terminal, TIOCPKT_IOCTL, 0);
    if (old.input & IXON && !(modes.input & IXON))
        output_set_stopped(terminal, false);
    terminal_wake_readers(terminal);
}

static int set_modes(struct terminal *terminal, struct caller *caller, guest_addr from, size_t size,
                     bool discard)
{
    TRY(jobs_check(terminal, caller, SIGTTOU));
    struct terminal_modes modes = terminal->modes;
    TRY(copy_in(caller, &modes, from, size));
    if (discard)
        input_discard(terminal);
    apply_modes(terminal, modes);
    tell_console(terminal, discard);
    return 0;
}

void terminal_resize(struct terminal *terminal, struct winsize size)
{
    if (!memcmp(&size, &terminal->size, sizeof size))
        return;
    terminal->size = size;
    terminal_signal_foreground(terminal, SIGWINCH);
}

static int set_size(struct terminal *terminal, struct caller *caller, guest_addr from)
{
    struct winsize size;
    TRY(copy_in(caller, &size, from, sizeof size));
    terminal_resize(terminal, size);
    return 0;
}

/* What an end has written has reached the other already, so only what it has yet to read can be lost. */
static int flush(struct terminal_file *end, uint64_t which)
{
    struct terminal *terminal = end->terminal;
    if (which > TCIOFLUSH)
        return -EINVAL;
    if (which != TCOFLUSH && end->master) {
        output_discard(terminal);
    } else if (which != TCOFLUSH) {
        input_discard(terminal);
        tell_console(terminal, true);
    }
    if (which != TCIFLUSH && !end->master)
        packet_report(terminal, TIOCPKT_FLUSHWRITE, 0);
    return 0;
}

static void suspend(struct terminal_file *end, bool stopped)
{
    struct terminal *terminal = end->terminal;
    if (end->master) {
        terminal->master_stopped = stopped;
        wait_queue_wake(&terminal->master_queue, WRITABLE);
    } else if (stopped != terminal->stopped_by_call) {
        terminal->stopped_by_call = false;
        output_set_stopped(terminal, stopped);
        terminal->stopped_by_call = stopped;
    }
}

static int control_flow(struct terminal_file *end, struct caller *caller, uint64_t action)
{
    if (action > TCION)
        return -EINVAL;
    if (action == TCOOFF || action == TCOON) {
        suspend(end, action == TCOOFF);
        return 0;
    }
    uint8_t key = end->terminal->modes.keys[action == TCIOFF ? VSTOP : VSTART];
    struct io io = io_local(caller, &key, key != _POSIX_VDISABLE);
    io.nonblocking = true;
    end->file.ops->write(&end->file, &io, NULL);
    return 0;
}

static int give_number(struct caller *caller, guest_addr to, size_t value)
{
    int number = (int)value;
    return copy_out(caller, to, &number, sizeof number);
}

static int take_switch(struct caller *caller, guest_addr from, bool *value)
{
    int number;
    TRY(copy_in(caller, &number, from, sizeof number));
    *value = number != 0;
    return 0;
}

static size_t count_unread(struct terminal_file *end)
{
    struct terminal *terminal = end->terminal;
    if (end->master)
        return MIN(output_ready(terminal), LINE_LIMIT);
    slave_want_input(&end->file);
    size_t count = 0;
    for (size_t i = 0; i < MIN(input_ready(terminal), LINE_LIMIT + (size_t)is_canonical(terminal)); i++)
        count += !(*input_at(terminal, i) & IS_EOF);
    return count;
}

static int set_discipline(struct caller *caller, guest_addr from)
{
    int discipline;
    TRY(copy_in(caller, &discipline, from, sizeof discipline));
    return discipline == N_TTY ? 0 : -EINVAL;
}

static long master_ioctl(struct terminal *terminal, struct caller *caller, unsigned request,
                         guest_addr argument)
{
    switch (request) {
    case TIOCGPTN:
        return give_number(caller, argument, terminal->number);
    case TIOCSPTLCK:
        return take_switch(caller, argument, &terminal->locked);
    case TIOCGPTLCK:
        return give_number(caller, argument, terminal->locked);
    case TIOCPKT:
        TRY(take_switch(caller, argument, &terminal->packet_mode));
        terminal->packet_status = terminal->packet_mode ? terminal->packet_status : 0;
        return 0;
    case TIOCGPKT:
        return give_number(caller, argument, terminal->packet_mode);
    case TIOCSIG:
        if (argument != SIGINT && argument != SIGQUIT && argument != SIGTSTP)
            return -EINVAL;
        terminal_signal_foreground(terminal, (int)argument);
        return 0;
    default:
        return -ENOTTY;
    }
}

/* The requests that stop a caller in the background. */
static long disturb(struct terminal_file *end, struct caller *caller, unsigned request, guest_addr argument)
{
    if (!end->master)
        TRY(jobs_check(end->terminal, caller, SIGTTOU));
    if (request == TCFLSH)
        return flush(end, argument);
    if (request == TCXONC)
        return control_flow(end, caller, argument);
    /* A pty has no line to send a break on. */
    return request == TIOCSETD ? set_discipline(caller, argument) : 0;
}

long terminal_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    struct terminal_file *end = terminal_file_of(file);
    struct terminal *terminal = end->terminal;
    if (terminal->hung_up)
        return request == TIOCSPGRP ? -ENOTTY : -EIO;
    switch (request) {
    case TCGETS:
        return copy_out(caller, argument, &terminal->modes, SHORT_MODES_BYTES);
    case TERMINAL_GET_MODES:
        return copy_out(caller, argument, &terminal->modes, sizeof terminal->modes);
    case TCSETS:
    case TCSETSW:
    case TCSETSF:
        return set_modes(terminal, caller, argument, SHORT_MODES_BYTES, request == TCSETSF);
    case TERMINAL_SET_MODES:
    case TERMINAL_SET_MODES_DRAINED:
    case TERMINAL_SET_MODES_FLUSHED:
        return set_modes(terminal, caller, argument, sizeof terminal->modes,
                         request == TERMINAL_SET_MODES_FLUSHED);
    case TIOCGWINSZ:
        return copy_out(caller, argument, &terminal->size, sizeof terminal->size);
    case TIOCSWINSZ:
        return set_size(terminal, caller, argument);
    case FIONREAD:
        return give_number(caller, argument, count_unread(end));
    case TIOCOUTQ:
    case TIOCGETD: /* N_TTY */
        return give_number(caller, argument, 0);
    case TIOCGDEV:
        return give_number(caller, argument, terminal_device(terminal));
    case TIOCEXCL:
    case TIOCNXCL:
        terminal->exclusive = end->master ? terminal->exclusive : request == TIOCEXCL;
        return 0;
    case TIOCGEXCL:
        return give_number(caller, argument, terminal->exclusive && !end->master);
    case TIOCGPTPEER:
        return end->master ? terminal_open_peer(terminal, caller, (int)argument) : -EIO;
    case TIOCSTI: /* as on Linux without legacy_tiocsti */
        return -EIO;
    case TIOCCONS:
    case TIOCVHANGUP:
    case TIOCSLCKTRMIOS:
        return -EPERM;
    case TCFLSH:
    case TCXONC:
    case TCSBRK:
    case TCSBRKP:
    case TIOCSBRK:
    case TIOCCBRK:
    case TIOCSETD:
        return disturb(end, caller, request, argument);
    case TIOCSCTTY:
    case TIOCNOTTY:
    case TIOCSPGRP:
    case TIOCGPGRP:
    case TIOCGSID:
        return jobs_ioctl(file, caller, request, argument);
    default:
        return end->master ? master_ioctl(terminal, caller, request, argument) : -ENOTTY;
    }
}
