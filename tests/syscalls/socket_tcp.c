#include "tests/syscalls/support/sockets.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

static int tcp_socket(int flags)
{
    return OK(socket(AF_INET, SOCK_STREAM | flags, 0));
}

static int reusing_socket(int option)
{
    int fd = tcp_socket(0);
    OK(set_number(fd, SOL_SOCKET, option, 1));
    return fd;
}

/* Bound, so that the port stays the test's own, but not listening. */
static struct name deaf_name(void)
{
    return name_of(bound_socket(SOCK_STREAM, loopback_name(AF_INET)));
}

static int state_of(int fd)
{
    struct tcp_info info;
    OK(getsockopt(fd, SOL_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}));
    return info.tcpi_state;
}

TEST(both_ends_agree_on_names_and_carry_bytes)
{
    for (int family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
        struct pair pair = tcp_pair(family);
        assert_same_name(name_of(pair.near), peer_of(pair.far));
        assert_same_name(name_of(pair.far), peer_of(pair.near));
        ck_assert_int_eq(state_of(pair.far), TCP_ESTABLISHED);
        send_text(pair.near, "hello", 0);
        expect_text(pair.far, "hello", MSG_PEEK);
        ck_assert_int_eq(ioctl_number(pair.far, FIONREAD), 5);
        ck_assert_int_eq(recv(pair.far, NULL, 2, MSG_TRUNC), 2);
        struct received received;
        receive_message(pair.far, 0, 0, &received);
        ck_assert_str_eq(received.data, "llo");
        ck_assert_uint_eq(received.name.size, 0);
    }
}
END_TEST

TEST(a_fresh_socket_is_not_connected)
{
    int fd = tcp_socket(0);
    ck_assert_int_eq(socket_events(fd), POLLOUT | POLLHUP);
    FAILS(read(fd, &(char){0}, 1), ENOTCONN);
    FAILS(send(fd, "x", 1, MSG_NOSIGNAL), EPIPE);
    FAILS(accept(fd, NULL, NULL), EINVAL);
    FAILS(shutdown(fd, SHUT_WR), ENOTCONN);
}
END_TEST

TEST(bind_checks_its_address)
{
    int fd = tcp_socket(0);
    struct name name = loopback_name(AF_INET);
    FAILS(bind(fd, &name.any, 8), EINVAL);
    FAILS(bind_to(fd, loopback_name(AF_INET6)), EAFNOSUPPORT);
    FAILS(bind_to(fd, deaf_name()), EADDRINUSE);
    OK(bind_to(fd, name));
    FAILS(bind_to(fd, name), EINVAL);
}
END_TEST

TEST(reuse_address_shares_a_port_until_one_listens)
{
    int first = reusing_socket(SO_REUSEADDR);
    int second = reusing_socket(SO_REUSEADDR);
    OK(bind_to(first, loopback_name(AF_INET)));
    OK(bind_to(second, name_of(first)));
    OK(listen(first, 1));
    FAILS(listen(second, 1), EADDRINUSE);
    FAILS(bind_to(reusing_socket(SO_REUSEADDR), name_of(first)), EADDRINUSE);
}
END_TEST

TEST(reuse_port_spreads_connections_over_listeners)
{
    int first = reusing_socket(SO_REUSEPORT);
    int second = reusing_socket(SO_REUSEPORT);
    OK(bind_to(first, loopback_name(AF_INET)));
    OK(bind_to(second, name_of(first)));
    OK(listen(first, 64));
    OK(listen(second, 64));
    for (int i = 0; i < 64; i++)
        connected_socket(SOCK_STREAM, name_of(first));
    await_event(first, POLLIN);
    await_event(second, POLLIN);
}
END_TEST

TEST(the_end_that_closes_first_holds_its_port)
{
    int listener = reusing_socket(SO_REUSEADDR);
    OK(bind_to(listener, loopback_name(AF_INET)));
    OK(listen(listener, 1));
    struct name name = name_of(listener);
    int client = connected_socket(SOCK_STREAM, name);
    OK(close(OK(accept(listener, NULL, NULL))));
    expect_text(client, "", 0);
    OK(close(client));
    OK(close(listener));
    FAILS(bind_to(tcp_socket(0), name), EADDRINUSE);
    OK(bind_to(reusing_socket(SO_REUSEADDR), name));
}
END_TEST

