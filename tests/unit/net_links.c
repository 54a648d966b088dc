/* Guest sockets joined to links, with the test at the broker's end. No address here exists on any wire. */
#include "base/channel.h"
#include "net/egress/stand_ins.h"
#include "tests/support/test.h"
#include "tests/unit/support/broker.h"

#include <fcntl.h>
#include <unistd.h>

enum { PORT = 8443, PERIOD = 251 };

static struct fake_broker broker;
static struct network *const network = &broker.network;
static in_addr_t stand_in;
static struct socket *guest;
static int far; /* the broker's end of the link */
static unsigned char buffer[1 + EGRESS_DATA_MAX];

#define TELL(...) tell((unsigned char[]){__VA_ARGS__}, sizeof((unsigned char[]){__VA_ARGS__}))

static void tell(const unsigned char *message, size_t size)
{
    ck_assert_int_eq(channel_send(far, message, size, NULL, MSG_DONTWAIT), 0);
    fake_broker_settle(&broker);
}

static long hear(void)
{
    fake_broker_settle(&broker);
    return channel_receive(far, buffer, sizeof buffer, NULL, MSG_DONTWAIT);
}

static void hear_data(const char *text)
{
    ck_assert_int_eq(hear(), 1 + (long)strlen(text));
    ck_assert_int_eq(buffer[0], LINK_DATA);
    ck_assert_mem_eq(buffer + 1, text, strlen(text));
}

static void hear_end(void)
{
    ck_assert_int_eq(hear(), 1);
    ck_assert_int_eq(buffer[0], LINK_END);
}

static void hang_up(void)
{
    close(far);
    fake_broker_settle(&broker);
}

static long receive(void)
{
    return guest_receive(network, guest, buffer, sizeof buffer);
}

static int call(void)
{
    return guest_connect(network, guest, stand_in, PORT);
}

static void start(int family)
{
    fake_broker_open(&broker);
    ck_assert_int_eq(stand_in_assign(network->net, "site.test", &stand_in), 0);
    guest = guest_socket(network, family, SOCK_STREAM);
}

static void dial(int family)
{
    start(family);
    far = fake_broker_grant(&broker);
    ck_assert_int_eq(call(), -EINPROGRESS);
    ck_assert_str_eq(fake_broker_question(&broker), "site.test:8443");
}

static void establish(void)
{
    dial(AF_INET);
    TELL(LINK_CONNECTED);
    ck_assert_int_eq(call(), 0);
}

static void finish(void)
{
    ck_assert_uint_eq(network->net->link_count, 0);
    fake_broker_close(&broker);
}

TEST(a_connection_is_pending_until_the_broker_has_dialled)
{
    dial(AF_INET6);
    struct socket_address name;
    ck_assert_uint_eq(guest->ops->poll(guest), 0);
    ck_assert_int_eq(call(), -EALREADY);
    ck_assert_int_eq(guest_send(network, guest, "x", 1), -EAGAIN);
    ck_assert_int_eq(guest->ops->name(guest, true, &name), -ENOTCONN);
    TELL(LINK_CONNECTED);
    ck_assert_uint_eq(guest->ops->poll(guest), WRITABLE);
    ck_assert_int_eq(guest->ops->name(guest, true, &name), 0);
    ck_assert_uint_eq(address_to_ipv4(&name.ipv6.sin6_addr), stand_in);
    ck_assert_uint_eq(ntohs(name.ipv6.sin6_port), PORT);
    ck_assert_uint_eq(network->denials, 0);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_failed_dial_gives_its_own_error)
{
    const int errors[] = {ECONNREFUSED, EHOSTUNREACH, ETIMEDOUT, EAGAIN, ENOMEM};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        dial(AF_INET);
        TELL(LINK_FAILED, (unsigned char)errors[i]);
        ck_assert(guest->ops->poll(guest) & POLLERR);
        ck_assert_int_eq(call(), -errors[i]);
        finish();
    }
}
END_TEST

TEST(a_denial_comes_at_once_and_leaves_the_socket_usable)
{
    start(AF_INET);
    fake_broker_answer(&broker, -EACCES, -1);
    ck_assert_int_eq(call(), -EACCES);
    ck_assert_int_eq(socket_take_error(guest), 0);
    ck_assert_uint_eq(network->denials, 0);
    far = fake_broker_grant(&broker);
    ck_assert_int_eq(call(), -EINPROGRESS);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_dial_that_is_abandoned_or_never_answered_closes_its_link)
{
    dial(AF_INET);
    guest_close_all(network);
    ck_assert_int_eq(hear(), 0);
    finish();

    dial(AF_INET);
    loop_run_timers(&network->loop, deadline_after(1000 * SECOND));
    ck_assert_int_eq(call(), -ETIMEDOUT);
    ck_assert_int_eq(hear(), 0);
    finish();
}
END_TEST

