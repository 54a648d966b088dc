#include "net/inet/udp.h"

#include "net/egress/resolver.h"

#include <linux/errqueue.h>
#include <linux/sockios.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    MAX_IPV6_PAYLOAD = UINT16_MAX - sizeof(struct udphdr),
    MAX_IPV4_PAYLOAD = MAX_IPV6_PAYLOAD - sizeof(struct iphdr),
};

enum { UDPLITE_SEND_COVERAGE = 10, UDPLITE_RECEIVE_COVERAGE = 11 };

static const struct ip_settings *settings_for(const struct inet_socket *self, const struct endpoint *peer)
{
    return address_is_ipv4(&peer->address) ? &self->settings.ipv4 : &self->settings.ipv6;
}

static int ensure_port(struct inet_socket *self)
{
    return inet_has_port(self) || !port_claim(self, 0) ? 0 : -EAGAIN;
}

/* An IPv6 socket also takes a plain IPv4 address. */
static int read_destination(const struct socket *socket, const struct socket_address *address,
                            struct endpoint *destination)
{
    int family = address->family == AF_INET ? AF_INET : socket->family;
    TRY(endpoint_read(family, address, destination));
    return address->family == family || address->family == AF_UNSPEC ? 0 : -EAFNOSUPPORT;
}

static int connect_udp(struct socket *socket, const struct address_request *request)
{
    struct inet_socket *self = inet_of(socket);
    if (request->address.size < sizeof(sa_family_t))
        return -EINVAL;
    if (request->address.family == AF_UNSPEC) {
        socket->state = TCP_CLOSE;
        inet_disconnect(self);
        self->local.port = self->chosen.port;
        return 0;
    }
    TRY(ensure_port(self));
    struct endpoint destination;
    struct route route;
    TRY(read_destination(socket, &request->address, &destination));
    TRY(inet_route(self, destination, ROUTE_CONNECT, &route));
    if (address_is_any(&self->local.address))
        self->local = route.source;
    self->remote = route.destination;
    socket->state = TCP_ESTABLISHED;
    return 0;
}

/* Each of the next functions takes over the packet. */

static void enqueue(struct socket *socket, struct packet_queue *queue, struct packet *packet, unsigned events)
{
    if (packet_queue_cost(queue) >= (size_t)socket->settings.receive_buffer) {
        ledger_free(socket->net->ledger, packet);
        return;
    }
    packet_queue_add(queue, packet);
    socket_wake(socket, events);
}

static void deliver(struct socket *socket, struct packet *packet)
{
    const struct udp_socket *self = udp_of(socket);
    int coverage = packet->inet.coverage;
    bool partial = coverage && (size_t)coverage < sizeof(struct udphdr) + packet->size;
    if (partial && self->checks_coverage && (!self->receive_coverage || coverage < self->receive_coverage))
        ledger_free(socket->net->ledger, packet);
    else
        enqueue(socket, &socket->received, packet, READABLE);
}

static void bounce(struct udp_socket *sender, struct packet *packet)
{
    struct socket *socket = &sender->inet.socket;
    const struct endpoint *destination = &packet->inet.destination;
    bool connected = socket->state == TCP_ESTABLISHED;
    bool wanted = settings_for(&sender->inet, destination)->wants_errors;
    bool heard = connected ? endpoint_equal(destination, &sender->inet.remote) : wanted;
    if (heard && wanted)
        enqueue(socket, &sender->bounced, packet, POLLERR);
    else
        ledger_free(socket->net->ledger, packet);
    if (heard) {
        socket->error = ECONNREFUSED;
        socket_wake(socket, POLLERR);
    }
}

static void broadcast(struct net *net, int protocol, const struct route *route, struct packet *packet)
{
    for (struct inet_socket *other = NULL; (other = port_next_receiver(net, protocol, route, other));) {
        struct packet *copy = packet_create(net->ledger, packet->size);
        if (!copy)
            break;
        copy->inet = packet->inet;
        copy->size = packet->size;
        memcpy(copy->data, packet->data, packet->size);
        deliver(&other->socket, copy);
    }
    ledger_free(net->ledger, packet);
}

static void ask_resolver(struct socket *socket, struct packet *query)
{
    unsigned char answer[DNS_ANSWER_BYTES];
    size_t size = resolver_answer(socket->net, (unsigned char *)query->data, query->size, answer);
    struct packet *packet = size ? packet_create(socket->net->ledger, size) : NULL;
    if (packet) {
        memcpy(packet->data, answer, size);
        packet->size = size;
        packet->inet = query->inet;
        packet->inet.source = query->inet.destination;
        packet->inet.destination = query->inet.source;
        enqueue(socket, &socket->received, packet, READABLE);
    }
    ledger_free(socket->net->ledger, query);
}

