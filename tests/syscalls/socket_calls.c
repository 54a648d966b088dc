/* What every kind of socket shares: arguments, options, timeouts and batches. */
#include "tests/syscalls/support/children.h"
#include "tests/syscalls/support/sockets.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

TEST(socket_checks_its_arguments)
{
    FAILS(socket(1000, SOCK_STREAM, 0), EAFNOSUPPORT);
    FAILS(socket(AF_UNSPEC, SOCK_STREAM, 0), EAFNOSUPPORT);
    FAILS(socket(AF_INET, SOCK_STREAM | 0x100, 0), EINVAL);
    FAILS(socket(AF_INET, 12, 0), EINVAL);
    FAILS(socket(AF_INET, SOCK_STREAM, IPPROTO_UDP), EPROTONOSUPPORT);
    FAILS(socket(AF_INET, SOCK_STREAM, -1), EINVAL);
    FAILS(socket(AF_UNIX, SOCK_RDM, 0), ESOCKTNOSUPPORT);
    FAILS(socket(AF_UNIX, SOCK_STREAM, IPPROTO_TCP), EPROTONOSUPPORT);
    int fds[2];
    FAILS(socketpair(AF_INET, SOCK_STREAM, 0, fds), EOPNOTSUPP);
}
END_TEST

TEST(a_socket_is_a_file_with_flags)
{
    int fd = OK(socket(AF_INET6, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    ck_assert_int_eq(fcntl(fd, F_GETFL), O_RDWR | O_NONBLOCK);
    ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_DOMAIN), AF_INET6);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_TYPE), SOCK_DGRAM);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_PROTOCOL), IPPROTO_UDP);
    struct stat stat;
    OK(fstat(fd, &stat));
    ck_assert_uint_eq(stat.st_mode, S_IFSOCK | 0777);
    FAILS(lseek(fd, 0, SEEK_SET), ESPIPE);
    ck_assert(!isatty(fd));
}
END_TEST

TEST(bad_descriptors_and_pointers_are_refused)
{
    FAILS(listen(-1, 1), EBADF);
    FAILS(listen(OK(open(".", O_RDONLY)), 1), ENOTSOCK);
    int next = OK(dup(0));
    OK(close(next));
    FAILS(syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, UNMAPPED), EFAULT);
    struct pair pair = unix_pair(SOCK_STREAM);
    ck_assert_int_eq(pair.near, next);

    struct name name = path_name("name");
    FAILS(bind(pair.near, UNMAPPED, 16), EFAULT);
    FAILS(syscall(SYS_bind, pair.near, &name.any, 129), EINVAL);
    FAILS(getsockname(pair.near, &name.any, &(socklen_t){-1}), EINVAL);
    FAILS(syscall(SYS_sendto, pair.near, UNMAPPED, 1, 0, NULL, 0), EFAULT);
    FAILS(sendmsg(pair.near, &(struct msghdr){.msg_iovlen = 1025}, 0), EMSGSIZE);
    send_text(pair.near, "kept", 0);
    FAILS(syscall(SYS_recvfrom, pair.far, UNMAPPED, 4, 0, NULL, NULL), EFAULT);
    expect_text(pair.far, "kept", 0);
}
END_TEST

TEST(a_name_is_cut_to_the_room_given)
{
    int fd = bound_socket(SOCK_STREAM, loopback_name(AF_INET));
    struct name name = {.size = 4};
    OK(getsockname(fd, &name.any, &name.size));
    ck_assert_uint_eq(name.size, sizeof name.ipv4);
    ck_assert_uint_ne(name.ipv4.sin_port, 0);
    ck_assert_uint_eq(name.ipv4.sin_addr.s_addr, 0);
}
END_TEST

