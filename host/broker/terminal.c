#include "host/broker/terminal.h"

#include "host/text/path.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    COPIED_INPUT = ISTRIP | INLCR | IGNCR | ICRNL | IXON | IXANY | IUTF8,
    COPIED_OUTPUT = OPOST | ONLCR | OCRNL | ONOCR | ONLRET | TABDLY,
    COPIED_LOCAL = ICANON | ECHO | ECHOE | ECHOK | ECHONL | ECHOCTL | ECHOPRT | ECHOKE | IEXTEN | NOFLSH,
};

/* A terminal that does not control this process has no background. */
static bool in_foreground(int fd)
{
    pid_t group = tcgetpgrp(fd);
    return group <= 0 || group == getpgrp();
}

/* Another reader may take what a poll has seen, and the caller's own flags are shared. */
static int reopen(int fd)
{
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    unsigned number;
    bool master = !ioctl(fd, TIOCGPTN, &number);
    int own =
        master ? -1 : open(tcgetsid(fd) > 0 ? "/dev/tty" : path_format("/proc/self/fd/%d", fd).text, flags);
    return own >= 0 ? own : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

struct winsize terminal_size(const struct caller_terminal *terminal)
{
    struct winsize size = {0};
    ioctl(terminal->output, TIOCGWINSZ, &size);
    return size;
}

struct console_setup terminal_open(struct caller_terminal *terminal, const struct request *request,
                                   const int streams[3])
{
    *terminal = (struct caller_terminal){
        .input = -1, .output = -1, .interaction = request->interaction, .first = terminal_default_modes()};
    if (!request->terminal)
        return (struct console_setup){0};
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (request->terminal & 1U << stream)
            terminal->output = streams[stream];
    if (request->terminal & 1U << STDIN_FILENO)
        terminal->input = reopen(streams[STDIN_FILENO]);
    /* In the background, the modes are those of some other program. */
    if (terminal->input >= 0 && in_foreground(terminal->input))
        ioctl(terminal->input, TERMINAL_GET_MODES, &terminal->first);
    terminal->wanted = terminal->first;
    return (struct console_setup){request->terminal, terminal->first, terminal_size(terminal)};
}

static void move_to_foreground(int fd, pid_t group)
{
    sighandler_t before = signal(SIGTTOU, SIG_IGN);
    setpgid(0, group);
    tcsetpgrp(fd, group);
    signal(SIGTTOU, before);
}

void terminal_take_over(struct caller_terminal *terminal)
{
    if (terminal->interaction == INTERACTION_NONE)
        return;
    /* Only a controlling terminal sends signals. This takes none from another session. */
    if (getsid(0) == getpid())
        ioctl(terminal->input, TIOCSCTTY, 0);
    if (terminal->interaction != INTERACTION_SHELL || getpgrp() == getpid() ||
        tcgetpgrp(terminal->input) != getpgrp())
        return;
    terminal->former_group = getpgrp();
    move_to_foreground(terminal->input, getpid());
}

static void copy_flags(uint32_t *flags, uint32_t first, uint32_t wanted, uint32_t copied)
{
    uint32_t changed = (first ^ wanted) & copied;
    *flags = (*flags & ~changed) | (wanted & changed);
}

static bool is_signal_key(int key)
{
    return key == VINTR || key == VQUIT || key == VSUSP;
}

/* Only at a shell or prompt may the guest take away the keys that end a run. */
static struct terminal_modes with_changes(const struct caller_terminal *terminal, struct terminal_modes modes)
{
    const struct terminal_modes *first = &terminal->first, *wanted = &terminal->wanted;
    bool interactive = terminal->interaction != INTERACTION_NONE;
    copy_flags(&modes.input, first->input, wanted->input, COPIED_INPUT);
    copy_flags(&modes.output, first->output, wanted->output, COPIED_OUTPUT);
    copy_flags(&modes.local, first->local, wanted->local, COPIED_LOCAL | (interactive ? ISIG : 0));
    for (int key = 0; key <= VEOL2; key++) {
        /* Flow control sees a key before the signals do. */
        bool guarded = is_signal_key(key) || key == VSTART || key == VSTOP;
        if (first->keys[key] != wanted->keys[key] && key != VMIN && key != VTIME && (interactive || !guarded))
            modes.keys[key] = wanted->keys[key];
    }
    /* The sentry does the waiting that the guest's values ask for. */
    if (!(modes.local & ICANON)) {
        modes.keys[VMIN] = 1;
        modes.keys[VTIME] = 0;
    }
    return modes;
}

static bool same_modes(const struct terminal_modes *a, const struct terminal_modes *b)
{
    return !memcmp(a, b, sizeof *a);
}

static bool restore(struct caller_terminal *terminal)
{
    bool due = terminal->changed && in_foreground(terminal->input);
    if (due)
        ioctl(terminal->input, TERMINAL_SET_MODES, &terminal->saved);
    terminal->changed = false;
    return due;
}

void terminal_catch_up(struct caller_terminal *terminal)
{
    if (terminal->input < 0 || !in_foreground(terminal->input))
        return;
    if (same_modes(&terminal->first, &terminal->wanted)) {
        restore(terminal);
        return;
    }
    if (!terminal->changed && ioctl(terminal->input, TERMINAL_GET_MODES, &terminal->saved))
        return;
    struct terminal_modes modes = with_changes(terminal, terminal->saved);
    terminal->changed = true;
    ioctl(terminal->input, TERMINAL_SET_MODES, &modes);
}

void terminal_change(struct caller_terminal *terminal, const struct console_change *change)
{
    terminal->wanted = change->modes;
    if (change->discard && terminal->input >= 0 && in_foreground(terminal->input))
        tcflush(terminal->input, TCIFLUSH);
    terminal_catch_up(terminal);
}

void terminal_suspend(struct caller_terminal *terminal)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    restore(terminal);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    terminal_catch_up(terminal);
}

bool terminal_close(struct caller_terminal *terminal)
{
    bool restored = restore(terminal);
    if (terminal->former_group && in_foreground(terminal->input))
        move_to_foreground(terminal->input, terminal->former_group);
    if (terminal->input >= 0)
        close(terminal->input);
    terminal->input = -1;
    terminal->former_group = 0;
    return restored;
}
