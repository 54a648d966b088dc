#include "tests/syscalls/support/children.h"
#include "tests/syscalls/support/sockets.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static const struct name autobind = {sizeof(sa_family_t), .local = {AF_UNIX, ""}};

static long send_fd(int fd, int passed)
{
    return send_control(fd, SOL_SOCKET, SCM_RIGHTS, &passed, sizeof passed);
}

static int receive_fd(int fd, int flags)
{
    struct received received;
    receive_message(fd, flags, sizeof received.control, &received);
    return *(int *)control_data(&received, SOL_SOCKET, SCM_RIGHTS, sizeof(int));
}

TEST(a_stream_joins_writes_and_can_be_peeked)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    send_text(pair.near, "ab", 0);
    send_text(pair.near, "cd", 0);
    ck_assert_int_eq(ioctl_number(pair.far, FIONREAD), 4);
    expect_text(pair.far, "abcd", MSG_PEEK);
    ck_assert_int_eq(read(pair.far, &(char){0}, 1), 1);
    expect_text(pair.far, "bcd", 0);
    FAILS(recv(pair.far, &(char){0}, 1, MSG_DONTWAIT), EAGAIN);
}
END_TEST

TEST(datagrams_and_sequenced_packets_keep_their_boundaries)
{
    for (int type = SOCK_DGRAM; type <= SOCK_SEQPACKET; type += SOCK_SEQPACKET - SOCK_DGRAM) {
        struct pair pair = unix_pair(type);
        send_text(pair.near, "long", 0);
        send_text(pair.near, "", 0);
        send_text(pair.near, "last", 0);
        ck_assert_int_eq(ioctl_number(pair.far, FIONREAD), type == SOCK_DGRAM ? 4 : 8);
        ck_assert_int_eq(recv(pair.far, &(char){0}, 1, MSG_TRUNC), 4);
        expect_text(pair.far, "", 0);
        expect_text(pair.far, "last", 0);
        static const char huge[1 << 16];
        OK(set_number(pair.near, SOL_SOCKET, SO_SNDBUF, 4096));
        FAILS(send(pair.near, huge, sizeof huge, 0), EMSGSIZE);
    }
}
END_TEST

TEST(a_path_leads_to_its_listener)
{
    int listener = listening_socket(SOCK_STREAM, path_name("door"), 1);
    struct stat status;
    OK(stat("door", &status));
    ck_assert_uint_eq(status.st_mode, S_IFSOCK | 0755);
    OK(rename("door", "moved"));
    int client = connected_socket(SOCK_STREAM, path_name("moved"));
    send_text(client, "early", 0);
    ck_assert_int_eq(socket_events(listener), POLLIN);

    int server = OK(accept(listener, NULL, NULL));
    expect_text(server, "early", 0);
    assert_same_name(peer_of(client), path_name("door"));
    assert_same_name(name_of(server), path_name("door"));
    assert_same_name(peer_of(server), autobind);
    FAILS(connect_to(client, path_name("moved")), EISCONN);
}
END_TEST

TEST(a_path_that_leads_nowhere_says_why)
{
    int fd = OK(socket(AF_UNIX, SOCK_STREAM, 0));
    FAILS(connect_to(fd, path_name("missing")), ENOENT);
    OK(creat("plain", 0600));
    FAILS(connect_to(fd, path_name("plain")), ECONNREFUSED);
    FAILS(bind_to(fd, path_name("plain")), EADDRINUSE);
    bound_socket(SOCK_STREAM, path_name("deaf"));
    FAILS(connect_to(fd, path_name("deaf")), ECONNREFUSED);
    bound_socket(SOCK_DGRAM, path_name("datagram"));
    FAILS(connect_to(fd, path_name("datagram")), EPROTOTYPE);
    OK(close(listening_socket(SOCK_STREAM, path_name("stale"), 1)));
    FAILS(connect_to(fd, path_name("stale")), ECONNREFUSED);
}
END_TEST

