/* What the sockets of one sandbox share. Only net/ looks inside. */
#pragma once

#include "net/net.h"

struct net {
    struct ledger *ledger;
    struct loop *loop;
    struct fs *fs;
    net_denied *denied;
    void *denied_state;
    uint64_t seed; /* secret, because guests choose the names that are hashed */
    struct list sockets;

    struct tree unix_paths;    /* by the inode number of the socket file */
    struct tree unix_abstract; /* by the name's hash */
    uint32_t next_autobind;

    struct list sockets_in_flight; /* Unix sockets that a queued message holds */
    uint64_t files_in_flight;
    struct list dropped_rights;
    bool dropping_rights;
    struct timer collector;

    struct tree ports; /* see net/inet/ports.c */
    uint32_t next_port;
    struct list orphans; /* closed TCP sockets that still hold a port, the oldest first */
    size_t orphan_count;

    struct tree netlink_ports;

    int requests; /* the channel to the broker, or -1 */
    struct watch arrivals;
    struct tree stand_ins, stand_in_names; /* by address, and by the name's hash */
    struct list far_ends;
    size_t link_count;
};
