/* The messages on CHANNEL_CONTROL. Each is a header and a body, in this order:
 *
 *   to the sentry:  CONFIG   COMMAND DATA...   entries   DONE
 *   to the broker:  TRACE...   NOTE...   CALLS...   OUTCOME   entries   DONE   (STACK FRAME...)...
 *
 * Entries carry files into and out of the working folder. An entry's body is its path from that folder,
 * with no NUL, and a FILE is followed by its contents as DATA. A folder comes before what it holds.
 *
 * CONFIG may carry one descriptor: a snapshot, read-only, to start from. The sentry restores it before it
 * reads COMMAND, and a one-shot sentry then sends an empty ANSWER_READY. If it cannot, it sends OUTCOME and
 * DONE at once, with `restore_failure` set, and ends.
 *
 * base/orders.h says how a lasting sandbox differs, and base/visit.h how it is given commands. */
#pragma once

#include "base/channel.h"
#include "base/outcome.h"

enum control_kind {
    CONTROL_CONFIG = 1, /* struct config_body: all that the sentry needs to build its jail */
    CONTROL_COMMAND,    /* struct command_body; `size` bytes of DATA follow, which are its strings */
    CONTROL_DATA,       /* to the broker, only the last of a file may be shorter than CONTROL_BODY_MAX */
    CONTROL_FOLDER,
    CONTROL_FILE,    /* `detail` is the mode; to the broker, `size` bytes follow */
    CONTROL_LINK,    /* to the sentry only: the path, a NUL and the target */
    CONTROL_LEFT,    /* an entry that stays behind; `detail` is an enum left_reason */
    CONTROL_TRACE,   /* lines of --trace */
    CONTROL_NOTE,    /* struct tally_entry; `detail` is an enum note_list */
    CONTROL_OUTCOME, /* struct outcome; the guests are dead, and all their output has been sent */
    CONTROL_DONE,    /* to the broker, `detail` is an errno if the entries were cut short, and `size` is 1 if
                        stacks follow */
    CONTROL_CALLS,   /* struct call_totals */
    CONTROL_STACK,   /* struct stack_owner */
    CONTROL_FRAME,   /* struct stack_frame; `detail` is an enum frame_language */

    CONTROL_FIRST_ORDER = 32, /* enum order_kind */
    CONTROL_FIRST_VISIT = 64, /* enum visit_kind */
    CONTROL_FIRST_FILE = 96,  /* the messages of file requests */
};

enum left_reason {
    LEFT_OVER_LIMIT,
    LEFT_NOT_REGULAR,
    LEFT_PATH_TOO_LONG,
    LEFT_UNREADABLE,
    LEFT_CHANGED,
    LEFT_UNWRITABLE
};

enum note_list { NOTE_DENIED, NOTE_UNSUPPORTED, NOTE_LISTS };

enum { CONTROL_BODY_MAX = 64 * 1024 };

struct control_header {
    uint32_t kind, detail;
    uint64_t size;
};

struct control_message {
    struct control_header header;
    char body[CONTROL_BODY_MAX];
    char spare; /* room for a NUL after the body; never sent */
    size_t body_size;
};

struct config_body {
    struct limits limits;
    uint32_t platform, trace, summary, collect;
    struct console_setup console;
    uint32_t flags;      /* enum job_flag bits */
    uint32_t mode;       /* enum sentry_mode */
    uint32_t files_only; /* restore the snapshot's files, and none of its processes */
};

/* A row of --summary. Times are in nanoseconds. */
struct call_totals {
    char name[32];
    uint64_t count, errors, serving, blocked;
};

/* One for each syscall number, and one for all that are out of range. */
enum { CALL_ROWS = 513 };

/* The strings are these lists in this order, each string with its NUL. */
struct command_body {
    uint32_t argument_count, environment_count, exposed_count;
    uint32_t folder_count; /* 1 to name the working folder, absolutely or from GUEST_HOME; else 0 */
};

struct config config_from_body(const struct config_body *body);

/* `flags` as for channel_send. */
int control_send(int channel, const struct control_message *message, int flags);

/* Puts a NUL after the body. -EPIPE when the peer has gone, and -EPROTO for a message of a bad size. */
int control_receive(int channel, struct control_message *message, int flags);

/* The same two with descriptors, which are owned as for channel_send and channel_receive. */
int control_send_fds(int channel, const struct control_message *message, const struct channel_fds *fds,
                     int flags);
int control_receive_fds(int channel, struct control_message *message, struct channel_fds *fds, int flags);

/* `body` may be NULL if `body_size` is 0, and is at most CONTROL_BODY_MAX bytes. */
void control_fill(struct control_message *message, struct control_header header, const void *body,
                  size_t body_size);
