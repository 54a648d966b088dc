#include "tests/unit/support/broker.h"

#include "base/channel.h"

#include <check.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum { SETTLING_ROUNDS = 8 };

static void make_pair(int ends[2])
{
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
}

void fake_broker_open(struct fake_broker *broker)
{
    network_open(&broker->network);
    make_pair(broker->requests);
    make_pair(broker->arrivals);
    net_join_broker(broker->network.net, broker->requests[1], broker->arrivals[1]);
}

void fake_broker_close(struct fake_broker *broker)
{
    network_close(&broker->network);
    ck_assert_uint_eq(broker->network.loop.watch_count, 0);
    for (size_t i = 0; i < 2; i++) {
        close(broker->requests[i]);
        close(broker->arrivals[i]);
    }
}

static void send_with_link(int channel, const void *message, size_t size, int link)
{
    struct channel_fds fds = {{link}, link >= 0};
    ck_assert_int_eq(channel_send(channel, message, size, &fds, MSG_DONTWAIT), 0);
    channel_close_fds(&fds);
}

void fake_broker_answer(struct fake_broker *broker, int error, int link)
{
    struct egress_answer answer = {.error = error};
    send_with_link(broker->requests[0], &answer, offsetof(struct egress_answer, text), link);
}

const char *fake_broker_question(struct fake_broker *broker)
{
    static char text[2 * EGRESS_NAME_BYTES];
    struct egress_request request;
    if (channel_receive(broker->requests[0], &request, sizeof request, NULL, MSG_DONTWAIT) < 0)
        return "";
    ck_assert_uint_eq(request.operation, request.port ? EGRESS_CONNECT : EGRESS_LOOKUP);
    (void)snprintf(text, sizeof text, "%s:%u", request.name, request.port);
    return text;
}

int fake_broker_grant(struct fake_broker *broker)
{
    int ends[2];
    make_pair(ends);
    fake_broker_answer(broker, 0, ends[1]);
    return ends[0];
}

int fake_broker_arrive(struct fake_broker *broker, uint16_t port)
{
    int ends[2];
    make_pair(ends);
    send_with_link(broker->arrivals[0], &(struct egress_arrival){port}, sizeof(struct egress_arrival),
                   ends[1]);
    fake_broker_settle(broker);
    return ends[0];
}

void fake_broker_settle(struct fake_broker *broker)
{
    for (int round = 0; round < SETTLING_ROUNDS; round++)
        loop_wait(&broker->network.loop, 0);
}

struct socket *guest_socket(struct network *network, int family, int type)
{
    struct socket *socket = NULL;
    ck_assert_int_eq(socket_create(network->net, &network->fake.caller, family, type, 0, &socket), 0);
    socket->file.flags |= O_NONBLOCK;
    return network_socket(network, network_install(network, socket));
}

int guest_connect(struct network *network, struct socket *socket, in_addr_t address, uint16_t port)
{
    struct address_request request = {.caller = &network->fake.caller};
    endpoint_write(socket->family, &(struct endpoint){address_from_ipv4(address), port}, &request.address);
    return socket->ops->connect(socket, &request);
}

long guest_send(struct network *network, struct socket *socket, const void *data, size_t size)
{
    struct message message = network_message(network, (void *)data, size);
    return socket_send(socket, &message);
}

long guest_receive(struct network *network, struct socket *socket, void *data, size_t size)
{
    struct message message = network_message(network, data, size);
    return socket_receive(socket, &message);
}

void guest_close_all(struct network *network)
{
    fdtable_put(network->files);
    network->files = fdtable_create(&network->ledger);
}
