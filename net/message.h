/* The arguments of socket calls, once they are in the sentry: addresses, messages and control messages. */
#pragma once

#include "fs/fdtable.h"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

struct fs_context;

/* The bytes past `size` are zero. */
struct socket_address {
    size_t size;
    union {
        sa_family_t family;
        struct sockaddr_un local;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_nl netlink;
        struct sockaddr_storage storage;
    };
};

/* One send or receive. */
struct message {
    struct io io;
    int flags;
    int result_flags;              /* what a receive gives back in msg_flags */
    struct socket_address address; /* the destination or the source; of size 0 if there is none */

    const char *control_in; /* a send's control messages, copied from the guest */
    guest_addr control_out; /* where a receive's go */
    size_t control_size, control_used;

    struct fs_context *context; /* for a destination that is a path */
    struct fdtable *files;      /* for SCM_RIGHTS */
    uint64_t file_limit;
};

struct control {
    int level, type;
    const char *data;
    size_t size;
};

/* Takes a send's next control message. Returns 1, 0 after the last, or -EINVAL. */
int control_next(struct message *message, struct control *control);

/* -EINVAL unless it holds exactly `size` bytes. */
int control_read(const struct control *control, void *value, size_t size);

/* How many bytes of data one more control message could hold. */
size_t control_room(const struct message *message);

/* Adds a control message to a receive, or as much as fits and MSG_CTRUNC. */
int control_put(struct message *message, int level, int type, const void *data, size_t size);
int control_put_number(struct message *message, int level, int type, int number);
