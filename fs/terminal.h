/* Pseudo-terminals, with Linux's line discipline and job control.
 *
 * A terminal lives while its master or one of its slave files is open. A process points to its controlling
 * terminal without holding it: closing the master takes the terminal from its whole session. */
#pragma once

#include "base/terminal_modes.h"
#include "fs/fs.h"

struct terminal;

/* A process, as job control sees it. */
struct job_standing {
    int group, session;
    struct terminal *terminal;
};

/* How terminals reach processes. The sentry embeds one. */
struct job_control {
    struct job_standing (*standing)(struct caller *caller);
    /* Sets or, with NULL, clears the controlling terminal of the caller's process alone. */
    void (*attach)(struct caller *caller, struct terminal *terminal);
    /* The caller has used its terminal from the background. Sends its group SIGTTIN or SIGTTOU and gives
     * -ERESTARTSYS; 0 if the caller ignores or blocks that signal; -EIO if the group is orphaned. */
    int (*stop)(struct caller *caller, int signal);
    /* Gives the file a descriptor. */
    int (*install)(struct caller *caller, struct file *file, bool close_on_exec);

    void (*detach_session)(struct job_control *jobs, int session);
    /* Signals the session's leader, whose end will in turn signal `foreground`. */
    void (*hang_up)(struct job_control *jobs, int session, int foreground);
    void (*signal_group)(struct job_control *jobs, int group, int signal);
    /* The session of a group, or failing that of a process; or -ESRCH. */
    int (*session_of)(struct job_control *jobs, int group);
};

/* Makes the folder of slaves at the path. Until then no terminal can be opened. `jobs` is borrowed. */
int terminals_mount(const struct path_request *request, struct job_control *jobs);

dev_t terminal_device(const struct terminal *terminal);
int terminal_foreground(const struct terminal *terminal);

/* Makes it the controlling terminal of the caller, who leads a session that has none. */
void terminal_acquire(struct terminal *terminal, struct caller *caller);

/* Takes it from its session, and signals nobody. */
void terminal_leave_session(struct terminal *terminal);

/* The leader of its session has ended. */
void terminal_lose_leader(struct terminal *terminal);

void terminal_signal_foreground(struct terminal *terminal, int signal);
void terminal_resize(struct terminal *terminal, struct winsize size);

/* For a pty whose master the sentry holds. The first gives NULL for any other file. The last unlocks the
 * slave, and the caller owns one reference. */
struct terminal *terminal_of_master(struct file *file);
uint8_t terminal_eof_key(const struct terminal *terminal);
int terminal_open_slave(struct terminal *terminal, struct file **file);

/* The most that waits in a terminal in each direction. */
enum { TERMINAL_QUEUE_BYTES = 16384 };

/* A console takes the place of a master, and stands for a terminal outside the sandbox. That terminal does
 * the editing, echo and mapping, so bytes pass through unchanged. `route` tells slave files apart: it is 0
 * for those that the guest opens. */
struct console {
    long (*write)(struct console *console, int route, struct io *io);
    bool (*has_room)(struct console *console);
    /* A reader has found too little. */
    void (*want_input)(struct console *console);
    /* The modes have been set, or with `discard` unread input has been thrown away. */
    void (*changed)(struct console *console, const struct terminal_modes *modes, bool discard);
};

enum { CONSOLE_MAX_ROUTE = 2 };

/* `console` is borrowed until console_close, which hangs the terminal up as closing a master does. */
void console_close(struct terminal *terminal);
int console_create(struct fs *fs, struct console *console, const struct terminal_modes *modes,
                   struct terminal **created);

/* The caller owns one reference. */
int console_open(struct terminal *terminal, int route, struct file **file);

/* Passes on the result of one read, of at most a page, from the terminal outside. No bytes means EOF. */
void console_deliver(struct terminal *terminal, const char *data, size_t size);

/* `has_room` may have become true. */
void console_announce_room(struct terminal *terminal);
