/* Seeded random calls on a few local sockets, with memory often short. Nothing may crash or be left over, and
 * a trip through a snapshot may change no result. */
#include "net/unix/rights.h"
#include "tests/support/test.h"
#include "tests/unit/support/network.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { ROUNDS = 600, STEPS = 1500, SOCKETS = 8 };

static struct network network;
static unsigned seed;
static int family, type;
static char buffer[70000];
static unsigned long received;

static uint64_t history; /* a hash of every result so far */

static void note_bytes(const void *bytes, size_t size)
{
    history = XXH64(bytes, size, history);
}

static long note(long result)
{
    note_bytes(&result, sizeof result);
    return result;
}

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
        memset(buffer, pick(256), 3000);
        note(socket_send(socket, &message));
        return;
    }
    char control[64] = {0};
    message.control_out = ADDRESS_OF(control);
    message.control_size = (size_t)pick(sizeof control);
    long size = note(socket_receive(socket, &message));
    received += size > 0;
    note_bytes(buffer, (size_t)MAX(size, 0));
    note_bytes(control, sizeof control);
    note_bytes(&message.address.storage, message.address.size);
    note(message.result_flags);
}

static void configure(struct socket *socket)
{
    struct option option = {.level = SOL_SOCKET, .size = sizeof(struct linger), .number = pick(2)};
    option.name =
        ONE_OF(SO_REUSEADDR, SO_REUSEPORT, SO_LINGER, SO_OOBINLINE, SO_PASSCRED, SO_SNDBUF, SO_RCVBUF);
    if (!pick(8))
        option = (struct option){SOL_IP, IP_RECVERR, sizeof(int), .number = 1};
    note(socket_set_option(socket, &option));
}

static void accept_one(struct socket *listener)
{
    struct socket *connection = NULL;
    if (note(socket_await_connection(listener, &network.fake.caller, &connection)) < 0)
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
        note(socket->ops->bind(socket, &request));
    else if (action < 4)
        note(socket_listen(socket, &network.fake.caller, pick(2)));
    else if (action < 7)
        note(socket->ops->connect(socket, &request));
    else if (action < 9)
        accept_one(socket);
    else if (action < 11)
        configure(socket);
    else if (action < 13)
        note(network_pass(&network, socket, pick(SOCKETS)));
    else if (action == 13)
        fd_close(network.files, fd);
    else if (action == 14 && socket->ops->shutdown)
        note(socket->ops->shutdown(socket, pick(3)));
    else
        transfer(socket);
    note(socket->ops->poll(socket));
}

static void step(void)
{
    if (!pick(100)) {
        loop_run_timers(&network.loop, deadline_after(ONE_OF(20, 90, 1000) * SECOND));
        rights_collect(network.net);
    }
    int fd = pick(SOCKETS);
    AUTO_FILE file = fd_get(network.files, fd);
    struct socket *fresh = NULL;
    if (file)
        act(socket_of(file), fd);
    else if (!socket_create(network.net, &network.fake.caller, family, type, 0, &fresh))
        network_install(&network, fresh);
}

static void start_round(unsigned round)
{
    seed = round;
    history = 0;
    memset(buffer, 0, sizeof buffer);
    family = ONE_OF(AF_UNIX, AF_INET, AF_INET6);
    type = ONE_OF(SOCK_STREAM, SOCK_DGRAM, family == AF_UNIX ? SOCK_SEQPACKET : SOCK_STREAM);
    network_open(&network);
    network.net->next_port = network.net->next_autobind = round;
}

TEST(random_calls_leave_nothing_behind)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        start_round(round);
        for (int i = 0; i < STEPS; i++) {
            network.ledger.limit = pick(20) ? GIB : network.ledger.charged;
            step();
        }
        ck_assert_uint_eq(network.denials, 0);
        network_close(&network);
    }
    ck_assert_uint_gt(received, ROUNDS);
}
END_TEST

static void note_socket(void *state, const struct socket_summary *socket)
{
    long numbers[] = {socket->state,        (long)socket->inode, (long)socket->unsent,
                      (long)socket->unread, socket->local_port,  socket->remote_port};
    note_bytes(numbers, sizeof numbers);
    if (socket->name)
        note_bytes(socket->name, socket->name_length);
}

static uint64_t observed_step(void)
{
    step();
    net_walk(network.net, note_socket, NULL);
    for (int fd = 0; fd < SOCKETS; fd++) {
        struct socket *socket = network_socket(&network, fd);
        if (socket)
            note(socket->ops->count(socket, SIOCOUTQ));
    }
    return history;
}

TEST(a_trip_through_a_snapshot_changes_no_result)
{
    enum { STEPS_PER_TRIP = 23 };
    static uint64_t expected[STEPS];
    for (unsigned round = 0; round < ROUNDS / 4; round++) {
        start_round(round);
        for (int i = 0; i < STEPS; i++)
            expected[i] = observed_step();
        network_close(&network);

        start_round(round);
        for (int i = 0; i < STEPS; i++) {
            if (i % STEPS_PER_TRIP == 0)
                network_round_trip(&network);
            if (observed_step() != expected[i])
                ck_abort_msg("round %u differs at step %d", round, i);
        }
        network_close(&network);
    }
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
