/* The sentry's resolver, over UDP and TCP. An input is the size of a TCP piece and the memory left, then
 * queries with "~~" between them. The broker is a mock, and allows the names that do not start with x. */
#include "base/scope.h"
#include "fs/fs.h"
#include "net/egress/broker.h"
#include "net/egress/resolver.h"
#include "net/inet/address.h"
#include "net/net.h"
#include "net/socket.h"
#include "tests/fuzz/support/fuzz.h"

#include <arpa/nameser.h>
#include <fcntl.h>
#include <resolv.h>
#include <string.h>
#include <sys/random.h>

enum { SETTLING_ROUNDS = 4 };

static struct {
    struct ledger ledger;
    struct loop loop;
    struct net *net;
} run;

/* A finding must replay, so hash seeds and ports are the same each time. */
ssize_t getrandom(void *buffer, size_t length, unsigned flags)
{
    memset(buffer, 0, length);
    return (ssize_t)length;
}

static bool is_printable(const char *text)
{
    while (*text > ' ' && *text <= '~')
        text++;
    return !*text;
}

int broker_allows(struct net *net, const char *name)
{
    MUST(name[0] && strlen(name) < EGRESS_NAME_BYTES && is_printable(name));
    return name[0] != 'x';
}

int broker_dial(struct net *net, const char *name, uint16_t port)
{
    oracle_failed(__FILE__, __LINE__, "a lookup dials nothing");
}

long net_read_policy(struct net *net, uint64_t offset, struct egress_answer *answer)
{
    oracle_failed(__FILE__, __LINE__, "a lookup reads no policy");
}

static void denied(void *state, const char *kind, const char *target)
{
    MUST(!strcmp(kind, "dns") && is_printable(target));
}

static int yield(struct caller *caller)
{
    return 0;
}

static void ignore_signal(struct caller *caller, int number)
{
}

static struct caller caller = {.ops = &(struct caller_ops){.yield = yield, .signal = ignore_signal}};

static void settle(void)
{
    for (int round = 0; round < SETTLING_ROUNDS; round++)
        loop_run_timers(&run.loop, monotonic_now());
}

static long transfer(long (*move)(struct socket *, struct message *), struct socket *socket,
                     const void *bytes, size_t size)
{
    struct message message = {.io = io_local(&caller, (void *)bytes, size), .flags = MSG_DONTWAIT};
    long result = move(socket, &message);
    settle();
    return result;
}

static struct socket *connect_to_resolver(int type)
{
    struct socket *socket = NULL;
    MUST(!socket_create(run.net, &caller, AF_INET, type, 0, &socket));
    socket->file.flags |= O_NONBLOCK;
    struct address_request request = {.caller = &caller};
    endpoint_write(AF_INET, &(struct endpoint){address_from_ipv4(htonl(0x7f000035)), NS_DEFAULTPORT},
                   &request.address);
    int result = socket->ops->connect(socket, &request);
    MUST(!result || result == -EINPROGRESS);
    settle();
    return socket;
}

/* glibc can read it, it answers this query, and its only address is a stand-in for an allowed name. */
static void check_answer(struct input query, const unsigned char *answer, long size)
{
    ns_msg message;
    ns_rr record;
    MUST(size <= DNS_ANSWER_BYTES && !ns_initparse(answer, (int)size, &message));
    MUST(!memcmp(answer, query.data, NS_INT16SZ) && ns_msg_getflag(message, ns_f_qr));
    if (!ns_msg_count(message, ns_s_an))
        return;
    MUST(!ns_parserr(&message, ns_s_an, 0, &record) && !ns_rr_ttl(record));
    MUST(ns_rr_name(record)[0] != 'x' && ns_rr_name(record)[0] != 'X');
    char name[NS_MAXDNAME];
    if (ns_rr_type(record) == ns_t_a)
        MUST(ns_rr_rdlen(record) == NS_INADDRSZ && ns_get16(ns_rr_rdata(record)) >> 1 == 0xc612 >> 1);
    else
        MUST(dn_expand(answer, answer + size, ns_rr_rdata(record), name, sizeof name) == ns_rr_rdlen(record));
}

/* Gives the answer's size after its length, or less than 1 if none came. */
static long ask_over_tcp(struct socket *socket, struct input query, size_t piece_size, unsigned char *answer)
{
    AUTO_FREE uint8_t *frame = malloc(NS_INT16SZ + query.size);
    ns_put16(query.size, frame);
    memcpy(frame + NS_INT16SZ, query.data, query.size);
    for (struct input rest = {frame, NS_INT16SZ + query.size}; rest.size;) {
        struct input piece = input_take(&rest, piece_size);
        TRY(transfer(socket_send, socket, piece.data, piece.size));
    }
    uint16_t length = 0;
    TRY(transfer(socket_receive, socket, &length, sizeof length));
    long size = transfer(socket_receive, socket, answer, DNS_ANSWER_BYTES);
    MUST(size == ntohs(length) || !length);
    return size;
}

static void ask_both_ways(struct input queries, size_t piece_size, uint64_t room)
{
    struct socket *udp = connect_to_resolver(SOCK_DGRAM), *tcp = connect_to_resolver(SOCK_STREAM);
    struct socket *unframed = connect_to_resolver(SOCK_STREAM);
    run.ledger.limit = room ? run.ledger.charged + room : GIB;
    bool connected = true;
    for (struct input rest = queries; rest.size;) {
        struct input query = input_until(&rest, "~~");
        unsigned char by_udp[DNS_ANSWER_BYTES + 1], by_tcp[DNS_ANSWER_BYTES];
        transfer(socket_send, udp, query.data, query.size);
        long size = transfer(socket_receive, udp, by_udp, sizeof by_udp);
        long tcp_size = ask_over_tcp(tcp, query, piece_size, by_tcp);
        if (size >= 0)
            check_answer(query, by_udp, size);
        if (room)
            continue;
        MUST((size > 0) == (query.size >= NS_HFIXEDSZ && !(query.data[2] & 0x80)));
        connected &= size > 0;
        MUST(connected ? tcp_size == size && !memcmp(by_udp, by_tcp, (size_t)size) : tcp_size <= 0);
    }
    transfer(socket_send, unframed, queries.data, queries.size);
    file_put(&udp->file);
    file_put(&tcp->file);
    file_put(&unframed->file);
    settle();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    size_t piece_size = input_number(&input, 1) + 1;
    uint64_t room = input_number(&input, 1) * 32;
    memset(&run, 0, sizeof run);
    run.ledger.limit = GIB;
    struct fs *fs = NULL;
    MUST(!fs_create(&run.ledger, &run.loop, -1, &fs));
    MUST(!net_create(&run.ledger, &run.loop, fs, denied, NULL, &run.net));
    ask_both_ways(input, piece_size, room);
    net_destroy(run.net);
    fs_destroy(fs);
    MUST(!run.ledger.charged && loop_next_deadline(&run.loop) == NEVER);
    return 0;
}
