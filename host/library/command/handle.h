/* What the two kinds of command handle share. Each kind embeds a glovebox_command at its start. */
#pragma once

#include "base/streams.h"
#include "base/visit.h"
#include "host/library/error.h"
#include "host/library/order.h"

struct command_kind {
    /* Never waits. It is not called again after a last event. */
    enum glovebox_event (*next)(glovebox_command *command, const void **data, size_t *size);
    size_t (*write)(glovebox_command *command, const void *data, size_t size);
    void (*close_input)(glovebox_command *command);
    void (*signal)(glovebox_command *command, int signal);
    void (*destroy)(glovebox_command *command); /* all but the shared part */
};

enum { POLLER_SLOTS = 6 };

struct glovebox_command {
    const struct command_kind *kind;
    int *tether; /* if not NULL, the descriptor whose closing ends its sandbox */
    int poller;  /* an epoll descriptor */
    struct polled {
        int fd;
        short events; /* 0 for a free slot */
    } polled[POLLER_SLOTS];

    bool wants_room;          /* a write was short */
    enum glovebox_event last; /* GLOVEBOX_NOTHING until it has been given */
    int pid, exit_status;
    uint64_t id;
    char *report, *message;
};

/* A zeroed handle of `size` bytes with its shared part ready, or NULL with errno set. */
void *handle_create(const struct command_kind *kind, size_t size);

/* Changes what a slot waits for: POLLIN and so on, or 0. Clear a slot before closing its descriptor. False if
 * it cannot be waited for, as with a regular file. */
bool handle_poll(glovebox_command *command, size_t slot, int fd, short events);

/* These give a negative errno. The second takes the order, even if it fails. */
int one_shot_start(const glovebox_options *options, int kind, const char *const *arguments,
                   glovebox_command **command, struct problem *problem);
int lasting_start(struct order *order, const struct extras *extras, glovebox_command **command,
                  struct problem *problem);

/* Those that a command in this one's sandbox gets by default. The CPU time may be LIMIT_DERIVED. */
struct limits lasting_usual_limits(glovebox_command *command);

/* Whether the handle took up a command that was there already. */
bool lasting_joined(glovebox_command *command);

/* As glovebox_command_rearm, for a command in a lasting sandbox. */
void lasting_rearm(glovebox_command *command, struct stream_limits limits);

/* Whether its last event is on its way. */
bool lasting_is_ending(glovebox_command *command);

/* After GLOVEBOX_DETACHED: why. */
enum parting_reason lasting_parting(glovebox_command *command);

/* Moves the keeper's notices to the end of a list, and so out of the command's message. */
void lasting_take_notices(glovebox_command *command, struct strings *notices);

/* False once the time is up, or a signal handler has run. */
bool await_poller(int fd, nanoseconds deadline);

/* Seconds, or a negative number for NEVER. False for 0 and for what is not a number. */
bool time_from_seconds(double seconds, nanoseconds *time);
