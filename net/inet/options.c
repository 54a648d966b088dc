/* The options and control messages of IPv4 and IPv6. */
#include "net/inet/inet.h"

#include "net/interface.h"

enum { ECN_BITS = 3 };

#define ROW(level, name, field, kind, initial, lowest, highest)                            \
    {                                                                                      \
        level, name, offsetof(struct inet_settings, field), kind, initial, lowest, highest \
    }
#define FLAG(level, name, field, initial) ROW(level, name, field, OPTION_FLAG, initial, 0, 0)

static const struct option_row rows[] = {
    ROW(SOL_IP, IP_TTL, ipv4.hop_limit, OPTION_RESETTABLE, DEFAULT_HOP_LIMIT, 1, UINT8_MAX),
    ROW(SOL_IP, IP_TOS, ipv4.traffic_class, OPTION_RANGE, 0, 0, UINT8_MAX),
    ROW(SOL_IP, IP_MTU_DISCOVER, ipv4.mtu_discovery, OPTION_RANGE, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT),
    ROW(SOL_IP, IP_MULTICAST_TTL, ipv4.multicast_hops, OPTION_RESETTABLE, 1, 0, UINT8_MAX),
    FLAG(SOL_IP, IP_MULTICAST_LOOP, ipv4.multicast_loop, 1),
    ROW(SOL_IP, IP_MULTICAST_ALL, ipv4.multicast_all, OPTION_RANGE, 1, 0, 1),
    FLAG(SOL_IP, IP_PKTINFO, ipv4.wants_destination, 0),
    FLAG(SOL_IP, IP_RECVTTL, ipv4.wants_hop_limit, 0),
    FLAG(SOL_IP, IP_RECVTOS, ipv4.wants_traffic_class, 0),
    FLAG(SOL_IP, IP_RECVORIGDSTADDR, ipv4.wants_original_destination, 0),
    FLAG(SOL_IP, IP_RECVERR, ipv4.wants_errors, 0),
    FLAG(SOL_IP, IP_FREEBIND, free_bind, 0),
    FLAG(SOL_IP, IP_BIND_ADDRESS_NO_PORT, defer_port, 0),

    ROW(SOL_IPV6, IPV6_UNICAST_HOPS, ipv6.hop_limit, OPTION_RESETTABLE, DEFAULT_HOP_LIMIT, 0, UINT8_MAX),
    ROW(SOL_IPV6, IPV6_TCLASS, ipv6.traffic_class, OPTION_RESETTABLE, 0, 0, UINT8_MAX),
    ROW(SOL_IPV6, IPV6_MTU_DISCOVER, ipv6.mtu_discovery, OPTION_RANGE, IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT),
    ROW(SOL_IPV6, IPV6_MULTICAST_HOPS, ipv6.multicast_hops, OPTION_RESETTABLE, 1, 0, UINT8_MAX),
    ROW(SOL_IPV6, IPV6_MULTICAST_LOOP, ipv6.multicast_loop, OPTION_RANGE, 1, 0, 1),
    FLAG(SOL_IPV6, IPV6_MULTICAST_ALL, ipv6.multicast_all, 1),
    FLAG(SOL_IPV6, IPV6_RECVPKTINFO, ipv6.wants_destination, 0),
    FLAG(SOL_IPV6, IPV6_RECVHOPLIMIT, ipv6.wants_hop_limit, 0),
    FLAG(SOL_IPV6, IPV6_RECVTCLASS, ipv6.wants_traffic_class, 0),
    FLAG(SOL_IPV6, IPV6_RECVORIGDSTADDR, ipv6.wants_original_destination, 0),
    FLAG(SOL_IPV6, IPV6_RECVERR, ipv6.wants_errors, 0),
    FLAG(SOL_IPV6, IPV6_FREEBIND, free_bind, 0),
    FLAG(SOL_IPV6, IPV6_V6ONLY, ipv6_only, 0),
    FLAG(SOL_IPV6, IPV6_DONTFRAG, dont_fragment, 0),
};

