/* What a test cannot ask of Linux: wildcard addresses, the passing of time, the ledger and long chains. */
#include "tests/support/test.h"
#include "tests/unit/support/network.h"

enum { PORT = 8000 };

static struct network network;

static struct socket *make(int family, int type)
{
    struct socket *socket = NULL;
    ck_assert_int_eq(socket_create(network.net, &network.fake.caller, family, type, 0, &socket), 0);
    return network_socket(&network, network_install(&network, socket));
}

static struct address_request request_for(const struct socket *socket, struct in6_addr address, uint16_t port)
{
    struct address_request request = {.caller = &network.fake.caller};
    endpoint_write(socket->family, &(struct endpoint){address, port}, &request.address);
    return request;
}

static int bind_any(struct socket *socket, uint16_t port)
{
    struct address_request request = request_for(socket, address_any(socket->family == AF_INET), port);
    return socket->ops->bind(socket, &request);
}

static int dial(struct socket *socket)
{
    struct address_request request = request_for(socket, address_loopback(socket->family == AF_INET), PORT);
    return socket->ops->connect(socket, &request);
}

static struct socket *serve(struct socket *socket)
{
    ck_assert_int_eq(bind_any(socket, PORT), 0);
    ck_assert_int_eq(socket_listen(socket, &network.fake.caller, 0), 0);
    return socket;
}

static void make_pair(int fds[2])
{
    struct socket *pair[2];
    if (socket_create_pair(network.net, &network.fake.caller, AF_UNIX, SOCK_STREAM, 0, pair) < 0)
        ck_abort();
    fds[0] = network_install(&network, pair[0]);
    fds[1] = network_install(&network, pair[1]);
}

static void pass_time(nanoseconds time)
{
    loop_run_timers(&network.loop, deadline_after(time));
}

TEST(an_ipv6_wildcard_covers_ipv4_unless_told_not_to)
{
    for (int strict = 0; strict <= 1; strict++) {
        network_open(&network);
        struct socket *listener = make(AF_INET6, SOCK_STREAM);
        socket_set_option(listener, &(struct option){SOL_IPV6, IPV6_V6ONLY, sizeof strict, .number = strict});
        serve(listener);
        ck_assert_int_eq(dial(make(AF_INET, SOCK_STREAM)), strict ? -ECONNREFUSED : 0);
        ck_assert_int_eq(bind_any(make(AF_INET, SOCK_STREAM), PORT), strict ? 0 : -EADDRINUSE);
        ck_assert_int_eq(bind_any(make(AF_INET, SOCK_DGRAM), PORT), 0);
        ck_assert_int_eq(bind_any(make(AF_INET, SOCK_DGRAM), 1023), -EACCES);
        ck_assert_uint_eq(network.denials, 0);
        network_close(&network);
    }
}
END_TEST

TEST(a_caller_that_is_never_admitted_times_out)
{
    network_open(&network);
    serve(make(AF_INET, SOCK_STREAM));
    ck_assert_int_eq(dial(make(AF_INET, SOCK_STREAM)), 0);
    struct socket *late = make(AF_INET, SOCK_STREAM);
    ck_assert_int_eq(dial(late), -ERESTARTSYS);
    pass_time(128 * SECOND);
    ck_assert_int_eq(dial(late), -ETIMEDOUT);
    network_close(&network);
}
END_TEST

TEST(an_orphan_gives_up_its_port_after_a_minute)
{
    network_open(&network);
    serve(make(AF_INET, SOCK_STREAM));
    struct socket *client = make(AF_INET, SOCK_STREAM);
    ck_assert_int_eq(bind_any(client, PORT + 1), 0);
    ck_assert_int_eq(dial(client), 0);
    fd_close(network.files, 1);
    ck_assert_int_eq(bind_any(make(AF_INET, SOCK_STREAM), PORT + 1), -EADDRINUSE);
    pass_time(61 * SECOND);
    ck_assert_int_eq(bind_any(make(AF_INET, SOCK_STREAM), PORT + 1), 0);
    network_close(&network);
}
END_TEST

static void count_state(void *state, const struct socket_summary *socket)
{
    unsigned *counts = state;
    counts[socket->state]++;
    ck_assert(socket->local_port == PORT || socket->remote_port == PORT);
}

TEST(the_walk_shows_listeners_and_connections)
{
    network_open(&network);
    serve(make(AF_INET, SOCK_STREAM));
    ck_assert_int_eq(dial(make(AF_INET, SOCK_STREAM)), 0);
    make(AF_INET, SOCK_DGRAM);
    unsigned counts[TCP_CLOSING + 1] = {0};
    net_walk(network.net, count_state, counts);
    ck_assert_uint_eq(counts[TCP_LISTEN], 1);
    ck_assert_uint_eq(counts[TCP_ESTABLISHED], 2);
    ck_assert_uint_eq(counts[TCP_CLOSE], 0);
    network_close(&network);
}
END_TEST

TEST(queued_bytes_stop_at_the_memory_limit)
{
    network_open(&network);
    serve(make(AF_INET, SOCK_STREAM));
    struct socket *client = make(AF_INET, SOCK_STREAM);
    ck_assert_int_eq(dial(client), 0);
    network.ledger.limit = network.ledger.charged + 200 * KIB;
    static char block[MIB];
    struct message message = network_message(&network, block, sizeof block);
    ck_assert_int_eq(socket_send(client, &message), 192 * KIB);
    ck_assert_int_eq(socket_send(client, &message), -ENOBUFS);
    network_close(&network);
}
END_TEST

TEST(a_long_chain_of_sockets_in_flight_needs_no_deep_stack)
{
    network_open(&network);
    int held[2];
    make_pair(held);
    for (int i = 0; i < 100000; i++) {
        int holder[2];
        make_pair(holder);
        if (network_pass(&network, network_socket(&network, holder[0]), held[1]) != 1)
            ck_abort();
        fd_close(network.files, held[0]);
        fd_close(network.files, held[1]);
        memcpy(held, holder, sizeof held);
    }
    pass_time(10 * SECOND);
    ck_assert_uint_eq(network.net->files_in_flight, 100000);
    fd_close(network.files, held[1]);
    ck_assert_uint_eq(network.net->files_in_flight, 0);
    network_close(&network);
}
END_TEST

TEST(a_cycle_is_kept_while_anyone_can_reach_it)
{
    network_open(&network);
    int cycle[2];
    int keeper[2];
    make_pair(cycle);
    make_pair(keeper);
    ck_assert_int_eq(network_pass(&network, network_socket(&network, cycle[0]), cycle[1]), 1);
    ck_assert_int_eq(network_pass(&network, network_socket(&network, keeper[0]), cycle[1]), 1);
    fd_close(network.files, cycle[1]);
    pass_time(SECOND);
    ck_assert_uint_eq(network.net->files_in_flight, 2);
    fd_close(network.files, keeper[1]);
    pass_time(SECOND);
    ck_assert_uint_eq(network.net->files_in_flight, 0);
    network_close(&network);
}
END_TEST
