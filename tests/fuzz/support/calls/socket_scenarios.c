#include "tests/fuzz/support/calls/writer.h"

#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define IPV4(address, port) OBJECT(struct sockaddr_in, AF_INET, htons(port), {htonl(address)}, {0})
#define LOOPBACK(port) IPV4(INADDR_LOOPBACK, port)
#define LOOPBACK6(port) OBJECT(struct sockaddr_in6, AF_INET6, htons(port), 0, IN6ADDR_LOOPBACK_INIT, 0)
#define CONTROL(type) (SOL_SOCKET | (uint64_t)(type) << 32)
#define QUERY "\0\1\1\0\0\1\0\0\0\0\0\0\1a\4test\0\0\1\0\1"

/* The sandbox's own resolver, and the address that it gives the first name. Neither leaves the sentry. */
#define RESOLVER IPV4(0x7f000035, 53)
#define STAND_IN IPV4(0xc6120001, 80)

static void unix_streams(struct script *script)
{
    struct value listener = CALL(socket, AF_UNIX, SOCK_STREAM, 0),
                 client = CALL(socket, AF_UNIX, SOCK_STREAM, 0);
    CALL(bind, listener, BYTES("\1\0a"), 4);
    CALL(listen, listener, 4);
    CALL(connect, client, BYTES("\1\0a"), 4);
    struct value server = CALL(accept4, listener, OUT, RECORD(110), 0);
    CALL(write, client, OUT, 100000);
    CALL(recvfrom, server, OUT, 100, MSG_PEEK, 0, 0);
    CALL(read, server, OUT, 100000);
    CALL(getsockopt, server, SOL_SOCKET, SO_PEERCRED, OUT, RECORD(12));
    CALL(getpeername, client, OUT, RECORD(110));
    CALL(shutdown, client, SHUT_WR);
    struct value late = CALL(socket, AF_UNIX, SOCK_STREAM, 0);
    CALL(connect, late, BYTES("\1\0a"), 4);
}

static void unix_messages(struct script *script)
{
    CALL(socketpair, AF_UNIX, SOCK_SEQPACKET, 0, OUT);
    CALL(setsockopt, 4, SOL_SOCKET, SO_PASSCRED, RECORD(1), 4);
    for (int i = 0; i < 3; i++)
        CALL(sendmsg, 3,
             RECORD(0, 0, RECORD("text", 4), 1, RECORD(24, CONTROL(SCM_RIGHTS), 4 | 3L << 32), 24), 0);
    CALL(recvmsg, 4, RECORD(0, 0, RECORD(OUT, 100), 1, OUT + 256, 256), MSG_PEEK);
    CALL(recvmmsg, 4, RECORD(0, 0, RECORD(OUT, 100), 1, OUT + 256, 256), 1, 0, RECORD(1, 0));
    CALL(close_range, 3, 20, 0);
    struct value named = CALL(socket, AF_UNIX, SOCK_DGRAM, 0), sender = CALL(socket, AF_UNIX, SOCK_DGRAM, 0);
    CALL(bind, named, BYTES("\1\0\0a"), 4);
    CALL(bind, sender, BYTES("\1\0"), 2);
    CALL(sendto, sender, "text", 4, 0, BYTES("\1\0\0a"), 4);
    CALL(connect, sender, BYTES("\1\0\0a"), 4);
    CALL(sendmmsg, sender, RECORD(0, 0, RECORD("text", 4), 1), 1, 0);
    CALL(recvfrom, named, OUT, 2, MSG_TRUNC, OUT + 256, RECORD(110));
}

static void tcp(struct script *script)
{
    struct value listener = CALL(socket, AF_INET6, SOCK_STREAM, 0),
                 client = CALL(socket, AF_INET, SOCK_STREAM, 0);
    CALL(setsockopt, listener, SOL_SOCKET, SO_REUSEPORT, RECORD(1), 4);
    CALL(bind, listener, OBJECT(struct sockaddr_in6, .sin6_family = AF_INET6, .sin6_port = htons(8000)), 28);
    CALL(listen, listener, 0);
    CALL(connect, client, LOOPBACK(8000), 16);
    struct value server = CALL(accept, listener, OUT, RECORD(28));
    CALL(setsockopt, client, IPPROTO_TCP, TCP_NODELAY, RECORD(1), 4);
    CALL(write, client, OUT, 100000);
    CALL(sendto, client, "!", 1, MSG_OOB, 0, 0);
    for (int i = 0; i < 4; i++)
        CALL(read, server, OUT, 100);
    CALL(getsockopt, server, IPPROTO_TCP, TCP_INFO, OUT, RECORD(256));
    for (int i = 0; i < 2; i++) {
        struct value waiting = CALL(socket, AF_INET6, SOCK_STREAM | SOCK_NONBLOCK, 0);
        GIVES(-EINPROGRESS, CALL(connect, waiting, LOOPBACK6(8000), 28));
    }
    CALL(accept, listener, 0, 0);
    CALL(setsockopt, client, SOL_SOCKET, SO_LINGER, RECORD(1), 8);
    CALL(shutdown, client, SHUT_WR);
    CALL(close, client);
}

