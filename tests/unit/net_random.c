/* Seeded random calls on a few local sockets, with memory often short. Nothing may crash or be left over. */
#include "tests/support/test.h"
#include "tests/unit/support/network.h"

#include <stdlib.h>

enum { ROUNDS = 600, STEPS = 1500, SOCKETS = 8 };

static struct network network;
static unsigned seed;
static int family, type;
static char buffer[70000];
static unsigned long received;

static int pick(int count)
{
    return rand_r(&seed) % count;
}

#define ONE_OF(...) ((int[]){__VA_ARGS__}[pick(COUNT_OF(((int[]){__VA_ARGS__})))])

static struct address_request some_address(void)
{
    struct address_request request = {.caller = &network.fake.caller};
    if (!pick(12)) {
        request.address.size = sizeof(sa_family_t);
    } else if (family == AF_UNIX) {
        request.address = (struct socket_address){4, .local = {AF_UNIX, {0, (char)pick(2)}}};
    } else {
        bool ipv4 = family == AF_INET || pick(2);
        struct endpoint endpoint = {pick(2) ? address_any(ipv4) : address_loopback(ipv4),
                                    ONE_OF(0, 2000, 2001)};
        endpoint_write(family, &endpoint, &request.address);
    }
    return request;
}

static void transfer(struct socket *socket)
{
    struct message message =
        network_message(&network, pick(20) ? buffer : NULL, ONE_OF(0, 1, 2, 3000, 70000));
    message.flags =
        ONE_OF(0, 0, 0, MSG_OOB, MSG_PEEK, MSG_MORE, MSG_WAITALL, MSG_ERRQUEUE) | ONE_OF(0, MSG_DONTWAIT);
    if (pick(2)) {
        if (!pick(3))
            message.address = some_address().address;
        socket_send(socket, &message);
        return;
    }
    char control[64];
    message.control_out = ADDRESS_OF(control);
    message.control_size = (size_t)pick(sizeof control);
    received += socket_receive(socket, &message) > 0;
}

static void configure(struct socket *socket)
{
    struct option option = {.level = SOL_SOCKET, .size = sizeof(struct linger), .number = pick(2)};
    option.name =
        ONE_OF(SO_REUSEADDR, SO_REUSEPORT, SO_LINGER, SO_OOBINLINE, SO_PASSCRED, SO_SNDBUF, SO_RCVBUF);
    if (!pick(8))
        option = (struct option){SOL_IP, IP_RECVERR, sizeof(int), .number = 1};
    socket_set_option(socket, &option);
}

static void accept_one(struct socket *listener)
{
    struct socket *connection = NULL;
    if (socket_await_connection(listener, &network.fake.caller, &connection) < 0)
        return;
    if (fd_install(network.files, &connection->file, false, 0, SOCKETS) < 0)
        fd_replace(network.files, pick(SOCKETS), &connection->file, false);
    socket_accept(listener, connection);
}

static void act(struct socket *socket, int fd)
{
    struct address_request request = some_address();
    int action = pick(24);
    if (action < 2)
        socket->ops->bind(socket, &request);
    else if (action < 4)
        socket_listen(socket, &network.fake.caller, pick(2));
    else if (action < 7)
        socket->ops->connect(socket, &request);
    else if (action < 9)
        accept_one(socket);
    else if (action < 11)
        configure(socket);
    else if (action < 13)
        network_pass(&network, socket, pick(SOCKETS));
    else if (action == 13)
        fd_close(network.files, fd);
    else if (action == 14 && socket->ops->shutdown)
        socket->ops->shutdown(socket, pick(3));
    else
        transfer(socket);
    socket->ops->poll(socket);
}

static void step(void)
{
    network.ledger.limit = pick(20) ? GIB : network.ledger.charged;
    if (!pick(100))
        loop_run_timers(&network.loop, deadline_after(pick(200) * SECOND));
    int fd = pick(SOCKETS);
    AUTO_FILE file = fd_get(network.files, fd);
    struct socket *fresh = NULL;
    if (file)
        act(socket_of(file), fd);
    else if (!socket_create(network.net, &network.fake.caller, family, type, 0, &fresh))
        network_install(&network, fresh);
}

TEST(random_calls_leave_nothing_behind)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        seed = round;
        family = ONE_OF(AF_UNIX, AF_INET, AF_INET6);
        type = ONE_OF(SOCK_STREAM, SOCK_DGRAM, family == AF_UNIX ? SOCK_SEQPACKET : SOCK_STREAM);
        network_open(&network);
        for (int i = 0; i < STEPS; i++)
            step();
        ck_assert_uint_eq(network.denials, 0);
        network_close(&network);
    }
    ck_assert_uint_gt(received, ROUNDS);
}
END_TEST

TEST(netlink_survives_random_requests)
{
    network_open(&network);
    struct socket *socket = NULL;
    ck_assert_int_eq(socket_create(network.net, &network.fake.caller, AF_NETLINK, SOCK_RAW, 0, &socket), 0);
    for (int i = 0; i < 20000; i++) {
        uint16_t words[40];
        for (size_t word = 0; word < COUNT_OF(words); word++)
            words[word] = (uint16_t)ONE_OF(0, 0, 0, 0, 1, 3, 5, 18, 22, 48, 0x301, 0xffff);
        struct message message = network_message(&network, words, (size_t)pick(sizeof words));
        socket_send(socket, &message);
        message = network_message(&network, buffer, sizeof buffer);
        received += socket_receive(socket, &message) > 0;
    }
    ck_assert_uint_gt(received, 0);
    file_put(&socket->file);
    network_close(&network);
}
END_TEST
