/* A command has one handle, but several requests may want it at once: streams of its output, and calls that
 * give it input. Each is a follower of the one attachment, which lasts as long as it has any.
 *
 * The attachment holds a single event. Whichever follower finds that all have had it fetches the next, so the
 * slowest holds the guest back and nothing piles up here. A follower's bell wakes it when another has moved
 * things on. */
#pragma once

#include "host/server/guest/commands.h"

struct attachment;

struct follower {
    struct exchange *exchange;
    struct sandbox *sandbox;
    struct guest_state *state;
    bool streams; /* it stays to the command's end */

    struct attachment *attachment;
    struct command_name name; /* as it was on joining */
    bool lingers;             /* its request is over */
    struct list link;
    uint64_t seen; /* events */
    int bell;
};

/* If input still waits for the command to read it, and no stream is left, this stays until it has. */
void follower_leave(struct follower *follower);
#define AUTO_FOLLOWER CLEANUP(follower_leave) struct follower

/* Each takes a follower with its first four members set, and gives -1 after an error. The first takes over a
 * command that has given GLOVEBOX_STARTED. */
int follower_adopt(struct follower *follower, glovebox_command *command, struct command_name name);
int follower_join(struct follower *follower, struct selector selector);

struct news {
    int event;  /* enum glovebox_event */
    char *data; /* output, which the caller frees; NULL if memory was short */
    size_t size;
    struct pollfd wait[2]; /* after GLOVEBOX_NOTHING */
};

/* Never waits. After the last event, any follower may read the handle's outcome with no lock. */
struct news follower_next(struct follower *follower);
const glovebox_command *follower_outcome(const struct follower *follower);

/* The handle, for a call that does not wait and takes no event. It is locked to the end of the scope. */
struct handle_lock {
    pthread_mutex_t *mutex;
    glovebox_command *command;
};

struct handle_lock follower_lock(struct follower *follower);
void follower_unlock(struct handle_lock *lock);
#define AUTO_HANDLE CLEANUP(follower_unlock) struct handle_lock

void follower_close_input(struct follower *follower);

/* Whether all input so far has reached the sandbox, or has a stream to see it there. */
bool follower_input_is_settled(struct follower *follower);
