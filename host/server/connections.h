/* The open connections. Whenever the server waits for a client, its connection has a deadline, which the main
 * thread keeps by shutting the socket down. */
#pragma once

#include "base/clock.h"
#include "base/list.h"

#include <pthread.h>
#include <stdatomic.h>

/* A connection past the first limit displaces one that is between requests. Since requests stop short of it,
 * there always is one. */
enum { CONNECTIONS_MAX = 1024, REQUESTS_MAX = 896 };

struct connections {
    pthread_mutex_t lock;
    struct list open; /* oldest first; those that were shut down are not here */
    atomic_size_t count;
    atomic_size_t cut; /* ever, for being slow or for room */
};

struct connection {
    struct list link;
    int socket;
    struct exchange *exchange; /* the present one, or NULL */
    void *stack;               /* for its handlers, or NULL */
    _Atomic nanoseconds deadline;
    atomic_bool busy;    /* with a request */
    atomic_bool trusted; /* it has shown the key or a token */
};

void connections_add(struct connections *connections, struct connection *connection);

/* Before its socket is closed. */
void connections_remove(struct connections *connections, struct connection *connection);

void connections_cut_overdue(struct connections *connections);