TEST(only_tcp_to_an_assigned_stand_in_reaches_the_broker)
{
    start(AF_INET);
    ck_assert_int_eq(guest_connect(network, guest, htonl(ntohl(stand_in) + 1), PORT), -ENETUNREACH);
    ck_assert_str_eq(network->last_denial, "connect 198.18.0.2:8443");
    guest = guest_socket(network, AF_INET, SOCK_DGRAM);
    ck_assert_int_eq(call(), 0);
    ck_assert_uint_eq(network->denials, 1);
    ck_assert_int_eq(guest_send(network, guest, "x", 1), -ENETUNREACH);
    ck_assert_str_eq(network->last_denial, "send site.test:8443");
    ck_assert_str_eq(fake_broker_question(&broker), "");
    finish();
}
END_TEST

TEST(the_guest_may_end_its_stream_first)
{
    establish();
    guest_send(network, guest, "ask", 3);
    guest->ops->shutdown(guest, SHUT_WR);
    hear_data("ask");
    hear_end();
    TELL(LINK_DATA, 'a');
    TELL(LINK_DATA, 'b');
    TELL(LINK_END);
    ck_assert_int_eq(receive(), 2);
    ck_assert_mem_eq(buffer, "ab", 2);
    ck_assert_int_eq(receive(), 0);
    finish();
}
END_TEST

TEST(the_server_may_end_its_stream_first)
{
    establish();
    TELL(LINK_END);
    ck_assert_uint_eq(guest->ops->poll(guest), READABLE | WRITABLE | POLLRDHUP);
    ck_assert_int_eq(receive(), 0);
    guest_send(network, guest, "late", 4);
    guest_close_all(network);
    hear_data("late");
    hear_end();
    finish();
}
END_TEST

TEST(a_reset_reaches_the_guest_after_the_data_before_it)
{
    establish();
    TELL(LINK_DATA, 'a');
    hang_up();
    ck_assert_int_eq(receive(), 1);
    ck_assert_int_eq(receive(), -ECONNRESET);
    ck_assert_int_eq(guest_send(network, guest, "x", 1), -EPIPE);
    finish();
}
END_TEST

TEST(closing_with_unread_data_is_a_reset_after_what_was_written)
{
    establish();
    TELL(LINK_DATA, 'a');
    guest_send(network, guest, "bye", 3);
    guest_close_all(network);
    hear_data("bye");
    ck_assert_int_eq(hear(), 0);
    finish();
}
END_TEST

TEST(a_message_out_of_turn_is_a_reset)
{
    dial(AF_INET);
    TELL(LINK_DATA, 'a');
    ck_assert_int_eq(call(), -ECONNRESET);
    finish();
}
END_TEST

static void fill_pattern(size_t offset)
{
    buffer[0] = LINK_DATA;
    for (size_t i = 0; i < EGRESS_DATA_MAX; i++)
        buffer[1 + i] = (unsigned char)((offset + i) % PERIOD);
}

static size_t check_pattern(const unsigned char *data, size_t size, size_t offset)
{
    for (size_t i = 0; i < size; i++)
        if (data[i] != (offset + i) % PERIOD)
            ck_abort_msg("byte %zu is wrong", offset + i);
    return size;
}

/* Each returns how much went before the other side pushed back. */

static size_t flood_guest(void)
{
    for (size_t sent = 0;; sent += EGRESS_DATA_MAX) {
        ck_assert_uint_lt(sent, 16 * MIB);
        fill_pattern(sent);
        fake_broker_settle(&broker);
        if (channel_send(far, buffer, sizeof buffer, NULL, MSG_DONTWAIT) == -EAGAIN)
            return sent;
    }
}

static size_t flood_broker(void)
{
    for (size_t sent = 0;;) {
        ck_assert_uint_lt(sent, 16 * MIB);
        fill_pattern(sent);
        fake_broker_settle(&broker);
        long size = guest_send(network, guest, buffer + 1, EGRESS_DATA_MAX - 1);
        if (size == -EAGAIN)
            return sent;
        ck_assert_int_gt(size, 0);
        sent += (size_t)size;
    }
}

