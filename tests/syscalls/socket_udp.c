#include "tests/syscalls/support/sockets.h"

#include <linux/errqueue.h>
#include <sys/time.h>

/* The port stays the test's own, but its socket hears only itself. */
static struct name deaf_name(void)
{
    int fd = bound_socket(SOCK_DGRAM, loopback_name(AF_INET));
    OK(connect_to(fd, name_of(fd)));
    return name_of(fd);
}

TEST(a_datagram_names_its_sender_and_keeps_its_size)
{
    for (int family = AF_INET; family <= AF_INET6; family += AF_INET6 - AF_INET) {
        struct pair pair = udp_pair(family);
        send_text(pair.near, "first", 0);
        struct received received;
        receive_message(pair.far, MSG_PEEK, 0, &received);
        assert_same_name(received.name, name_of(pair.near));
        ck_assert_int_eq(ioctl_number(pair.far, FIONREAD), 5);
        ck_assert_int_eq(recv(pair.far, &(char){0}, 1, MSG_TRUNC), 5);
        FAILS(recv(pair.far, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
        OK(send_to(pair.far, "", received.name));
        expect_text(pair.near, "", 0);
    }
}
END_TEST

TEST(a_send_needs_a_destination_and_a_modest_size)
{
    struct pair pair = udp_pair(AF_INET);
    static char block[65536];
    FAILS(write(pair.far, "x", 1), EDESTADDRREQ);
    FAILS(send_to(pair.far, "x", loopback_name(AF_INET)), EINVAL);
    FAILS(send_to(pair.far, "x", loopback_name(AF_INET6)), EAFNOSUPPORT);
    FAILS(send(pair.near, "x", 1, MSG_OOB), EOPNOTSUPP);
    FAILS(listen(pair.far, 1), EOPNOTSUPP);
    FAILS(write(pair.near, block, 65508), EMSGSIZE);
    OK(write(pair.near, block, 65507));
    ck_assert_int_eq(read(pair.far, block, sizeof block), 65507);
}
END_TEST

TEST(more_joins_sends_into_one_datagram)
{
    struct pair pair = udp_pair(AF_INET);
    send_text(pair.near, "ab", MSG_MORE);
    ck_assert_int_eq(socket_events(pair.far), POLLOUT);
    send_text(pair.near, "cd", 0);
    expect_text(pair.far, "abcd", 0);
}
END_TEST

TEST(a_connected_socket_hears_that_nobody_listens)
{
    int fd = connected_socket(SOCK_DGRAM, deaf_name());
    send_text(fd, "x", 0);
    FAILS(read(fd, &(char){0}, 1), ECONNREFUSED);
    send_text(fd, "x", 0);
    await_event(fd, POLLERR);
    FAILS(write(fd, "x", 1), ECONNREFUSED);
}
END_TEST

TEST(the_error_queue_returns_what_bounced)
{
    int fd = bound_socket(SOCK_DGRAM, loopback_name(AF_INET));
    struct name deaf = deaf_name();
    OK(set_number(fd, SOL_IP, IP_RECVERR, 1));
    OK(send_to(fd, "lost", deaf));
    await_event(fd, POLLERR);
    struct received received;
    receive_message(fd, MSG_ERRQUEUE, sizeof received.control, &received);
    ck_assert_str_eq(received.data, "lost");
    assert_same_name(received.name, deaf);
    struct sock_extended_err *error =
        control_data(&received, SOL_IP, IP_RECVERR, sizeof *error + sizeof deaf.ipv4);
    ck_assert_uint_eq(error->ee_errno, ECONNREFUSED);
    ck_assert_int_eq(socket_events(fd), POLLOUT);
}
END_TEST

TEST(disconnecting_gives_up_a_port_that_was_not_chosen)
{
    int fd = udp_pair(AF_INET).near;
    OK(connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)));
    assert_same_name(name_of(fd), (struct name){sizeof(struct sockaddr_in), .ipv4.sin_family = AF_INET});
    FAILS(write(fd, "x", 1), EDESTADDRREQ);
}
END_TEST

TEST(shutdown_works_even_as_it_fails)
{
    int fd = bound_socket(SOCK_DGRAM, loopback_name(AF_INET));
    FAILS(shutdown(fd, SHUT_RD), ENOTCONN);
    expect_text(fd, "", 0);
}
END_TEST

TEST(ipv4_control_messages_describe_the_datagram)
{
    struct pair pair = udp_pair(AF_INET);
    OK(set_number(pair.far, SOL_IP, IP_PKTINFO, 1));
    OK(set_number(pair.far, SOL_IP, IP_RECVTTL, 1));
    OK(set_number(pair.far, SOL_IP, IP_RECVTOS, 1));
    OK(set_number(pair.far, SOL_SOCKET, SO_TIMESTAMP, 1));
    OK(set_number(pair.near, SOL_IP, IP_TOS, 16));
    OK(send_control(pair.near, SOL_IP, IP_TTL, &(int){7}, sizeof(int)));

    struct received received;
    receive_message(pair.far, 0, sizeof received.control, &received);
    struct in_pktinfo *info = control_data(&received, SOL_IP, IP_PKTINFO, sizeof *info);
    ck_assert_int_eq(info->ipi_ifindex, 1);
    ck_assert_uint_eq(info->ipi_addr.s_addr, htonl(INADDR_LOOPBACK));
    ck_assert_int_eq(*(int *)control_data(&received, SOL_IP, IP_TTL, sizeof(int)), 7);
    ck_assert_int_eq(*(char *)control_data(&received, SOL_IP, IP_TOS, 1), 16);
    struct timeval *arrived = control_data(&received, SOL_SOCKET, SCM_TIMESTAMP, sizeof *arrived);
    ck_assert(arrived->tv_sec > 0 && arrived->tv_usec < 1000000);
}
END_TEST

TEST(ipv6_control_messages_are_checked_and_cut_to_fit)
{
    struct pair pair = udp_pair(AF_INET6);
    OK(set_number(pair.far, SOL_IPV6, IPV6_RECVHOPLIMIT, 1));
    OK(set_number(pair.far, SOL_IPV6, IPV6_RECVTCLASS, 1));
    FAILS(send_control(pair.near, SOL_IPV6, IPV6_TCLASS, &(int){256}, sizeof(int)), EINVAL);
    FAILS(send_control(pair.near, SOL_IPV6, IPV6_HOPLIMIT, "", 1), EINVAL);
    OK(send_control(pair.near, SOL_IPV6, IPV6_TCLASS, &(int){32}, sizeof(int)));

    struct received received;
    receive_message(pair.far, MSG_PEEK, sizeof received.control, &received);
    ck_assert_int_eq(*(int *)control_data(&received, SOL_IPV6, IPV6_HOPLIMIT, sizeof(int)), 64);
    ck_assert_int_eq(*(int *)control_data(&received, SOL_IPV6, IPV6_TCLASS, sizeof(int)), 32);
    receive_message(pair.far, 0, CMSG_LEN(3), &received);
    ck_assert_int_eq(received.header.msg_flags, MSG_CTRUNC);
    control_data(&received, SOL_IPV6, IPV6_HOPLIMIT, 3);
}
END_TEST
