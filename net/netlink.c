#include "net/netlink.h"

#include "net/interface.h"

#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <string.h>

/* 127.0.1.1, the sandbox's own name in /etc/hosts. Under AI_ADDRCONFIG, glibc refuses to look for IPv4
 * addresses unless one other than 127.0.0.1 is listed. */
#define HOSTNAME_ADDRESS 0x7f000101U

/* Larger than any one reply. */
enum { REPLY_BYTES = 512 };

/* Message types come in fours: new, delete, get and set. */
enum { TYPES_PER_OBJECT = 4, GET_TYPE = RTM_GETLINK - RTM_BASE };

struct request {
    struct socket *socket;
    struct nlmsghdr header;
    const char *body;
    size_t body_size;
};

/* The first socket of a process gets its pid, and the others get numbers that no pid can be. */
static void ensure_port(struct socket *socket, const struct caller *caller)
{
    struct tree *ports = &socket->net->netlink_ports;
    if (tree_linked(&netlink_of(socket)->port))
        return;
    uint32_t id = (uint32_t)caller->pid;
    while (tree_find(ports, id))
        id = socket->net->next_autobind++ | 1U << 31;
    tree_insert(ports, &netlink_of(socket)->port, id);
}

static int check_address(const struct socket_address *address)
{
    return address->size >= sizeof address->netlink && address->family == AF_NETLINK ? 0 : -EINVAL;
}

static int check_destination(const struct socket_address *address)
{
    TRY(check_address(address));
    return address->netlink.nl_pid || address->netlink.nl_groups ? -EPERM : 0;
}

static int bind_netlink(struct socket *socket, const struct address_request *request)
{
    struct netlink_socket *self = netlink_of(socket);
    uint32_t id = request->address.netlink.nl_pid;
    TRY(check_address(&request->address));
    if (tree_linked(&self->port)) {
        if (id != self->port.key)
            return -EINVAL;
    } else if (!id) {
        ensure_port(socket, request->caller);
    } else if (tree_find(&socket->net->netlink_ports, id)) {
        return -EADDRINUSE;
    } else {
        tree_insert(&socket->net->netlink_ports, &self->port, id);
    }
    self->groups = request->address.netlink.nl_groups;
    return 0;
}

static int connect_netlink(struct socket *socket, const struct address_request *request)
{
    if (request->address.size >= sizeof(sa_family_t) && request->address.family == AF_UNSPEC)
        return 0;
    TRY(check_destination(&request->address));
    ensure_port(socket, request->caller);
    return 0;
}

static int name_netlink(struct socket *socket, bool peer, struct socket_address *address)
{
    *address = (struct socket_address){.size = sizeof address->netlink, .storage.ss_family = AF_NETLINK};
    if (!peer) {
        address->netlink.nl_pid = (uint32_t)netlink_of(socket)->port.key;
        address->netlink.nl_groups = netlink_of(socket)->groups;
    }
    return 0;
}

struct reply {
    size_t size;
    char body[REPLY_BYTES];
};

static void put(struct reply *reply, const void *data, size_t size)
{
    ASSERT(NLMSG_ALIGN(size) <= sizeof reply->body - reply->size);
    memcpy(reply->body + reply->size, data, size);
    reply->size += NLMSG_ALIGN(size);
}

static void put_attribute(struct reply *reply, unsigned short type, const void *data, size_t size)
{
    put(reply, &(struct rtattr){(unsigned short)RTA_LENGTH(size), type}, sizeof(struct rtattr));
    put(reply, data, size);
}

static bool is_dump(const struct request *request)
{
    return request->header.nlmsg_flags & NLM_F_DUMP;
}

/* A reply that there is no room for becomes ENOBUFS at the next receive. */
static void send_reply(const struct request *request, uint16_t type, const struct reply *reply)
{
    struct socket *socket = request->socket;
    struct nlmsghdr header = {.nlmsg_len = (uint32_t)NLMSG_LENGTH(reply->size),
                              .nlmsg_type = type,
                              .nlmsg_seq = request->header.nlmsg_seq,
                              .nlmsg_pid = (uint32_t)netlink_of(socket)->port.key};
    if (type == NLMSG_ERROR)
        header.nlmsg_flags = NLM_F_CAPPED;
    else if (is_dump(request))
        header.nlmsg_flags = NLM_F_MULTI;

    bool full = packet_queue_cost(&socket->received) > (size_t)socket->settings.receive_buffer;
    struct packet *packet = full ? NULL : packet_create(socket->net->ledger, header.nlmsg_len);
    if (packet) {
        memcpy(packet->data, &header, sizeof header);
        memcpy(packet->data + sizeof header, reply->body, reply->size);
        packet->size = header.nlmsg_len;
        packet_queue_add(&socket->received, packet);
    } else {
        socket->error = ENOBUFS;
    }
    socket_wake(socket, READABLE | POLLERR);
}