TEST(an_unconnected_stream_refuses_most_calls)
{
    int fd = OK(socket(AF_UNIX, SOCK_STREAM, 0));
    ck_assert_int_eq(socket_events(fd), POLLOUT | POLLHUP);
    FAILS(listen(fd, 1), EINVAL);
    FAILS(accept(fd, NULL, NULL), EINVAL);
    FAILS(write(fd, "x", 1), ENOTCONN);
    FAILS(read(fd, &(char){0}, 1), EINVAL);
    OK(bind_to(fd, path_name("first")));
    FAILS(bind_to(fd, path_name("second")), EINVAL);
    FAILS(access("second", F_OK), ENOENT);
}
END_TEST

TEST(a_path_may_fill_the_whole_field)
{
    struct name name = {sizeof name.local, .local = {AF_UNIX, ""}};
    memset(name.local.sun_path, 'p', sizeof name.local.sun_path);
    ck_assert_uint_eq(name_of(bound_socket(SOCK_DGRAM, name)).size, sizeof name.local + 1);
    connected_socket(SOCK_DGRAM, name);
}
END_TEST

TEST(an_abstract_name_lasts_as_long_as_its_socket)
{
    int owner = bound_socket(SOCK_DGRAM, autobind);
    struct name name = name_of(owner);
    ck_assert_uint_eq(name.size, sizeof(sa_family_t) + 6);
    ck_assert_int_eq(name.local.sun_path[0], 0);

    int other = bound_socket(SOCK_DGRAM, path_name("sender"));
    OK(send_to(other, "hello", name));
    struct received received;
    receive_message(owner, 0, 0, &received);
    assert_same_name(received.name, path_name("sender"));

    int rival = OK(socket(AF_UNIX, SOCK_DGRAM, 0));
    FAILS(bind_to(rival, name), EADDRINUSE);
    OK(close(owner));
    OK(bind_to(rival, name));
}
END_TEST

TEST(a_full_backlog_turns_callers_away_until_an_accept)
{
    int listener = listening_socket(SOCK_SEQPACKET, path_name("door"), 0);
    connected_socket(SOCK_SEQPACKET, path_name("door"));
    int late = OK(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0));
    FAILS(connect_to(late, path_name("door")), EAGAIN);
    OK(accept(listener, NULL, NULL));
    OK(connect_to(late, path_name("door")));
    OK(close(listener));
    FAILS(read(late, &(char){0}, 1), ECONNRESET);
}
END_TEST

TEST(shutdown_ends_one_direction)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    OK(shutdown(pair.near, SHUT_WR));
    ck_assert_int_eq(socket_events(pair.far), POLLIN | POLLOUT | POLLRDHUP);
    expect_text(pair.far, "", 0);
    FAILS(send(pair.near, "x", 1, MSG_NOSIGNAL), EPIPE);
    send_text(pair.far, "back", 0);
    expect_text(pair.near, "back", 0);
    FAILS(shutdown(pair.near, 3), EINVAL);
}
END_TEST

TEST(closing_with_unread_data_resets_the_peer)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    send_text(pair.near, "unread", 0);
    send_text(pair.far, "parting", 0);
    OK(close(pair.far));
    ck_assert_int_eq(socket_events(pair.near), POLLIN | POLLOUT | POLLRDHUP | POLLHUP | POLLERR);
    expect_text(pair.near, "parting", 0);
    FAILS(read(pair.near, &(char){0}, 1), ECONNRESET);
    expect_text(pair.near, "", 0);

    pid_t child = child_fork();
    if (!child)
        _exit(signal(SIGPIPE, SIG_DFL) == SIG_ERR || write(pair.near, "x", 1) < 0);
    ASSERT_KILLED(child, SIGPIPE);
}
END_TEST

TEST(a_datagram_peer_is_exclusive_until_it_closes)
{
    struct pair pair = unix_pair(SOCK_DGRAM);
    OK(bind_to(pair.far, path_name("taken")));
    FAILS(send_to(OK(socket(AF_UNIX, SOCK_DGRAM, 0)), "x", path_name("taken")), EPERM);
    OK(close(pair.far));
    FAILS(write(pair.near, "x", 1), ECONNREFUSED);
    FAILS(write(pair.near, "x", 1), ENOTCONN);
}
END_TEST

