/* The caller's terminal. It goes on editing and echoing for itself, so it is left alone until a guest sets
 * the modes of its own; those changes are then copied to it, and undone at the end.
 *
 * The sentry chooses the modes, so only harmless ones are copied, only while this process is in the
 * foreground, and only if the guest's standard input is the terminal. */
#pragma once

#include "base/streams.h"
#include "host/job/request.h"

struct caller_terminal {
    int input;  /* ours, and non-blocking where it could be opened again; -1 if the guest may not read it */
    int output; /* borrowed; -1 if no stream is a terminal */
    enum interaction interaction;
    int former_group; /* the foreground group before a shell took its place, or 0 */

    struct terminal_modes first;  /* those that the guest started with */
    struct terminal_modes wanted; /* those that it has now */
    struct terminal_modes saved;  /* the caller's, while `changed` */
    bool changed;
};

/* `streams` are the caller's three. Gives what the sentry needs to know. */
struct console_setup terminal_open(struct caller_terminal *terminal, const struct request *request,
                                   const int streams[3]);

/* For a shell, moves this process into a foreground group of its own, so that keys signal nobody else. */
void terminal_take_over(struct caller_terminal *terminal);

void terminal_change(struct caller_terminal *terminal, const struct console_change *change);

/* Applies the guest's modes, if they had to wait for the foreground. */
void terminal_catch_up(struct caller_terminal *terminal);

/* Stops this process as Ctrl-Z would, with the caller's modes in force meanwhile. */
void terminal_suspend(struct caller_terminal *terminal);

struct winsize terminal_size(const struct caller_terminal *terminal);

/* Leaves the terminal as it was found. True if the guest had left its own modes in force. */
bool terminal_close(struct caller_terminal *terminal);