static void udp(struct script *script)
{
    struct value server = CALL(socket, AF_INET, SOCK_DGRAM, 0), client = CALL(socket, AF_INET, SOCK_DGRAM, 0);
    CALL(bind, server, LOOPBACK(8000), 16);
    CALL(setsockopt, server, IPPROTO_IP, IP_PKTINFO, RECORD(1), 4);
    CALL(setsockopt, server, SOL_SOCKET, SO_TIMESTAMP, RECORD(1), 4);
    CALL(sendto, client, "one", 3, 0, LOOPBACK(8000), 16);
    CALL(connect, client, LOOPBACK(8000), 16);
    CALL(sendto, client, "two", 3, MSG_MORE, 0, 0);
    CALL(write, client, OUT, 8192);
    CALL(recvmsg, server, RECORD(OUT, 16, RECORD(OUT, 100), 1, OUT + 256, 256), 0);
    CALL(close, server);
    CALL(setsockopt, client, IPPROTO_IP, IP_RECVERR, RECORD(1), 4);
    CALL(write, client, "lost", 4);
    CALL(getsockopt, client, SOL_SOCKET, SO_ERROR, OUT, RECORD(4));
}

static void interfaces(struct script *script)
{
    struct value route = CALL(socket, AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    CALL(bind, route, RECORD(AF_NETLINK), 12);
    CALL(write, route, OBJECT(struct nlmsghdr, 20, RTM_GETLINK, NLM_F_REQUEST | NLM_F_DUMP, 0, 0), 20);
    CALL(read, route, OUT, 8192);
    CALL(write, route, OBJECT(struct nlmsghdr, 20, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP, 0, 0), 20);
    CALL(ioctl, route, SIOCGIFCONF, RECORD(256, OUT));
    CALL(ioctl, route, SIOCGIFFLAGS, OBJECT(struct ifreq, .ifr_name = "lo"));
}

static void outside(struct script *script)
{
    struct value asker = CALL(socket, AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    CALL(sendto, asker, BYTES(QUERY), sizeof QUERY - 1, 0, RESOLVER, 16);
    CALL(read, asker, OUT, 256);
    struct value stream = CALL(socket, AF_INET, SOCK_STREAM, 0);
    CALL(connect, stream, RESOLVER, 16);
    CALL(write, stream, BYTES("\0\30" QUERY), sizeof QUERY + 1);
    CALL(read, stream, OUT, 256);
    struct value client = CALL(socket, AF_INET, SOCK_STREAM, 0);
    CALL(connect, client, STAND_IN, 16);
    CALL(write, client, OUT, 8192);
    ACT(ACTION_FEED, LINK_DATA, OUT, 1000);
    ACT(ACTION_FEED, LINK_SPLICED, OUT, 4096);
    CALL(read, client, OUT, 16384);
    ACT(ACTION_FEED, LINK_END, 0, 0);
    CALL(shutdown, client, SHUT_WR);
    CALL(close, client);
}

static void arrivals(struct script *script)
{
    struct value listener = CALL(socket, AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    CALL(bind, listener, LOOPBACK(8000), 16);
    CALL(listen, listener, 4);
    ACT(ACTION_ARRIVE, 8000);
    ACT(ACTION_FEED, LINK_DATA, "request", 7);
    struct value server = CALL(accept, listener, 0, 0);
    CALL(read, server, OUT, 100);
    CALL(write, server, "reply", 5);
    ACT(ACTION_FEED, LINK_FAILED, 0, 0);
}

const struct scenario socket_scenarios[] = {
    {"unix_streams", unix_streams, 0},
    {"unix_messages", unix_messages, 0},
    {"tcp", tcp, 0},
    {"udp", udp, OPTION_TRACE},
    {"interfaces", interfaces, 0},
    {"outside", outside, 0},
    {"arrivals", arrivals, 0},
    {NULL, NULL, 0},
};