TEST(options_start_at_linux_defaults_and_keep_what_is_set)
{
    static const struct {
        int level, name, initial, wanted, invalid;
    } options[] = {
        {SOL_SOCKET, SO_KEEPALIVE, 0, 1, 0},
        {SOL_SOCKET, SO_REUSEADDR, 0, 1, 0},
        {SOL_SOCKET, SO_RCVLOWAT, 1, 5, 0},
        {SOL_TCP, TCP_NODELAY, 0, 1, 0},
        {SOL_TCP, TCP_KEEPIDLE, 7200, 30, 32768},
        {SOL_TCP, TCP_KEEPINTVL, 75, 5, -1},
        {SOL_TCP, TCP_KEEPCNT, 9, 3, 128},
        {SOL_TCP, TCP_USER_TIMEOUT, 0, 5000, -1},
        {SOL_TCP, TCP_MAXSEG, 536, 1000, 1},
        {SOL_IP, IP_TTL, 64, 9, 256},
        {SOL_IP, IP_TOS, 0, 16, 0},
        {SOL_IPV6, IPV6_UNICAST_HOPS, 64, 9, -2},
        {SOL_IPV6, IPV6_V6ONLY, 0, 1, 0},
    };
    int fd = OK(socket(AF_INET6, SOCK_STREAM, 0));
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        ck_assert_int_eq(get_number(fd, options[i].level, options[i].name), options[i].initial);
        OK(set_number(fd, options[i].level, options[i].name, options[i].wanted));
        if (options[i].invalid)
            FAILS(set_number(fd, options[i].level, options[i].name, options[i].invalid), EINVAL);
        ck_assert_int_eq(get_number(fd, options[i].level, options[i].name), options[i].wanted);
    }
}
END_TEST

TEST(buffer_sizes_are_doubled_and_have_a_floor)
{
    int fd = OK(socket(AF_INET, SOCK_DGRAM, 0));
    OK(set_number(fd, SOL_SOCKET, SO_SNDBUF, 10000));
    OK(set_number(fd, SOL_SOCKET, SO_RCVBUF, 1));
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_SNDBUF), 20000);
    ck_assert_int_eq(get_number(fd, SOL_SOCKET, SO_RCVBUF), 2304);
}
END_TEST

TEST(the_congestion_algorithm_can_be_chosen)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));
    OK(setsockopt(fd, SOL_TCP, TCP_CONGESTION, "reno", 4));
    char name[32];
    socklen_t size = sizeof name;
    OK(getsockopt(fd, SOL_TCP, TCP_CONGESTION, name, &size));
    ck_assert_uint_eq(size, 16);
    ck_assert_str_eq(name, "reno");
    FAILS(setsockopt(fd, SOL_TCP, TCP_CONGESTION, "none", 4), ENOENT);
}
END_TEST

TEST(bad_options_are_refused)
{
    int fd = OK(socket(AF_INET, SOCK_STREAM, 0));
    FAILS(set_number(fd, SOL_SOCKET, 9999, 1), ENOPROTOOPT);
    FAILS(set_number(fd, SOL_SOCKET, SO_TYPE, 1), ENOPROTOOPT);
    FAILS(set_number(fd, SOL_IPV6, IPV6_V6ONLY, 1), ENOPROTOOPT);
    FAILS(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, "", 1), EINVAL);
    FAILS(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, NULL, 4), EFAULT);
    FAILS(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_usec = -1}, sizeof(struct timeval)),
          EDOM);
    FAILS(set_number(unix_pair(SOCK_STREAM).near, SOL_TCP, TCP_NODELAY, 1), EOPNOTSUPP);
}
END_TEST

TEST(timeouts_end_a_wait_with_eagain)
{
    struct timeval brief = {.tv_usec = 1000};
    struct pair pair = unix_pair(SOCK_STREAM);
    OK(setsockopt(pair.near, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
    OK(setsockopt(pair.near, SOL_SOCKET, SO_SNDTIMEO, &brief, sizeof brief));
    FAILS(read(pair.near, &(char){0}, 1), EAGAIN);
    fill_socket(pair.near);
    FAILS(write(pair.near, "x", 1), EAGAIN);

    int listener = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1);
    OK(setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief));
    FAILS(accept(listener, NULL, NULL), EAGAIN);
}
END_TEST

