/* The resolver over TCP, where each query and answer follows its length. */
#include "net/egress/far_end.h"
#include "net/egress/resolver.h"

#include <arpa/nameser.h>

enum { MAX_QUERY = 4 * KIB, QUERIES_PER_TURN = 16 };

struct frame {
    uint16_t length; /* in network order */
    unsigned char bytes[MAX_QUERY];
};

static struct message message_over(struct frame *frame, size_t length, int flags)
{
    return (struct message){.io = io_local(NULL, frame, NS_INT16SZ + length), .flags = flags | MSG_DONTWAIT};
}

/* Returns the query's size, or -EAGAIN if it has not all come. */
static long take_query(struct socket *socket, struct frame *query)
{
    if (socket->received.bytes < NS_INT16SZ)
        return -EAGAIN;
    struct message message = message_over(query, 0, MSG_PEEK);
    TRY(tcp_receive(socket, &message));
    size_t size = ntohs(query->length);
    if (size > MAX_QUERY)
        return -EMSGSIZE;
    if (socket->received.bytes < NS_INT16SZ + size)
        return -EAGAIN;
    message = message_over(query, size, 0);
    TRY(tcp_receive(socket, &message));
    return (long)size;
}

static long answer_query(struct socket *socket)
{
    struct frame query = {0};
    struct frame answer;
    size_t size =
        resolver_answer(socket->net, query.bytes, (size_t)TRY(take_query(socket, &query)), answer.bytes);
    if (!size)
        return -EINVAL;
    answer.length = htons((uint16_t)size);
    struct message message = message_over(&answer, size, 0);
    TRY(tcp_send(socket, &message));
    return message.io.remaining ? -ENOBUFS : 0;
}

static void attend(struct far_end *end)
{
    for (unsigned count = 0; count < QUERIES_PER_TURN; count++) {
        if (!far_end_may_send(end))
            return;
        long result = answer_query(end->socket);
        if (result == -EAGAIN && !(end->socket->shut & SHUT_RECEIVE))
            return;
        if (result < 0) {
            far_end_destroy(end);
            return;
        }
    }
    socket_call_attendant(end->socket);
}

static void stop(struct far_end *end, nanoseconds deadline)
{
    far_end_destroy(end);
}

const struct far_end_ops resolver_end_ops = {sizeof(struct far_end), attend, stop};

int resolver_accept(struct tcp_socket *client)
{
    struct far_end *end = far_end_create(client->inet.socket.net, &resolver_end_ops, AF_INET);
    if (!end)
        return -ENOBUFS;
    tcp_pair(tcp_of(end->socket), client);
    tcp_establish(tcp_of(end->socket));
    return 0;
}