const struct option_table inet_options = {rows, COUNT_OF(rows)};

void inet_settings_reset(struct inet_settings *settings)
{
    option_table_reset(&inet_options, settings);
}

static int set_ipv4_option(struct socket *socket, const struct option *given)
{
    /* This level takes a single byte for a number too. */
    struct option option = {.level = SOL_IP, .name = given->name, .size = sizeof(int)};
    if (given->size)
        option.number = given->size < sizeof(int) ? given->bytes[0] : given->number;

    bool stream = socket->type == SOCK_STREAM;
    switch (option.name) {
    case IP_TOS:
        option.number &= stream ? UINT8_MAX & ~ECN_BITS : UINT8_MAX;
        break;
    case IP_MULTICAST_TTL:
        if (stream)
            return -EINVAL;
        break;
    case IP_ADD_MEMBERSHIP: /* no interface carries multicast */
        return stream ? -EPROTO : -ENODEV;
    case IP_DROP_MEMBERSHIP:
        return stream ? -EPROTO : -EADDRNOTAVAIL;
    case IP_TRANSPARENT:
        return option.number ? -EPERM : 0;
    default:
        break;
    }
    return option_table_set(&inet_options, &inet_of(socket)->settings, &option);
}

int inet_set_option(struct socket *socket, const struct option *option)
{
    if (option->level == SOL_IP)
        return set_ipv4_option(socket, option);
    if (option->level != SOL_IPV6 || socket->family != AF_INET6)
        return -ENOPROTOOPT;
    if (option->name == IPV6_V6ONLY && inet_has_port(inet_of(socket)))
        return -EINVAL;
    if (option->name == IPV6_JOIN_GROUP)
        return socket->type == SOCK_STREAM ? -EPROTO : -ENODEV;
    return option_table_set(&inet_options, &inet_of(socket)->settings, option);
}

int inet_get_option(struct socket *socket, struct option *option)
{
    bool ipv4 = option->level == SOL_IP;
    if (!ipv4 && socket->family == AF_INET)
        return -EOPNOTSUPP;
    if (ipv4 && option->size < sizeof(int))
        option->size = MIN(option->size, 1);

    if (ipv4 && option->name == IP_OPTIONS) /* none can be set */
        return option_answer(option, "", 0);
    if (ipv4 ? option->name == IP_MTU : option->level == SOL_IPV6 && option->name == IPV6_MTU) {
        if (!inet_of(socket)->remote.port)
            return -ENOTCONN;
        return option_answer_number(option, ipv4 ? MIN(LOOPBACK_MTU, UINT16_MAX) : LOOPBACK_MTU);
    }
    return option_table_get(&inet_options, &inet_of(socket)->settings, option);
}

static int read_number(const struct control *control, int lowest, int *value)
{
    int number = 0;
    TRY(control_read(control, &number, sizeof number));
    if (number < lowest || number > UINT8_MAX)
        return -EINVAL;
    if (number >= 0)
        *value = number;
    return 0;
}

static int choose_source(struct packet *header, struct in6_addr source, int interface)
{
    if (interface && interface != LOOPBACK_INDEX)
        return -ENODEV;
    if (address_is_any(&source))
        return 0;
    if (address_is_ipv4(&source) != address_is_ipv4(&header->inet.destination.address))
        return -EINVAL;
    if (address_classify(&source) != ADDRESS_LOOPBACK)
        return address_is_ipv4(&source) ? -ENETUNREACH : -EINVAL;
    header->inet.source.address = source;
    return 0;
}

static int read_ipv4_control(const struct control *control, struct packet *header)
{
    struct in_pktinfo info;
    switch (control->type) {
    case IP_PKTINFO:
        TRY(control_read(control, &info, sizeof info));
        return choose_source(header, address_from_ipv4(info.ipi_spec_dst.s_addr), info.ipi_ifindex);
    case IP_TTL:
        return read_number(control, 1, &header->inet.hop_limit);
    case IP_TOS:
        if (control->size != 1)
            return read_number(control, 0, &header->inet.traffic_class);
        header->inet.traffic_class = (unsigned char)*control->data;
        return 0;
    default:
        return -EINVAL;
    }
}