static void ignore(int number)
{
}

TEST(a_wait_with_a_timeout_is_not_restarted)
{
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL));
    int fd = unix_pair(SOCK_DGRAM).near;
    OK(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 1000}, sizeof(struct timeval)));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL));
    long result = recv(fd, &(char){0}, 1, 0);
    int error = errno;
    OK(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    ck_assert_int_eq(result, -1);
    ck_assert_int_eq(error, EINTR);
}
END_TEST

TEST(accept_with_no_free_descriptor_keeps_the_connection)
{
    int listener = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1);
    send_text(connected_socket(SOCK_STREAM, name_of(listener)), "kept", 0);
    struct rlimit limit;
    OK(getrlimit(RLIMIT_NOFILE, &limit));
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}));
    FAILS(accept(listener, NULL, NULL), EMFILE);
    OK(setrlimit(RLIMIT_NOFILE, &limit));
    expect_text(OK(accept(listener, NULL, NULL)), "kept", 0);
}
END_TEST

TEST(batches_move_one_datagram_for_each_entry)
{
    struct pair pair = unix_pair(SOCK_DGRAM);
    char texts[3][8] = {"one", "three"};
    struct iovec segments[3] = {{texts[0], 3}, {texts[1], 5}, {UNMAPPED, 1}};
    struct mmsghdr entries[3] = {0};
    for (size_t i = 0; i < 3; i++)
        entries[i].msg_hdr = (struct msghdr){.msg_iov = &segments[i], .msg_iovlen = 1};
    ck_assert_int_eq(sendmmsg(pair.near, entries, 3, 0), 2);
    ck_assert_uint_eq(entries[1].msg_len, 5);

    memset(texts, 0, sizeof texts);
    for (size_t i = 0; i < 3; i++)
        segments[i] = (struct iovec){texts[i], sizeof texts[i]};
    ck_assert_int_eq(recvmmsg(pair.far, entries, 3, MSG_WAITFORONE, NULL), 2);
    ck_assert_uint_eq(entries[0].msg_len, 3);
    ck_assert_str_eq(texts[1], "three");
    FAILS(recvmmsg(pair.far, entries, 3, MSG_DONTWAIT, NULL), EAGAIN);
    FAILS(recvmmsg(pair.far, entries, 3, 0, &(struct timespec){.tv_nsec = -1}), EINVAL);
}
END_TEST

static void check_long_transfer(struct pair pair)
{
    static unsigned sent[2 << 20];
    static unsigned received[2 << 20];
    for (unsigned i = 0; i < sizeof sent / sizeof *sent; i++)
        sent[i] = i + (unsigned)pair.near;
    pid_t child = child_fork();
    if (!child)
        _exit(write(pair.near, sent, sizeof sent) != sizeof sent);
    ck_assert_int_eq(recv(pair.far, received, sizeof received, MSG_WAITALL), sizeof received);
    ck_assert(!memcmp(sent, received, sizeof sent));
    ASSERT_EXITS(child, 0);
}

TEST(a_write_larger_than_the_buffers_arrives_whole)
{
    check_long_transfer(unix_pair(SOCK_STREAM));
    check_long_transfer(tcp_pair(AF_INET));
}
END_TEST

static void check_draining(struct pair pair)
{
    size_t queued = fill_socket(pair.near);
    static char block[65536];
    while (queued)
        queued -= (size_t)OK(read(pair.far, block, sizeof block));
    await_event(pair.near, POLLOUT);
}

TEST(a_full_socket_is_writable_again_once_drained)
{
    check_draining(unix_pair(SOCK_STREAM));
    check_draining(unix_pair(SOCK_DGRAM));
    check_draining(tcp_pair(AF_INET6));
}
END_TEST