TEST(a_descriptor_outlives_its_sender_and_ends_the_read)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    struct pair passed = unix_pair(SOCK_STREAM);
    OK(send_fd(pair.near, passed.near));
    OK(close(passed.near));
    send_text(pair.near, "after", 0);

    int peeked = receive_fd(pair.far, MSG_PEEK);
    int taken = receive_fd(pair.far, MSG_CMSG_CLOEXEC);
    ck_assert_int_eq(fcntl(peeked, F_GETFD), 0);
    ck_assert_int_eq(fcntl(taken, F_GETFD), FD_CLOEXEC);
    expect_text(pair.far, "after", 0);
    send_text(taken, "through", 0);
    expect_text(passed.far, "through", 0);
}
END_TEST

TEST(descriptors_that_do_not_fit_are_closed)
{
    struct pair pair = unix_pair(SOCK_DGRAM);
    struct pair passed = unix_pair(SOCK_STREAM);
    int fds[2] = {0, passed.near};
    OK(send_control(pair.near, SOL_SOCKET, SCM_RIGHTS, fds, sizeof fds));
    OK(close(passed.near));
    struct received received;
    receive_message(pair.far, 0, CMSG_LEN(sizeof(int)), &received);
    ck_assert_int_eq(received.header.msg_flags, MSG_CTRUNC);
    control_data(&received, SOL_SOCKET, SCM_RIGHTS, sizeof(int));
    expect_text(passed.far, "", 0);
}
END_TEST

TEST(bad_control_messages_send_nothing)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    static const int many[254];
    FAILS(send_fd(pair.near, -1), EBADF);
    FAILS(send_control(pair.near, SOL_SOCKET, SCM_RIGHTS, many, sizeof many), EINVAL);
    FAILS(send_control(pair.near, SOL_SOCKET, 9999, many, 4), EINVAL);
    FAILS(send_control(pair.near, SOL_SOCKET, SCM_CREDENTIALS, many, 4), EINVAL);
    struct cmsghdr overlong = {.cmsg_len = 1000};
    FAILS(
        sendmsg(pair.near, &(struct msghdr){.msg_control = &overlong, .msg_controllen = sizeof overlong}, 0),
        EINVAL);
    ck_assert_int_eq(socket_events(pair.far), POLLOUT);
}
END_TEST

TEST(a_cycle_in_flight_is_collected)
{
    struct pair cycle = unix_pair(SOCK_DGRAM);
    struct pair witness = unix_pair(SOCK_STREAM);
    OK(send_fd(cycle.near, cycle.far));
    OK(send_fd(cycle.near, witness.near));
    OK(close(witness.near));
    OK(close(cycle.far));
    OK(close(cycle.near));
    expect_text(witness.far, "", 0);
}
END_TEST

TEST(credentials_name_the_writer)
{
    struct pair pair = unix_pair(SOCK_STREAM);
    OK(set_number(pair.far, SOL_SOCKET, SO_PASSCRED, 1));
    pid_t child = child_fork();
    if (!child)
        _exit(write(pair.near, "child", 5) != 5);
    ASSERT_EXITS(child, 0);
    struct ucred own = {getpid(), getuid(), getgid()};
    OK(send_control(pair.near, SOL_SOCKET, SCM_CREDENTIALS, &own, sizeof own));

    struct received received;
    receive_message(pair.far, 0, sizeof received.control, &received);
    ck_assert_str_eq(received.data, "child");
    ck_assert_int_eq(((struct ucred *)control_data(&received, SOL_SOCKET, SCM_CREDENTIALS, sizeof own))->pid,
                     child);
    receive_message(pair.far, 0, sizeof received.control, &received);
    ck_assert_mem_eq(control_data(&received, SOL_SOCKET, SCM_CREDENTIALS, sizeof own), &own, sizeof own);

    struct ucred peer;
    OK(getsockopt(pair.far, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}));
    ck_assert_mem_eq(&peer, &own, sizeof own);
    own.uid++;
    FAILS(send_control(pair.near, SOL_SOCKET, SCM_CREDENTIALS, &own, sizeof own), EPERM);
}
END_TEST