static void transmit(struct socket *socket, struct packet *packet)
{
    struct route route = {packet->inet.source, packet->inet.destination};
    packet->inet.coverage = udp_of(socket)->send_coverage;
    if (address_classify(&route.destination.address) == ADDRESS_LOOPBACK_BROADCAST) {
        broadcast(socket->net, socket->protocol, &route, packet);
        return;
    }
    struct inet_socket *receiver = port_find_receiver(socket->net, socket->protocol, &route);
    if (receiver)
        deliver(&receiver->socket, packet);
    else if (socket->protocol == IPPROTO_UDP && resolver_listens_at(&route.destination))
        ask_resolver(socket, packet);
    else
        bounce(udp_of(socket), packet);
}

static int address_packet(struct inet_socket *self, struct message *message, struct packet *header)
{
    struct endpoint destination = self->remote;
    bool ignored = self->socket.family == AF_INET6 && message->address.family == AF_UNSPEC;
    if (message->address.size && !ignored) {
        TRY(read_destination(&self->socket, &message->address, &destination));
        if (!destination.port)
            return -EINVAL;
    } else if (self->socket.state != TCP_ESTABLISHED) {
        return -EDESTADDRREQ;
    }

    struct route route;
    TRY(inet_route(self, destination, ROUTE_SEND, &route));
    const struct ip_settings *settings = settings_for(self, &route.destination);
    header->inet.source = route.source;
    header->inet.destination = route.destination;
    header->inet.hop_limit = settings->hop_limit;
    header->inet.traffic_class = settings->traffic_class;
    return inet_read_control(self, message, header);
}

/* Adds the message to the unfinished datagram, or starts one with it. */
static int append(struct udp_socket *self, struct message *message)
{
    struct socket *socket = &self->inet.socket;
    struct packet header = {0};
    if (self->unfinished)
        header = *self->unfinished;
    else
        TRY(address_packet(&self->inet, message, &header));

    header.capacity = header.size + message->io.remaining;
    if (header.capacity >
        (address_is_ipv4(&header.inet.destination.address) ? MAX_IPV4_PAYLOAD : MAX_IPV6_PAYLOAD))
        return -EMSGSIZE;
    TRY(socket_take_error(socket));
    if (socket->shut & SHUT_SEND)
        return -EPIPE;

    struct packet *packet =
        ledger_realloc(socket->net->ledger, self->unfinished, sizeof header + header.capacity);
    if (!packet)
        return -ENOBUFS;
    *packet = header;
    self->unfinished = packet;
    return packet_fill(packet, &message->io, message->io.remaining);
}

static long send_udp(struct socket *socket, struct message *message)
{
    struct udp_socket *self = udp_of(socket);
    size_t size = message->io.remaining;
    TRY(ensure_port(&self->inet));
    if (size > UINT16_MAX)
        return -EMSGSIZE;
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;

    int result = append(self, message);
    if (result < 0) {
        ledger_free(socket->net->ledger, TAKE(self->unfinished));
        return result;
    }
    if (!self->corked && !(message->flags & MSG_MORE))
        transmit(socket, TAKE(self->unfinished));
    return (long)size;
}

static void put_bounce_reason(int family, struct message *message, const struct packet *packet)
{
    bool ipv4 = address_is_ipv4(&packet->inet.destination.address);
    struct socket_address offender;
    endpoint_write(family, &(struct endpoint){.address = packet->inet.destination.address}, &offender);
    struct sock_extended_err error = {.ee_errno = ECONNREFUSED,
                                      .ee_origin = ipv4 ? SO_EE_ORIGIN_ICMP : SO_EE_ORIGIN_ICMP6,
                                      .ee_type = ipv4 ? ICMP_DEST_UNREACH : ICMP6_DST_UNREACH,
                                      .ee_code = ipv4 ? ICMP_PORT_UNREACH : ICMP6_DST_UNREACH_NOPORT};
    char reason[sizeof error + sizeof offender.ipv6];
    memcpy(reason, &error, sizeof error);
    memcpy(reason + sizeof error, &offender.ipv6, sizeof offender.ipv6);
    control_put(message, family == AF_INET ? SOL_IP : SOL_IPV6, family == AF_INET ? IP_RECVERR : IPV6_RECVERR,
                reason, sizeof error + offender.size);
}

static long receive_bounced(struct socket *socket, struct message *message)
{
    struct packet_queue *bounced = &udp_of(socket)->bounced;
    struct packet *packet = packet_queue_first(bounced);
    if (!packet)
        return -EAGAIN;
    long result = packet_give(packet, message);
    endpoint_write(socket->family, &packet->inet.destination, &message->address);
    put_bounce_reason(socket->family, message, packet);
    message->result_flags |= MSG_ERRQUEUE;
    packet_queue_drop(bounced, packet, socket->net->ledger);
    socket->error = bounced->count ? ECONNREFUSED : 0;
    return result;
}