TEST(an_ipv6_socket_serves_ipv4_under_mapped_names)
{
    struct name mapped = loopback_name(AF_INET6);
    mapped.ipv6.sin6_addr.s6_addr32[2] = htonl(0xffff);
    mapped.ipv6.sin6_addr.s6_addr32[3] = htonl(INADDR_LOOPBACK);
    int listener = listening_socket(SOCK_STREAM, mapped, 1);
    struct name plain = loopback_name(AF_INET);
    plain.ipv4.sin_port = name_of(listener).ipv6.sin6_port;
    FAILS(bind_to(tcp_socket(0), plain), EADDRINUSE);
    mapped.ipv6.sin6_port = name_of(connected_socket(SOCK_STREAM, plain)).ipv4.sin_port;
    assert_same_name(peer_of(OK(accept(listener, NULL, NULL))), mapped);

    int strict = OK(socket(AF_INET6, SOCK_STREAM, 0));
    OK(set_number(strict, SOL_IPV6, IPV6_V6ONLY, 1));
    FAILS(bind_to(strict, mapped), EINVAL);
    FAILS(connect_to(strict, name_of(listener)), ENETUNREACH);
}
END_TEST

TEST(a_refused_socket_can_try_again)
{
    int fd = tcp_socket(0);
    FAILS(connect_to(fd, deaf_name()), ECONNREFUSED);
    struct name name = name_of(listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1));
    OK(connect_to(fd, name));
    FAILS(connect_to(fd, name), EISCONN);
    FAILS(listen(fd, 1), EINVAL);
}
END_TEST

TEST(a_nonblocking_connect_reports_later)
{
    struct name name = name_of(listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1));
    int fd = tcp_socket(SOCK_NONBLOCK);
    FAILS(connect_to(fd, name), EINPROGRESS);
    await_event(fd, POLLOUT);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_ERROR), 0);
    OK(connect_to(fd, name));
    FAILS(connect_to(fd, name), EISCONN);

    fd = tcp_socket(SOCK_NONBLOCK);
    FAILS(connect_to(fd, deaf_name()), EINPROGRESS);
    await_event(fd, POLLOUT);
    ck_assert_int_eq(socket_events(fd), POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_ERROR), ECONNREFUSED);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_ERROR), 0);
}
END_TEST

TEST(a_caller_waits_for_room_in_the_backlog)
{
    int listener = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 0);
    connected_socket(SOCK_STREAM, name_of(listener));
    await_event(listener, POLLIN);
    int late = tcp_socket(SOCK_NONBLOCK);
    FAILS(connect_to(late, name_of(listener)), EINPROGRESS);
    FAILS(connect_to(late, name_of(listener)), EALREADY);
    ck_assert_int_eq(socket_events(late), 0);
    OK(accept(listener, NULL, NULL));
    assert_same_name(peer_of(OK(accept(listener, NULL, NULL))), name_of(late));
}
END_TEST

TEST(an_accepted_socket_inherits_options_and_not_flags)
{
    int listener = listening_socket(SOCK_STREAM | SOCK_NONBLOCK, loopback_name(AF_INET), 1);
    OK(set_number(listener, SOL_TCP, TCP_NODELAY, 1));
    FAILS(accept(listener, NULL, NULL), EAGAIN);
    connected_socket(SOCK_STREAM, name_of(listener));
    await_event(listener, POLLIN);
    int fd = OK(accept(listener, NULL, NULL));
    ck_assert_int_eq(fcntl(fd, F_GETFL), O_RDWR);
    ck_assert_int_eq(get_number(fd, SOL_TCP, TCP_NODELAY), 1);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_ACCEPTCONN), 0);
}
END_TEST

TEST(a_listener_that_stops_resets_its_backlog)
{
    int listener = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1);
    int client = connected_socket(SOCK_STREAM, name_of(listener));
    await_event(listener, POLLIN);
    OK(shutdown(listener, SHUT_RD));
    FAILS(accept(listener, NULL, NULL), EINVAL);
    FAILS(read(client, &(char){0}, 1), ECONNRESET);
}
END_TEST

TEST(half_close_leaves_the_other_direction_open)
{
    struct pair pair = tcp_pair(AF_INET);
    OK(shutdown(pair.near, SHUT_WR));
    expect_text(pair.far, "", 0);
    ck_assert_int_eq(state_of(pair.far), TCP_CLOSE_WAIT);
    ck_assert_int_eq(socket_events(pair.far), POLLIN | POLLOUT | POLLRDHUP);
    FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), EPIPE);
    send_text(pair.far, "back", 0);
    OK(close(pair.far));
    await_event(pair.near, POLLHUP);
    expect_text(pair.near, "back", 0);
    expect_text(pair.near, "", 0);
}
END_TEST

