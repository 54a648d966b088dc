#include "host/server/connections.h"

#include "host/server/lock.h"

#include <sys/socket.h>

static void forget(struct connections *connections, struct connection *connection)
{
    list_remove(&connection->link);
    connections->count--;
}

static void cut(struct connections *connections, struct connection *connection)
{
    shutdown(connection->socket, SHUT_RDWR);
    forget(connections, connection);
    connections->cut++;
}

/* Strangers go first, unless they are so few that the oldest may only just have arrived. */
static void make_room(struct connections *connections)
{
    struct connection *oldest[2] = {0};
    size_t strangers = 0;
    LIST_FOR_EACH(connection, &connections->open, struct connection, link) {
        bool trusted = connection->trusted;
        if (trusted && connection->busy)
            continue;
        strangers += !trusted;
        if (!oldest[trusted])
            oldest[trusted] = connection;
    }
    bool few = strangers < (CONNECTIONS_MAX - REQUESTS_MAX) / 2;
    struct connection *victim = few && oldest[true] ? oldest[true] : oldest[false];
    if (victim)
        cut(connections, victim);
}

void connections_add(struct connections *connections, struct connection *connection)
{
    HOLD(&connections->lock);
    if (connections->count >= CONNECTIONS_MAX)
        make_room(connections);
    list_append(&connections->open, &connection->link);
    connections->count++;
}

void connections_remove(struct connections *connections, struct connection *connection)
{
    HOLD(&connections->lock);
    if (list_linked(&connection->link))
        forget(connections, connection);
}

void connections_cut_overdue(struct connections *connections)
{
    HOLD(&connections->lock);
    nanoseconds now = monotonic_now();
    LIST_FOR_EACH(connection, &connections->open, struct connection, link) {
        if (connection->deadline < now)
            cut(connections, connection);
    }
}