TEST(a_slow_guest_holds_the_broker_back_and_loses_nothing)
{
    establish();
    size_t sent = flood_guest();
    ck_assert_uint_lt(network->ledger.charged, 2 * MIB);
    size_t received = 0;
    for (long size; (size = receive()) > 0; fake_broker_settle(&broker))
        received += check_pattern(buffer, (size_t)size, received);
    ck_assert_uint_eq(received, sent);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_slow_broker_holds_the_guest_back_and_gets_it_all_after_close)
{
    establish();
    size_t sent = flood_broker();
    ck_assert(!(guest->ops->poll(guest) & POLLOUT));
    guest_close_all(network);
    size_t received = 0;
    for (long size; (size = hear()) > 1;)
        received += check_pattern(buffer + 1, (size_t)size - 1, received);
    ck_assert_int_eq(buffer[0], LINK_END);
    ck_assert_uint_eq(received, sent);
    finish();
}
END_TEST

TEST(a_guest_that_is_stuck_both_ways_learns_of_a_reset)
{
    establish();
    flood_guest();
    flood_broker();
    hang_up();
    ck_assert_int_eq(guest_send(network, guest, "x", 1), -ECONNRESET);
    finish();
}
END_TEST

TEST(data_waits_while_memory_is_short)
{
    establish();
    network->ledger.limit = network->ledger.charged;
    TELL(LINK_DATA, 'a');
    ck_assert_int_eq(receive(), -EAGAIN);
    network->ledger.limit = GIB;
    loop_run_timers(&network->loop, deadline_after(SECOND));
    fake_broker_settle(&broker);
    ck_assert_int_eq(receive(), 1);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_dial_survives_each_failed_allocation)
{
    for (uint64_t room = 255 * KIB;; room += 128) {
        start(AF_INET);
        far = fake_broker_grant(&broker);
        network->ledger.limit = network->ledger.charged + room;
        int result = call();
        fake_broker_close(&broker);
        close(far);
        if (result == -EINPROGRESS)
            break;
        ck_assert_int_eq(result, -ENOBUFS);
    }
}
END_TEST

TEST(what_was_written_is_sent_when_the_sandbox_ends)
{
    establish();
    guest_send(network, guest, "last", 4);
    net_hang_up(network->net, 0);
    hear_data("last");
    hear_end();
    finish();
}
END_TEST

static struct socket *serve(int family)
{
    struct socket *listener = guest_socket(network, family, SOCK_STREAM);
    struct address_request request = {.caller = &network->fake.caller};
    endpoint_write(family, &(struct endpoint){address_loopback(family == AF_INET), PORT}, &request.address);
    ck_assert_int_eq(listener->ops->bind(listener, &request), 0);
    ck_assert_int_eq(socket_listen(listener, request.caller, 0), 0);
    return listener;
}

static void accept_from(struct socket *listener)
{
    ck_assert_int_eq(socket_await_connection(listener, &network->fake.caller, &guest), 0);
    file_get(&guest->file);
    socket_accept(listener, guest);
    network_install(network, guest);
    fake_broker_settle(&broker);
}

TEST(arrivals_reach_a_listener_of_either_family_and_wait_for_its_backlog)
{
    for (int ipv4 = 0; ipv4 <= 1; ipv4++) {
        fake_broker_open(&broker);
        struct socket *listener = serve(ipv4 ? AF_INET : AF_INET6);
        fake_broker_arrive(&broker, PORT);
        far = fake_broker_arrive(&broker, PORT);
        TELL(LINK_DATA, 'a');
        accept_from(listener);
        accept_from(listener);
        ck_assert_int_eq(receive(), 1);
        guest_send(network, guest, "b", 1);
        guest_close_all(network);
        hear_data("b");
        hear_end();
        finish();
    }
}
END_TEST

TEST(an_arrival_with_no_listener_is_reset)
{
    fake_broker_open(&broker);
    far = fake_broker_arrive(&broker, PORT);
    ck_assert_int_eq(hear(), 0);
    ck_assert_uint_eq(network->denials, 0);
    finish();
}
END_TEST

enum { SPLICE = 300000 };

static int pipes[LINK_PIPE_COUNT][2];
static unsigned char large[2 * SPLICE];

/* Announces two splices of the pattern, of which only `size` bytes are really there. */
static void splice_twice(size_t size)
{
    establish();
    struct channel_fds fds = {.count = LINK_PIPE_COUNT};
    for (size_t i = 0; i < sizeof large; i++)
        large[i] = (unsigned char)(i % PERIOD);
    for (size_t i = 0; i < LINK_PIPE_COUNT; i++) {
        OK(pipe2(pipes[i], O_NONBLOCK));
        OK(fcntl(pipes[i][1], F_SETPIPE_SZ, SPLICE));
        OK(write(pipes[i][1], large + i * SPLICE, MIN(size - i * SPLICE, SPLICE)));
        fds.fds[i] = pipes[i][0];
    }
    ck_assert_int_eq(channel_send(far, (unsigned char[]){LINK_PIPES}, 1, &fds, 0), 0);
    for (size_t i = 0; i < LINK_PIPE_COUNT; i++)
        TELL(LINK_SPLICED, SPLICE & 0xff, SPLICE >> 8 & 0xff, SPLICE >> 16, 0);
    memset(large, 0, sizeof large);
}