static void send_link(const struct request *request)
{
    struct ifinfomsg link = {
        .ifi_type = ARPHRD_LOOPBACK, .ifi_index = LOOPBACK_INDEX, .ifi_flags = LOOPBACK_FLAGS | IFF_LOWER_UP};
    const char hardware_address[ETH_ALEN] = {0};
    struct reply reply = {0};
    put(&reply, &link, sizeof link);
    put_attribute(&reply, IFLA_IFNAME, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
    put_attribute(&reply, IFLA_TXQLEN, &(uint32_t){LOOPBACK_QUEUE_LENGTH}, sizeof(uint32_t));
    put_attribute(&reply, IFLA_OPERSTATE, &(uint8_t){IF_OPER_UNKNOWN}, sizeof(uint8_t));
    put_attribute(&reply, IFLA_MTU, &(uint32_t){LOOPBACK_MTU}, sizeof(uint32_t));
    put_attribute(&reply, IFLA_ADDRESS, hardware_address, sizeof hardware_address);
    put_attribute(&reply, IFLA_BROADCAST, hardware_address, sizeof hardware_address);
    send_reply(request, RTM_NEWLINK, &reply);
}

/* `ipv4` is in host order, and is ignored for AF_INET6. */
static void send_address(const struct request *request, uint8_t family, in_addr_t ipv4)
{
    struct ifaddrmsg address = {.ifa_family = family,
                                .ifa_prefixlen = family == AF_INET ? 8 : 128,
                                .ifa_flags =
                                    IFA_F_PERMANENT | (ipv4 == HOSTNAME_ADDRESS ? IFA_F_SECONDARY : 0),
                                .ifa_scope = RT_SCOPE_HOST,
                                .ifa_index = LOOPBACK_INDEX};
    struct reply reply = {0};
    put(&reply, &address, sizeof address);
    if (family == AF_INET) {
        ipv4 = htonl(ipv4);
        put_attribute(&reply, IFA_ADDRESS, &ipv4, sizeof ipv4);
        put_attribute(&reply, IFA_LOCAL, &ipv4, sizeof ipv4);
        put_attribute(&reply, IFA_LABEL, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
    } else {
        put_attribute(&reply, IFA_ADDRESS, &in6addr_loopback, sizeof in6addr_loopback);
    }
    send_reply(request, RTM_NEWADDR, &reply);
}

/* Every table but those of links and addresses is empty. */
static void dump(const struct request *request)
{
    int family = (unsigned char)request->body[0];
    if (request->header.nlmsg_type == RTM_GETLINK)
        send_link(request);
    if (request->header.nlmsg_type == RTM_GETADDR && family != AF_INET6) {
        send_address(request, AF_INET, INADDR_LOOPBACK);
        send_address(request, AF_INET, HOSTNAME_ADDRESS);
    }
    if (request->header.nlmsg_type == RTM_GETADDR && family != AF_INET)
        send_address(request, AF_INET6, 0);
    send_reply(request, NLMSG_DONE, &(struct reply){.size = sizeof(int)});
}

static int find_link(const struct request *request)
{
    struct ifinfomsg link;
    struct rtattr attribute;
    if (request->body_size < sizeof link)
        return -EINVAL;
    memcpy(&link, request->body, sizeof link);
    if (link.ifi_index > 0)
        return link.ifi_index == LOOPBACK_INDEX ? 0 : -ENODEV;

    for (size_t at = sizeof link; at + sizeof attribute <= request->body_size;
         at += RTA_ALIGN(attribute.rta_len)) {
        memcpy(&attribute, request->body + at, sizeof attribute);
        if (attribute.rta_len < sizeof attribute || attribute.rta_len > request->body_size - at)
            break;
        if (attribute.rta_type != IFLA_IFNAME)
            continue;
        char name[IFNAMSIZ] = "";
        memcpy(name, request->body + at + sizeof attribute,
               MIN(attribute.rta_len - sizeof attribute, sizeof name - 1));
        return strcmp(name, LOOPBACK_NAME) != 0 ? -ENODEV : 0;
    }
    return -EINVAL;
}

/* Returns 1 for a dump, whose end is its acknowledgement. */
static int serve(const struct request *request)
{
    unsigned type = request->header.nlmsg_type;
    if (!(request->header.nlmsg_flags & NLM_F_REQUEST) || type < RTM_BASE || !request->body_size)
        return 0;
    if (type > RTM_MAX)
        return -EOPNOTSUPP;
    if ((type - RTM_BASE) % TYPES_PER_OBJECT != GET_TYPE)
        return -EPERM;
    if (is_dump(request)) {
        dump(request);
        return 1;
    }
    if (type != RTM_GETLINK)
        return -EOPNOTSUPP;
    TRY(find_link(request));
    send_link(request);
    return 0;
}

static void serve_all(struct socket *socket, const struct packet *packet)
{
    struct request request = {.socket = socket};
    for (size_t at = 0; at + NLMSG_HDRLEN <= packet->size; at += NLMSG_ALIGN(request.header.nlmsg_len)) {
        memcpy(&request.header, packet->data + at, sizeof request.header);
        if (request.header.nlmsg_len < NLMSG_HDRLEN || request.header.nlmsg_len > packet->size - at)
            return;
        request.body = packet->data + at + NLMSG_HDRLEN;
        request.body_size = request.header.nlmsg_len - NLMSG_HDRLEN;

        int result = serve(&request);
        if (result < 0 || (!result && request.header.nlmsg_flags & NLM_F_ACK)) {
            struct reply reply = {0};
            put(&reply, &(struct nlmsgerr){result, request.header}, sizeof(struct nlmsgerr));
            send_reply(&request, NLMSG_ERROR, &reply);
        }
    }
}

static long send_netlink(struct socket *socket, struct message *message)
{
    size_t size = message->io.remaining;
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    if (!size)
        return -ENODATA;
    if (message->address.size)
        TRY(check_destination(&message->address));
    ensure_port(socket, message->io.caller);
    if (size > (size_t)socket->settings.send_buffer)
        return -EMSGSIZE;

    struct packet *packet = packet_create(socket->net->ledger, size);
    if (!packet)
        return -ENOBUFS;
    int result = packet_fill(packet, &message->io, size);
    serve_all(socket, packet);
    ledger_free(socket->net->ledger, packet);
    return result < 0 ? result : (long)size;
}

static long receive_netlink(struct socket *socket, struct message *message)
{
    if (message->flags & MSG_OOB)
        return -EOPNOTSUPP;
    struct patience patience = patience_to_receive(socket, message->io.caller, message->flags);
    while (!TRY(socket_take_error(socket)) && !socket->received.count)
        TRY(patience_wait(&patience, &socket->queue, POLLIN));

    struct packet *packet = packet_queue_first(&socket->received);
    long result = packet_give(packet, message);
    name_netlink(socket, true, &message->address);
    if (!(message->flags & MSG_PEEK))
        packet_queue_drop(&socket->received, packet, socket->net->ledger);
    return result;
}

static unsigned poll_netlink(struct socket *socket)
{
    return socket_state_events(socket) | WRITABLE | POLLWRBAND | (socket->received.count ? READABLE : 0);
}

static void close_netlink(struct socket *socket)
{
    if (tree_linked(&netlink_of(socket)->port))
        tree_remove(&socket->net->netlink_ports, &netlink_of(socket)->port);
    packet_queue_clear(&socket->received, socket->net->ledger);
}

static int set_netlink_option(struct socket *socket, const struct option *option)
{
    return -ENOPROTOOPT;
}

static int get_netlink_option(struct socket *socket, struct option *option)
{
    return -ENOPROTOOPT;
}

static const struct socket_ops netlink_ops = {
    .size = sizeof(struct netlink_socket),
    .record = &netlink_record,
    .bind = bind_netlink,
    .connect = connect_netlink,
    .name = name_netlink,
    .send = send_netlink,
    .receive = receive_netlink,
    .poll = poll_netlink,
    .close = close_netlink,
    .set_option = set_netlink_option,
    .get_option = get_netlink_option,
};

struct socket *netlink_create(struct net *net, struct socket_kind kind)
{
    return socket_allocate(net, &netlink_ops, kind);
}