static long receive_udp(struct socket *socket, struct message *message)
{
    if (message->flags & MSG_ERRQUEUE)
        return receive_bounced(socket, message);

    struct patience patience = patience_to_receive(socket, message->io.caller, message->flags);
    for (;;) {
        TRY(socket_take_error(socket));
        if (socket->received.count)
            break;
        if (socket->shut & SHUT_RECEIVE && patience.timeout)
            return 0;
        TRY(patience_wait(&patience, &socket->queue, POLLIN));
    }
    struct packet *packet = packet_queue_first(&socket->received);
    long result = packet_give(packet, message);
    endpoint_write(socket->family, &packet->inet.source, &message->address);
    inet_put_control(inet_of(socket), message, packet);
    if (!(message->flags & MSG_PEEK))
        packet_queue_drop(&socket->received, packet, socket->net->ledger);
    return result;
}

static unsigned poll_udp(struct socket *socket)
{
    return socket_state_events(socket) | WRITABLE | POLLWRBAND | (socket->received.count ? READABLE : 0) |
           (udp_of(socket)->bounced.count ? POLLERR : 0);
}

/* Even when it fails for want of a peer, it takes effect: programs use it to wake a blocked reader. */
static int shutdown_udp(struct socket *socket, int how)
{
    if (how < SHUT_RD || how > SHUT_RDWR)
        return -EINVAL;
    socket->shut |= (unsigned)how + 1;
    socket_wake(socket, ALL_EVENTS);
    return socket->state == TCP_ESTABLISHED ? 0 : -ENOTCONN;
}

static long count_udp(struct socket *socket, unsigned request)
{
    const struct packet *unfinished = udp_of(socket)->unfinished;
    if (request == SIOCOUTQ)
        return unfinished ? (long)unfinished->size + PACKET_OVERHEAD : 0;
    return request == SIOCINQ ? (long)packet_queue_next_size(&socket->received) : -ENOTTY;
}

static int set_coverage(struct udp_socket *self, int name, int bytes)
{
    if (self->inet.socket.protocol != IPPROTO_UDPLITE)
        return -ENOPROTOOPT;
    int coverage = bytes ? MIN(MAX(bytes, (int)sizeof(struct udphdr)), UINT16_MAX) : 0;
    if (name == UDPLITE_SEND_COVERAGE) {
        self->send_coverage = coverage;
    } else {
        self->receive_coverage = coverage;
        self->checks_coverage = true;
    }
    return 0;
}

static int set_udp_option(struct socket *socket, const struct option *option)
{
    if (option->level != SOL_UDP && option->level != IPPROTO_UDPLITE)
        return inet_set_option(socket, option);
    int number = 0;
    TRY(option_read(option, &number, sizeof number));
    if (option->name == UDPLITE_SEND_COVERAGE || option->name == UDPLITE_RECEIVE_COVERAGE)
        return set_coverage(udp_of(socket), option->name, number);
    if (option->name != UDP_CORK)
        return -ENOPROTOOPT;

    struct udp_socket *self = udp_of(socket);
    self->corked = number;
    if (!self->corked && self->unfinished)
        transmit(socket, TAKE(self->unfinished));
    return 0;
}

static int get_udp_option(struct socket *socket, struct option *option)
{
    if (option->level != SOL_UDP && option->level != IPPROTO_UDPLITE)
        return inet_get_option(socket, option);
    const struct udp_socket *self = udp_of(socket);
    switch (option->name) {
    case UDP_CORK:
        return option_answer_number(option, self->corked);
    case UDPLITE_SEND_COVERAGE:
        return option_answer_number(option, self->send_coverage);
    case UDPLITE_RECEIVE_COVERAGE:
        return option_answer_number(option, self->receive_coverage);
    default:
        return -ENOPROTOOPT;
    }
}

static void close_udp(struct socket *socket)
{
    struct ledger *ledger = socket->net->ledger;
    port_release(inet_of(socket));
    packet_queue_clear(&socket->received, ledger);
    packet_queue_clear(&udp_of(socket)->bounced, ledger);
    ledger_free(ledger, udp_of(socket)->unfinished);
}

static const struct socket_ops udp_ops = {
    .size = sizeof(struct udp_socket),
    .record = &udp_record,
    .bind = inet_bind,
    .connect = connect_udp,
    .name = inet_name,
    .send = send_udp,
    .receive = receive_udp,
    .poll = poll_udp,
    .close = close_udp,
    .shutdown = shutdown_udp,
    .summarise = inet_summarise,
    .count = count_udp,
    .set_option = set_udp_option,
    .get_option = get_udp_option,
};

struct socket *udp_create(struct net *net, struct socket_kind kind)
{
    return inet_allocate(net, &udp_ops, kind);
}
