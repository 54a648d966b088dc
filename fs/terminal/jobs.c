/* Job control: which session a terminal belongs to, and which of its groups may use it. */
#include "fs/terminal/state.h"

#include <signal.h>

int terminal_foreground(const struct terminal *terminal)
{
    return terminal->foreground;
}

void terminal_signal_foreground(struct terminal *terminal, int signal)
{
    if (terminal->foreground)
        terminal->jobs->signal_group(terminal->jobs, terminal->foreground, signal);
}

void terminal_acquire(struct terminal *terminal, struct caller *caller)
{
    struct job_standing standing = terminal->jobs->standing(caller);
    terminal->session = standing.session;
    terminal->foreground = standing.group;
    terminal->jobs->attach(caller, terminal);
}

void terminal_leave_session(struct terminal *terminal)
{
    if (terminal->session)
        terminal->jobs->detach_session(terminal->jobs, terminal->session);
    terminal->session = terminal->foreground = 0;
}

void terminal_lose_leader(struct terminal *terminal)
{
    terminal_signal_foreground(terminal, SIGHUP);
    terminal_leave_session(terminal);
}

void jobs_hang_up(struct terminal *terminal)
{
    if (!terminal->session)
        return;
    terminal->jobs->hang_up(terminal->jobs, terminal->session, terminal->foreground);
    terminal_leave_session(terminal);
}

int jobs_check(struct terminal *terminal, struct caller *caller, int signal)
{
    struct job_standing standing = terminal->jobs->standing(caller);
    if (standing.terminal != terminal || standing.group == terminal->foreground || caller->progress.resumed)
        return 0;
    TRY(terminal->jobs->stop(caller, signal));
    return signal == SIGTTIN ? -EIO : 0;
}

int jobs_claim(struct file *file, struct caller *caller)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    struct job_standing standing = terminal->jobs->standing(caller);
    if (standing.session != caller->pid)
        return -EPERM;
    if (standing.session == terminal->session)
        return 0;
    if (standing.terminal || terminal->session || !file_readable(file))
        return -EPERM;
    terminal_acquire(terminal, caller);
    return 0;
}

static int give_up(struct terminal *terminal, struct caller *caller)
{
    if (caller->pid == terminal->session) {
        terminal_signal_foreground(terminal, SIGHUP);
        terminal_signal_foreground(terminal, SIGCONT);
        terminal_leave_session(terminal);
    }
    terminal->jobs->attach(caller, NULL);
    return 0;
}

static int set_foreground(struct terminal *terminal, struct caller *caller, guest_addr argument)
{
    int group, result = jobs_check(terminal, caller, SIGTTOU);
    TRY(result == -EIO ? -ENOTTY : result);
    TRY(copy_in(caller, &group, argument, sizeof group));
    if (group < 0)
        return -EINVAL;
    if (terminal->jobs->standing(caller).terminal != terminal)
        return -ENOTTY;
    if (TRY(terminal->jobs->session_of(terminal->jobs, group)) != terminal->session)
        return -EPERM;
    terminal->foreground = group;
    return 0;
}

long jobs_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    struct terminal *terminal = terminal_file_of(file)->terminal;
    bool master = terminal_file_of(file)->master;
    bool controlling = terminal->jobs->standing(caller).terminal == terminal;
    switch (request) {
    case TIOCSCTTY:
        return jobs_claim(file, caller);
    case TIOCNOTTY:
        return controlling && !master ? give_up(terminal, caller) : -ENOTTY;
    case TIOCSPGRP:
        return set_foreground(terminal, caller, argument);
    case TIOCGPGRP:
        return controlling || master ? copy_out(caller, argument, &terminal->foreground, sizeof(int))
                                     : -ENOTTY;
    case TIOCGSID:
        return controlling || (master && terminal->session)
                   ? copy_out(caller, argument, &terminal->session, sizeof(int))
                   : -ENOTTY;
    default:
        return -ENOTTY;
    }
}