static long receive_large(size_t size, int flags)
{
    struct message message = network_message(network, large, size);
    message.io = io_guest(message.io.caller, (guest_addr)large, size);
    message.flags |= flags;
    return socket_receive(guest, &message);
}

TEST(spliced_bytes_keep_their_order_however_they_are_read)
{
    splice_twice(sizeof large);
    TELL(LINK_DATA, sizeof large % PERIOD);
    static const struct {
        long size;
        int flags;
    } steps[] = {{5, 0}, {10, MSG_PEEK}, {290000, 0}, {20000, MSG_TRUNC}, {150000, MSG_PEEK}, {289996, 0}};
    size_t offset = 0;
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        fake_broker_settle(&broker);
        ck_assert_int_eq(receive_large((size_t)steps[i].size, steps[i].flags), steps[i].size);
        if (steps[i].flags != MSG_TRUNC)
            check_pattern(large, (size_t)steps[i].size, offset);
        offset += steps[i].flags == MSG_PEEK ? 0 : (size_t)steps[i].size;
    }
    ck_assert_int_eq(receive(), -EAGAIN);
    fake_broker_close(&broker);
}
END_TEST

TEST(spliced_bytes_outlast_their_link)
{
    splice_twice(sizeof large);
    TELL(LINK_END);
    hang_up();
    ck_assert_int_eq(receive_large(sizeof large, 0), sizeof large);
    check_pattern(large, sizeof large, 0);
    ck_assert_int_eq(receive(), 0);
    finish();
}
END_TEST

TEST(a_splice_that_falls_short_is_a_reset)
{
    splice_twice(sizeof large - 1);
    hang_up();
    ck_assert_int_eq(receive_large(sizeof large, 0), SPLICE);
    ck_assert_int_eq(receive(), -ECONNRESET);
    finish();
}
END_TEST

/* The guest's socket as a restore brings it back, in a network that has no broker. */
static struct socket *restore_guest(struct network *copy, int fd)
{
    network_open(copy);
    network_restore(copy, network_save(network));
    loop_run_timers(&copy->loop, monotonic_now());
    return network_socket(copy, fd);
}

TEST(a_restored_link_is_reset_after_what_had_come_and_the_original_goes_on)
{
    splice_twice(sizeof large);
    static struct network copy;
    struct socket *restored = restore_guest(&copy, 0);
    ck_assert_int_eq(guest_receive(&copy, restored, large, sizeof large), sizeof large);
    check_pattern(large, sizeof large, 0);
    ck_assert_int_eq(guest_receive(&copy, restored, large, 1), -ECONNRESET);
    struct in6_addr address = address_from_ipv4(stand_in);
    ck_assert_str_eq(stand_in_name(copy.net, &address), "site.test");
    ck_assert(list_empty(&copy.net->far_ends));
    network_close(&copy);

    ck_assert_int_eq(receive_large(sizeof large, 0), sizeof large);
    check_pattern(large, sizeof large, 0);
    guest_send(network, guest, "on", 2);
    hear_data("on");
    fake_broker_close(&broker);
}
END_TEST

TEST(a_restored_dial_is_reset)
{
    dial(AF_INET);
    static struct network copy;
    ck_assert_int_eq(guest_connect(&copy, restore_guest(&copy, 0), stand_in, PORT), -ECONNRESET);
    network_close(&copy);
    fake_broker_close(&broker);
}
END_TEST

TEST(restored_arrivals_are_reset_or_give_up_waiting)
{
    fake_broker_open(&broker);
    serve(AF_INET);
    fake_broker_arrive(&broker, PORT);
    fake_broker_arrive(&broker, PORT);
    fake_broker_settle(&broker);
    static struct network copy;
    struct socket *listener = restore_guest(&copy, 0), *connection = NULL;
    ck_assert_int_eq(socket_await_connection(listener, &copy.fake.caller, &connection), 0);
    ck_assert_int_eq(guest_receive(&copy, connection, buffer, 1), -ECONNRESET);
    socket_accept(listener, connection);
    ck_assert_uint_eq(listener->backlog_count, 0);
    network_close(&copy);
    fake_broker_close(&broker);
}
END_TEST