static int read_ipv6_control(struct control control, struct packet *header)
{
    struct in6_pktinfo info;
    switch (control.type) {
    case IPV6_PKTINFO:
        control.size = MIN(control.size, sizeof info);
        TRY(control_read(&control, &info, sizeof info));
        return choose_source(header, info.ipi6_addr, (int)info.ipi6_ifindex);
    case IPV6_HOPLIMIT:
        return read_number(&control, -1, &header->inet.hop_limit);
    case IPV6_TCLASS:
        return read_number(&control, -1, &header->inet.traffic_class);
    default:
        return -EINVAL;
    }
}

int inet_read_control(struct inet_socket *self, struct message *message, struct packet *header)
{
    bool ipv4 = header && address_is_ipv4(&header->inet.destination.address);
    for (struct control control; TRY(control_next(message, &control));) {
        /* Linux ignores the messages of Unix sockets here. */
        if (control.level == SOL_SOCKET && control.type != SCM_RIGHTS && control.type != SCM_CREDENTIALS)
            return -EINVAL;
        if (control.level == SOL_IP && ipv4)
            TRY(read_ipv4_control(&control, header));
        if (control.level == SOL_IPV6 && header && self->socket.family == AF_INET6 &&
            (!ipv4 || control.type == IPV6_PKTINFO))
            TRY(read_ipv6_control(control, header));
    }
    return 0;
}

static void put_original_destination(struct message *message, int family, const struct packet *packet)
{
    struct socket_address address;
    endpoint_write(family, &packet->inet.destination, &address);
    if (family == AF_INET)
        control_put(message, SOL_IP, IP_ORIGDSTADDR, &address.storage, address.size);
    else
        control_put(message, SOL_IPV6, IPV6_ORIGDSTADDR, &address.storage, address.size);
}

static void put_ipv4_control(const struct ip_settings *settings, struct message *message,
                             const struct packet *packet)
{
    const struct in6_addr *destination = &packet->inet.destination.address;
    if (settings->wants_destination) {
        struct in_pktinfo info = {.ipi_ifindex = LOOPBACK_INDEX,
                                  .ipi_addr.s_addr = address_to_ipv4(destination)};
        bool unicast = address_classify(destination) == ADDRESS_LOOPBACK;
        info.ipi_spec_dst.s_addr = unicast ? info.ipi_addr.s_addr : htonl(INADDR_LOOPBACK);
        control_put(message, SOL_IP, IP_PKTINFO, &info, sizeof info);
    }
    if (settings->wants_hop_limit)
        control_put_number(message, SOL_IP, IP_TTL, packet->inet.hop_limit);
    if (settings->wants_traffic_class)
        control_put(message, SOL_IP, IP_TOS, &(uint8_t){(uint8_t)packet->inet.traffic_class}, 1);
    if (settings->wants_original_destination)
        put_original_destination(message, AF_INET, packet);
}

void inet_put_control(struct inet_socket *self, struct message *message, const struct packet *packet)
{
    const struct ip_settings *ipv6 = &self->settings.ipv6;
    socket_put_timestamp(&self->socket, message, packet->arrived);
    if (ipv6->wants_destination) {
        struct in6_pktinfo info = {packet->inet.destination.address, LOOPBACK_INDEX};
        control_put(message, SOL_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
    if (address_is_ipv4(&packet->inet.destination.address)) {
        put_ipv4_control(&self->settings.ipv4, message, packet);
        return;
    }
    if (ipv6->wants_hop_limit)
        control_put_number(message, SOL_IPV6, IPV6_HOPLIMIT, packet->inet.hop_limit);
    if (ipv6->wants_traffic_class)
        control_put_number(message, SOL_IPV6, IPV6_TCLASS, packet->inet.traffic_class);
    if (ipv6->wants_original_destination)
        put_original_destination(message, AF_INET6, packet);
}
