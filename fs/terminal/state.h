/* What the files of this folder share. Input runs from the master to the slave, and output the other way.
 * Both are processed as they are written, into queues of a fixed size that are charged with the terminal. */
#pragma once

#include "fs/terminal/record.h"
#include "fs/tree/dentry.h"

#include <poll.h>

enum {
    MAX_TERMINALS = 4096,
    QUEUE_SIZE = TERMINAL_QUEUE_BYTES,
    LINE_LIMIT = 4095,               /* the longest unfinished line, and the most that one raw read gives */
    WRITE_LIMIT = QUEUE_SIZE - 4096, /* the rest is kept for echoes, and for bytes that map to several */
    TAB_WIDTH = 8,
    READABLE = POLLIN | POLLRDNORM,
    WRITABLE = POLLOUT | POLLWRNORM,
};

/* An entry of the input queue is a byte and these marks. */
enum { ENDS_LINE = 0x100, IS_EOF = 0x200 };

struct terminals {
    struct job_control *jobs;
    struct dentry *folder;
    struct terminal *by_number[MAX_TERMINALS];
};

struct terminal {
    struct fs *fs;
    struct job_control *jobs;
    struct console *console; /* NULL if it has a master */
    struct dentry *node;
    unsigned number, slave_count;
    struct wait_queue master_queue, slave_queue;
    bool locked, exclusive;
    bool unclaimed;   /* a restore has yet to give it a master or a console */
    bool hung_up;     /* the master has closed */
    bool deserted;    /* the last slave file has closed */
    bool input_ended; /* a console has had EOF outside canonical mode, and no read has given it yet */

    struct terminal_modes modes;
    struct winsize size;
    int session, foreground; /* 0 for none */

    bool packet_mode;
    uint8_t packet_status; /* TIOCPKT_ bits that the master has yet to read */
    bool stopped, stopped_by_call, master_stopped;
    bool literal_next;
    bool erasing;                 /* ECHOPRT has opened a run of erased characters */
    unsigned column, line_column; /* of the cursor, and of the start of the unfinished line */

    struct {
        size_t start, count;
        size_t finished; /* in canonical mode, the entries that belong to whole lines */
        uint16_t entries[QUEUE_SIZE];
    } input;
    struct {
        size_t start, count;
        size_t held; /* echoes at the end, made while output was stopped */
        uint8_t bytes[QUEUE_SIZE];
    } output;
};

struct terminal_file {
    struct file file;
    struct terminal *terminal;
    bool master;
    int route;
};

static inline struct terminal_file *terminal_file_of(struct file *file)
{
    return CONTAINER_OF(file, struct terminal_file, file);
}

/* True if any of these local flags is set. */
static inline bool has_local(const struct terminal *terminal, uint32_t flags)
{
    return terminal->modes.local & flags;
}

static inline bool is_canonical(const struct terminal *terminal)
{
    return has_local(terminal, ICANON) && !has_local(terminal, EXTPROC);
}

static inline bool is_key(const struct terminal *terminal, int key, uint8_t byte)
{
    return byte != _POSIX_VDISABLE && terminal->modes.keys[key] == byte;
}

static inline bool is_control(uint8_t byte)
{
    return byte < ' ' || byte == 0x7f;
}

static inline bool is_continuation(const struct terminal *terminal, uint8_t byte)
{
    return terminal->modes.input & IUTF8 && (byte & 0xc0) == 0x80;
}

/* Linux's character classes are those of Latin-1. */
static inline bool is_upper(uint8_t byte)
{
    return (byte >= 'A' && byte <= 'Z') || (byte >= 0xc0 && byte <= 0xde && byte != 0xd7);
}

static inline bool is_lower(uint8_t byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 0xdf && byte != 0xf7);
}

static inline uint16_t *input_at(struct terminal *terminal, size_t index)
{
    return &terminal->input.entries[(terminal->input.start + index) % QUEUE_SIZE];
}

static inline size_t input_ready(const struct terminal *terminal)
{
    return is_canonical(terminal) ? terminal->input.finished : terminal->input.count;
}

/* One byte can become three entries. */
static inline bool input_has_room(const struct terminal *terminal)
{
    return terminal->input.count + 3 <= QUEUE_SIZE;
}

static inline size_t output_ready(const struct terminal *terminal)
{
    return terminal->output.count - terminal->output.held;
}

/* input.c. Whoever adds to a queue wakes its readers afterwards, with terminal_wake_readers. */
void input_receive(struct terminal *terminal, uint8_t byte);
void input_append(struct terminal *terminal, uint16_t entry);
void input_discard(struct terminal *terminal);
void input_regroup(struct terminal *terminal); /* canonical mode has been switched on or off */

/* editing.c */
void echo_byte(struct terminal *terminal, uint8_t byte);
void echo_typed(struct terminal *terminal, uint8_t byte); /* one that is about to join the line */
bool edit_line(struct terminal *terminal, uint8_t byte);  /* false if it is no editing key */

/* output.c */
void output_put(struct terminal *terminal, uint8_t byte);
void output_put_raw(struct terminal *terminal, uint8_t byte);
void output_discard(struct terminal *terminal);
void output_set_stopped(struct terminal *terminal, bool stopped);
void packet_report(struct terminal *terminal, uint8_t set, uint8_t clear);

/* transfer.c */
void terminal_wake_readers(struct terminal *terminal);
long master_read(struct file *file, struct io *io, int64_t *position);
long master_write(struct file *file, struct io *io, int64_t *position);
unsigned master_poll(struct file *file);
long slave_read(struct file *file, struct io *io, int64_t *position);
long slave_write(struct file *file, struct io *io, int64_t *position);
void slave_want_input(struct file *file);
unsigned slave_poll(struct file *file);

/* jobs.c. The check gives 0 if the caller may go on; `signal` is SIGTTIN or SIGTTOU. */
int jobs_check(struct terminal *terminal, struct caller *caller, int signal);
int jobs_claim(struct file *file, struct caller *caller);
void jobs_hang_up(struct terminal *terminal);
long jobs_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument);

/* control.c */
long terminal_ioctl(struct file *file, struct caller *caller, unsigned request, guest_addr argument);

/* pty.c */
int terminal_create(struct fs *fs, unsigned number, struct terminal **created); /* the number is free */
int terminal_open_end(struct terminal *terminal, struct dentry *dentry, bool master, int flags,
                      struct file **file);
void terminal_hang_up(struct terminal *terminal); /* may free it */
void terminal_free_if_unused(struct terminal *terminal);

/* Gives the new descriptor. */
int terminal_open_peer(struct terminal *terminal, struct caller *caller, int flags);

/* A node in /dev/pts. The caller owns one reference. NULL when memory is short. */
struct dentry *terminal_add_node(struct fs *fs, unsigned number);
unsigned terminal_node_number(struct inode *inode);
extern const struct object_kind terminal_node_kind;
