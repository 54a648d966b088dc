/* Socket options. Most are one number with a range and a default, and each level keeps a table of those. */
#pragma once

#include "base/clock.h"

#include <limits.h>
#include <sys/socket.h>

enum { OPTION_MAX_BYTES = 256 };

struct option {
    int level, name;
    size_t size; /* the guest's length; a get replaces it with the length of the answer */
    union {
        int number;
        unsigned char bytes[OPTION_MAX_BYTES];
    };
};

/* Each fills in a get's answer, cut to the guest's length, and returns 0. */
int option_answer(struct option *option, const void *value, size_t size);
int option_answer_number(struct option *option, int number);

/* -EINVAL if the guest gave fewer than `size` bytes. */
int option_read(const struct option *option, void *value, size_t size);

enum option_kind {
    OPTION_FLAG,
    OPTION_RANGE,
    OPTION_RESETTABLE, /* a range, and -1 for the default */
};

struct option_row {
    int level, name;
    size_t offset; /* of an int in the level's settings */
    enum option_kind kind;
    int initial, lowest, highest;
};

struct option_table {
    const struct option_row *rows;
    size_t count;
};

void option_table_reset(const struct option_table *table, void *settings);

/* -ENOPROTOOPT for an option that has no row. */
int option_table_set(const struct option_table *table, void *settings, const struct option *option);
int option_table_get(const struct option_table *table, const void *settings, struct option *option);

enum { MAX_BUFFER = 4 * MIB, MIN_SEND_BUFFER = 4608, MIN_RECEIVE_BUFFER = 2304 };

/* The settings at SOL_SOCKET, which an accepted TCP socket inherits. */
struct socket_settings {
    int reuse_address, reuse_port, keep_alive, broadcast, dont_route, urgent_inline, no_check;
    int pass_credentials, priority, low_water;
    int timestamp; /* 0, SO_TIMESTAMP or SO_TIMESTAMPNS */
    int device;    /* the index of the interface that it is bound to, or 0 */
    int send_buffer, receive_buffer;
    bool send_buffer_chosen;
    nanoseconds send_timeout, receive_timeout;
    struct linger linger;
};

extern const struct option_table socket_flags;

void socket_settings_reset(struct socket_settings *settings);