TEST(the_second_write_to_a_closed_peer_fails)
{
    struct pair pair = tcp_pair(AF_INET);
    OK(close(pair.far));
    expect_text(pair.near, "", 0);
    send_text(pair.near, "lost", 0);
    await_event(pair.near, POLLERR);
    expect_text(pair.near, "", 0);
    FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), EPIPE);
}
END_TEST

TEST(closing_with_unread_data_resets_the_peer)
{
    struct pair pair = tcp_pair(AF_INET);
    send_text(pair.near, "unread", 0);
    await_event(pair.far, POLLIN);
    send_text(pair.far, "parting", 0);
    OK(close(pair.far));
    await_event(pair.near, POLLERR);
    expect_text(pair.near, "parting", 0);
    FAILS(read(pair.near, &(char){0}, 1), ECONNRESET);
    expect_text(pair.near, "", 0);
    struct name name = {.size = sizeof name.storage};
    FAILS(getpeername(pair.near, &name.any, &name.size), ENOTCONN);
}
END_TEST

TEST(a_linger_of_zero_resets_the_peer)
{
    struct pair pair = tcp_pair(AF_INET);
    OK(setsockopt(pair.far, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger)));
    OK(close(pair.far));
    await_event(pair.near, POLLERR);
    FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), ECONNRESET);
    FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), EPIPE);
}
END_TEST

TEST(an_urgent_byte_is_read_apart_and_marks_the_stream)
{
    struct pair pair = tcp_pair(AF_INET);
    FAILS(recv(pair.far, &(char){0}, 1, MSG_OOB), EINVAL);
    send_text(pair.near, "ab!", MSG_OOB);
    await_event(pair.far, POLLPRI);
    send_text(pair.near, "cd", 0);
    ck_assert_int_eq(ioctl_number(pair.far, FIONREAD), 2);
    ck_assert_int_eq(sockatmark(pair.far), 0);
    expect_text(pair.far, "ab", 0);
    ck_assert_int_eq(sockatmark(pair.far), 1);
    expect_text(pair.far, "!", MSG_OOB);
    FAILS(recv(pair.far, &(char){0}, 1, MSG_OOB), EINVAL);
    expect_text(pair.far, "cd", 0);
}
END_TEST

TEST(an_inline_urgent_byte_stays_in_the_stream)
{
    struct pair pair = tcp_pair(AF_INET);
    OK(set_number(pair.far, SOL_SOCKET, SO_OOBINLINE, 1));
    send_text(pair.near, "ab!", MSG_OOB);
    expect_text(pair.far, "ab", 0);
    FAILS(recv(pair.far, &(char){0}, 1, MSG_OOB), EINVAL);
    expect_text(pair.far, "!", 0);
}
END_TEST

TEST(the_low_water_mark_delays_readiness)
{
    struct pair pair = tcp_pair(AF_INET);
    OK(set_number(pair.far, SOL_SOCKET, SO_RCVLOWAT, 4));
    send_text(pair.near, "ab", 0);
    ck_assert_int_eq(socket_events(pair.far), POLLOUT);
    send_text(pair.near, "cd", 0);
    expect_text(pair.far, "abcd", 0);
}
END_TEST

TEST(urgent_data_signals_the_sockets_owner)
{
    sigset_t urgent;
    sigemptyset(&urgent);
    sigaddset(&urgent, SIGURG);
    OK(sigprocmask(SIG_BLOCK, &urgent, NULL));
    struct pair pair = tcp_pair(AF_INET);
    OK(fcntl(pair.far, F_SETOWN, getpid()));
    send_text(pair.near, "plain", 0);
    await_event(pair.far, POLLIN);
    FAILS(sigtimedwait(&urgent, NULL, &(struct timespec){0}), EAGAIN);
    send_text(pair.near, "!", MSG_OOB);
    ck_assert_int_eq(sigwaitinfo(&urgent, NULL), SIGURG);
}

TEST(accept_wants_a_free_descriptor_before_it_waits)
{
    int listener = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1);
    struct rlimit usual;
    OK(getrlimit(RLIMIT_NOFILE, &usual));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){listener, usual.rlim_max}));
    FAILS(accept(listener, NULL, NULL), EMFILE);
    OK(setrlimit(RLIMIT_NOFILE, &usual));
}
