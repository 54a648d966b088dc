#include "net/unix/rights.h"

#include "net/unix/unix.h"

#include <string.h>

enum { MAX_RIGHTS = 253 };

/* A collection looks at everything in flight, so the wait before one grows with that amount. */
#define COLLECTION_DELAY MILLISECOND
#define COLLECTION_DELAY_PER_FILE (10 * MICROSECOND)

struct rights {
    struct list link; /* while it waits to be dropped */
    size_t count;
    struct file *files[];
};

static struct unix_socket *unix_socket_of(struct file *file)
{
    struct socket *socket = socket_of(file);
    return socket && socket->family == AF_UNIX ? unix_of(socket) : NULL;
}

static void take_off(struct net *net, struct file *file)
{
    struct unix_socket *socket = unix_socket_of(file);
    net->files_in_flight++;
    if (socket && !socket->in_flight++)
        list_append(&net->sockets_in_flight, &socket->flight_link);
}

static void land(struct net *net, struct file *file)
{
    struct unix_socket *socket = unix_socket_of(file);
    net->files_in_flight--;
    if (socket && !--socket->in_flight)
        list_remove(&socket->flight_link);
}

int rights_gather(struct net *net, const struct message *message, const struct control *control,
                  struct rights **rights)
{
    size_t held = *rights ? (*rights)->count : 0;
    size_t count = control->size / sizeof(int);
    if (!count)
        return 0;
    if (count > MAX_RIGHTS - held)
        return -EINVAL;
    if (net->files_in_flight - held > message->file_limit)
        return -ETOOMANYREFS;

    struct rights *set =
        ledger_realloc(net->ledger, *rights, sizeof *set + (held + count) * sizeof(struct file *));
    if (!set)
        return -ENOMEM;
    *set = (struct rights){.count = held};
    *rights = set;
    for (size_t i = 0; i < count; i++) {
        int fd;
        memcpy(&fd, control->data + i * sizeof fd, sizeof fd);
        struct file *file = fd_get_any(message->files, fd);
        if (!file)
            return -EBADF;
        take_off(net, file);
        set->files[set->count++] = file;
    }
    rights_collect_soon(net);
    return 0;
}

void rights_deliver(const struct rights *rights, struct message *message)
{
    int fds[MAX_RIGHTS];
    size_t wanted = MIN(rights->count, control_room(message) / sizeof(int));
    size_t count = 0;
    for (; count < wanted; count++) {
        fds[count] = fd_install(message->files, rights->files[count], message->flags & MSG_CMSG_CLOEXEC, 0,
                                message->file_limit);
        if (fds[count] < 0)
            break;
    }
    if (count && control_put(message, SOL_SOCKET, SCM_RIGHTS, fds, count * sizeof(int)) < 0)
        while (count)
            fd_close(message->files, fds[--count]);
    if (count < rights->count)
        message->result_flags |= MSG_CTRUNC;
}

/* Closing a socket drops the rights on its queue, which may close more. Only the outermost call works, so
 * a chain of any length needs no more stack than one link. */
static void drop_waiting_rights(struct net *net)
{
    if (net->dropping_rights)
        return;
    net->dropping_rights = true;
    for (struct rights *rights; (rights = LIST_FIRST_OF(&net->dropped_rights, struct rights, link));) {
        list_remove(&rights->link);
        for (size_t i = 0; i < rights->count; i++) {
            land(net, rights->files[i]);
            file_put(rights->files[i]);
        }
        ledger_free(net->ledger, rights);
    }
    net->dropping_rights = false;
}

void rights_drop(struct net *net, struct rights *rights)
{
    if (!rights)
        return;
    list_append(&net->dropped_rights, &rights->link);
    drop_waiting_rights(net);
}

typedef void packet_visitor(struct net *net, struct packet *packet);

static void visit_queue(struct socket *socket, packet_visitor *visit)
{
    LIST_FOR_EACH(packet, &socket->received.packets, struct packet, link)
        if (packet->local.rights)
            visit(socket->net, packet);
}

/* Visits each packet with rights that whoever has the socket could receive. */
static void visit_packets(struct unix_socket *holder, packet_visitor *visit)
{
    visit_queue(&holder->socket, visit);
    LIST_FOR_EACH(connection, &holder->socket.backlog, struct socket, backlog_link)
        visit_queue(connection, visit);
}

static void count_holds(struct net *net, struct packet *packet)
{
    for (size_t i = 0; i < packet->local.rights->count; i++) {
        struct unix_socket *held = unix_socket_of(packet->local.rights->files[i]);
        if (held)
            held->held_by_suspects++;
    }
}

/* Moves the socket to the end of the list, where the walk in rights_collect will come to it. */
static void acquit(struct net *net, struct unix_socket *socket)
{
    socket->suspect = false;
    list_remove(&socket->flight_link);
    list_append(&net->sockets_in_flight, &socket->flight_link);
}

static void acquit_held(struct net *net, struct packet *packet)
{
    for (size_t i = 0; i < packet->local.rights->count; i++) {
        struct unix_socket *held = unix_socket_of(packet->local.rights->files[i]);
        if (held && held->suspect)
            acquit(net, held);
    }
}

static void confiscate(struct net *net, struct packet *packet)
{
    list_append(&net->dropped_rights, &TAKE(packet->local.rights)->link);
}

/* Every socket in flight is a suspect. One with a reference from anywhere but a suspect's queue is in use,
 * and so is all that it holds. The rest are garbage. */
void rights_collect(struct net *net)
{
    struct list *in_flight = &net->sockets_in_flight;
    LIST_FOR_EACH(socket, in_flight, struct unix_socket, flight_link)
        socket->held_by_suspects = 0;
    LIST_FOR_EACH(socket, in_flight, struct unix_socket, flight_link)
        visit_packets(socket, count_holds);
    LIST_FOR_EACH(socket, in_flight, struct unix_socket, flight_link)
        socket->suspect = socket->socket.file.refs.count == socket->held_by_suspects;

    for (struct unix_socket *socket = LIST_FIRST_OF(in_flight, struct unix_socket, flight_link); socket;
         socket = LIST_NEXT_OF(in_flight, socket, flight_link))
        if (!socket->suspect)
            visit_packets(socket, acquit_held);

    LIST_FOR_EACH(socket, in_flight, struct unix_socket, flight_link)
        if (socket->suspect)
            visit_packets(socket, confiscate);
    drop_waiting_rights(net);
}

static void collector_expired(struct timer *timer)
{
    rights_collect(CONTAINER_OF(timer, struct net, collector));
}

void rights_collect_soon(struct net *net)
{
    if (list_empty(&net->sockets_in_flight) || timer_deadline(&net->collector) != NEVER)
        return;
    net->collector.expired = collector_expired;
    nanoseconds delay = COLLECTION_DELAY + (nanoseconds)net->files_in_flight * COLLECTION_DELAY_PER_FILE;
    timer_start(net->loop, &net->collector, deadline_after(delay));
}

void save_rights(struct saver *saver, const struct rights *rights)
{
    save_number(saver, rights ? rights->count : 0);
    for (size_t i = 0; rights && i < rights->count; i++)
        save_file(saver, rights->files[i]);
}

struct rights *restore_rights(struct restorer *restorer)
{
    size_t count = restore_count(restorer, MAX_RIGHTS);
    if (!count)
        return NULL;
    struct rights *rights = restore_alloc(restorer, sizeof *rights + count * sizeof(struct file *));
    while (rights->count < count) {
        struct file *file = file_get(restore_file(restorer));
        take_off(restorer->net, file);
        rights->files[rights->count++] = file;
    }
    return rights;
}
