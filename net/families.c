/* Which sockets there are, and Linux's errors for the rest. */
#include "net/inet/tcp.h"
#include "net/inet/udp.h"
#include "net/netlink.h"
#include "net/unix/unix.h"

#include <stdio.h>

/* Such a socket could write any packet at all, so asking for one is an attempt to get out. */
static int deny_raw(struct net *net, const char *family, int protocol)
{
    char target[48];
    (void)snprintf(target, sizeof target, "raw %s, protocol %d", family, protocol);
    net->denied(net->denied_state, "socket", target);
    return -EPERM;
}

static int check_unix(struct socket_kind *kind)
{
    if (kind->protocol && kind->protocol != PF_UNIX)
        return -EPROTONOSUPPORT;
    kind->protocol = 0;
    if (kind->type == SOCK_RAW)
        kind->type = SOCK_DGRAM;
    bool known = kind->type == SOCK_STREAM || kind->type == SOCK_DGRAM || kind->type == SOCK_SEQPACKET;
    return known ? 0 : -ESOCKTNOSUPPORT;
}

static int check_inet(struct net *net, struct socket_kind *kind)
{
    if (kind->protocol < 0 || kind->protocol >= IPPROTO_MAX)
        return -EINVAL;
    bool ipv4 = kind->family == AF_INET;
    switch (kind->type) {
    case SOCK_STREAM:
        kind->protocol = kind->protocol ? kind->protocol : IPPROTO_TCP;
        return kind->protocol == IPPROTO_TCP ? 0 : -EPROTONOSUPPORT;
    case SOCK_DGRAM:
        kind->protocol = kind->protocol ? kind->protocol : IPPROTO_UDP;
        if (kind->protocol == (ipv4 ? IPPROTO_ICMP : IPPROTO_ICMPV6))
            return -EACCES;
        return kind->protocol == IPPROTO_UDP || kind->protocol == IPPROTO_UDPLITE ? 0 : -EPROTONOSUPPORT;
    case SOCK_RAW:
        return kind->protocol ? deny_raw(net, ipv4 ? "IPv4" : "IPv6", kind->protocol) : -EPROTONOSUPPORT;
    case SOCK_PACKET:
        return ipv4 ? deny_raw(net, "packet", ntohs((uint16_t)kind->protocol)) : -ESOCKTNOSUPPORT;
    default:
        return -ESOCKTNOSUPPORT;
    }
}

static int check_netlink(const struct socket_kind *kind)
{
    if (kind->type != SOCK_RAW && kind->type != SOCK_DGRAM)
        return -ESOCKTNOSUPPORT;
    return kind->protocol == NETLINK_ROUTE ? 0 : -EPROTONOSUPPORT;
}

int socket_create(struct net *net, struct caller *caller, int family, int type, int protocol,
                  struct socket **socket)
{
    if (family < 0 || family >= AF_MAX)
        return -EAFNOSUPPORT;
    if (type < 0 || type > SOCK_PACKET)
        return -EINVAL;

    struct socket_kind kind = {family, type, protocol, caller->uid, caller->gid, 0};
    switch (family) {
    case AF_UNIX:
        TRY(check_unix(&kind));
        *socket = unix_create(net, kind);
        break;
    case AF_INET:
    case AF_INET6:
        TRY(check_inet(net, &kind));
        *socket = type == SOCK_STREAM ? tcp_create(net, kind) : udp_create(net, kind);
        break;
    case AF_NETLINK:
        TRY(check_netlink(&kind));
        *socket = netlink_create(net, kind);
        break;
    case AF_PACKET:
        return deny_raw(net, "packet", ntohs((uint16_t)protocol));
    default:
        return -EAFNOSUPPORT;
    }
    return *socket ? 0 : -ENOMEM;
}

int socket_create_pair(struct net *net, struct caller *caller, int family, int type, int protocol,
                       struct socket *pair[2])
{
    TRY(socket_create(net, caller, family, type, protocol, &pair[0]));
    pair[1] = family == AF_UNIX ? socket_allocate_like(pair[0]) : NULL;
    if (!pair[1]) {
        file_put(&pair[0]->file);
        return family == AF_UNIX ? -ENOMEM : -EOPNOTSUPP;
    }
    unix_join(pair[0], pair[1]);
    pair[0]->peer_credentials = pair[1]->peer_credentials = unix_credentials(caller);
    return 0;
}
