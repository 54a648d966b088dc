/* /proc/net: the tables of sockets, and the loopback interface. */
#include "net/net.h"
#include "sentry/procfs/files.h"

#include <netinet/tcp.h>
#include <sys/un.h>

/* How the Unix table shows a socket's state. */
enum { UNIX_UNCONNECTED = 1, UNIX_CONNECTED = 3, UNIX_LISTENING_FLAG = 1 << 16 };

struct table {
    struct synthetic_text *text;
    int family, protocol;
    unsigned rows;
};

/* Each 32-bit word of the address appears as the machine loads it. */
static void print_endpoint(const struct table *table, const struct in6_addr *address, uint16_t port)
{
    for (size_t word = table->family == AF_INET ? 3 : 0; word < COUNT_OF(address->s6_addr32); word++)
        synthetic_print(table->text, "%08X", address->s6_addr32[word]);
    synthetic_print(table->text, ":%04X ", port);
}

static void print_inet_row(void *state, const struct socket_summary *socket)
{
    struct table *table = state;
    if (socket->family != table->family || socket->protocol != table->protocol)
        return;
    if (socket->type == SOCK_STREAM ? socket->state == TCP_CLOSE : !socket->local_port)
        return;
    synthetic_print(table->text, "%4u: ", table->rows++);
    print_endpoint(table, &socket->local_address, socket->local_port);
    print_endpoint(table, &socket->remote_address, socket->remote_port);
    synthetic_print(table->text, "%02X %08zX:%08zX 00:00000000 00000000 %5u        0 %" PRIu64 " 1 %016x 0\n",
                    socket->state, socket->unsent, socket->unread, socket->uid, socket->inode, 0);
}

static int generate_inet(const struct subject *subject, struct synthetic_text *text, int family, int protocol)
{
    int width = family == AF_INET ? 13 : 37;
    synthetic_print(text, "  sl  %-*s %-*s st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n",
                    width, "local_address", width, family == AF_INET ? "rem_address" : "remote_address");
    net_walk(subject->kernel->net, print_inet_row,
             &(struct table){.text = text, .family = family, .protocol = protocol});
    return 0;
}

static int generate_tcp(const struct subject *subject, struct synthetic_text *text)
{
    return generate_inet(subject, text, AF_INET, IPPROTO_TCP);
}

static int generate_tcp6(const struct subject *subject, struct synthetic_text *text)
{
    return generate_inet(subject, text, AF_INET6, IPPROTO_TCP);
}

static int generate_udp(const struct subject *subject, struct synthetic_text *text)
{
    return generate_inet(subject, text, AF_INET, IPPROTO_UDP);
}

static int generate_udp6(const struct subject *subject, struct synthetic_text *text)
{
    return generate_inet(subject, text, AF_INET6, IPPROTO_UDP);
}

static void print_unix_row(void *text, const struct socket_summary *socket)
{
    if (socket->family != AF_UNIX)
        return;
    synthetic_print(text, "%016x: 00000002 00000000 %08X %04X %02X %5" PRIu64, 0,
                    socket->state == TCP_LISTEN ? UNIX_LISTENING_FLAG : 0, socket->type,
                    socket->state == TCP_ESTABLISHED ? UNIX_CONNECTED : UNIX_UNCONNECTED, socket->inode);
    char name[sizeof(struct sockaddr_un)] = " ";
    size_t length = MIN(socket->name_length, sizeof name - 1);
    for (size_t i = 0; i < length; i++)
        name[i + 1] = socket->name[i] ? socket->name[i] : '@';
    print_escaped(text, name, length ? length + 1 : 0);
    synthetic_print(text, "\n");
}

static int generate_unix(const struct subject *subject, struct synthetic_text *text)
{
    synthetic_print(text, "Num       RefCount Protocol Flags    Type St Inode Path\n");
    net_walk(subject->kernel->net, print_unix_row, text);
    return 0;
}

/* Sockets hand bytes straight to each other, so no packet ever crosses the interface. */
static const char devices[] = "Inter-|   Receive                                                |  Transmit\n"
                              " face |bytes    packets errs drop fifo frame compressed multicast|"
                              "bytes    packets errs drop fifo colls carrier compressed\n"
                              "    lo:       0       0    0    0    0     0          0         0 "
                              "       0       0    0    0    0     0       0          0\n";

const struct entry socket_entries[] = {
    FIXED("dev", devices),
    FIXED("if_inet6", "00000000000000000000000000000001 01 80 10 80       lo\n"),
    FIXED("route", "Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT\n"),
    GENERATED("tcp", generate_tcp),
    GENERATED("tcp6", generate_tcp6),
    GENERATED("udp", generate_udp),
    GENERATED("udp6", generate_udp6),
    GENERATED("unix", generate_unix),
    END_OF_TABLE,
};
