#include "tests/syscalls/support/sockets.h"

#include <stddef.h>

struct name loopback_name(int family)
{
    if (family == AF_INET6)
        return (struct name){sizeof(struct sockaddr_in6), .ipv6 = {AF_INET6, .sin6_addr = in6addr_loopback}};
    return (struct name){sizeof(struct sockaddr_in), .ipv4 = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
}

struct name path_name(const char *path)
{
    struct name name = {offsetof(struct sockaddr_un, sun_path) + strlen(path) + 1, .local = {AF_UNIX, ""}};
    memcpy(name.local.sun_path, path, strlen(path) + 1);
    return name;
}

struct name name_of(int fd)
{
    struct name name = {.size = sizeof name.storage};
    OK(getsockname(fd, &name.any, &name.size));
    return name;
}

struct name peer_of(int fd)
{
    struct name name = {.size = sizeof name.storage};
    OK(getpeername(fd, &name.any, &name.size));
    return name;
}

void assert_same_name(struct name one, struct name other)
{
    ck_assert_uint_eq(one.size, other.size);
    ck_assert_mem_eq(&one.storage, &other.storage, one.size);
}

int bind_to(int fd, struct name name)
{
    return bind(fd, &name.any, name.size);
}

int connect_to(int fd, struct name name)
{
    return connect(fd, &name.any, name.size);
}

long send_to(int fd, const char *text, struct name name)
{
    return sendto(fd, text, strlen(text), 0, &name.any, name.size);
}

int bound_socket(int type, struct name name)
{
    int fd = OK(socket(name.any.sa_family, type, 0));
    OK(bind_to(fd, name));
    return fd;
}

int listening_socket(int type, struct name name, int backlog)
{
    int fd = bound_socket(type, name);
    OK(listen(fd, backlog));
    return fd;
}

int connected_socket(int type, struct name name)
{
    int fd = OK(socket(name.any.sa_family, type, 0));
    OK(connect_to(fd, name));
    return fd;
}

struct pair unix_pair(int type)
{
    int fds[2];
    OK(socketpair(AF_UNIX, type, 0, fds));
    return (struct pair){fds[0], fds[1]};
}

struct pair tcp_pair(int family)
{
    int listener = listening_socket(SOCK_STREAM, loopback_name(family), 1);
    struct pair pair = {.near = connected_socket(SOCK_STREAM, name_of(listener))};
    pair.far = OK(accept(listener, NULL, NULL));
    OK(close(listener));
    return pair;
}

struct pair udp_pair(int family)
{
    int far = bound_socket(SOCK_DGRAM, loopback_name(family));
    return (struct pair){connected_socket(SOCK_DGRAM, name_of(far)), far};
}

int get_number(int fd, int level, int option)
{
    int number = 0;
    socklen_t size = sizeof number;
    OK(getsockopt(fd, level, option, &number, &size));
    ck_assert_uint_eq(size, sizeof number);
    return number;
}

int set_number(int fd, int level, int option, int number)
{
    return setsockopt(fd, level, option, &number, sizeof number);
}

int ioctl_number(int fd, unsigned request)
{
    int number = -1;
    OK(ioctl(fd, request, &number));
    return number;
}

int socket_events(int fd)
{
    struct pollfd entry = {fd, POLLIN | POLLPRI | POLLOUT | POLLRDHUP, 0};
    OK(poll(&entry, 1, 0));
    return entry.revents;
}

void await_event(int fd, short event)
{
    struct pollfd entry = {fd, event, 0};
    OK(poll(&entry, 1, -1));
    ck_assert(entry.revents & event);
}

void send_text(int fd, const char *text, int flags)
{
    ck_assert_int_eq(OK(send(fd, text, strlen(text), flags)), strlen(text));
}

void expect_text(int fd, const char *text, int flags)
{
    char buffer[64] = "";
    ck_assert_int_eq(OK(recv(fd, buffer, sizeof buffer - 1, flags)), strlen(text));
    ck_assert_str_eq(buffer, text);
}

size_t fill_socket(int fd)
{
    static const char block[4096];
    size_t total = 0;
    for (long sent; (sent = send(fd, block, sizeof block, MSG_DONTWAIT)) > 0;) {
        total += (size_t)sent;
        ck_assert_uint_lt(total, 64 << 20);
    }
    ck_assert_int_eq(errno, EAGAIN);
    return total;
}

void receive_message(int fd, int flags, size_t control_size, struct received *received)
{
    struct iovec segment = {received->data, sizeof received->data - 1};
    *received = (struct received){.header = {.msg_name = &received->name.storage,
                                             .msg_namelen = sizeof received->name.storage,
                                             .msg_iov = &segment,
                                             .msg_iovlen = 1,
                                             .msg_control = received->control,
                                             .msg_controllen = control_size}};
    received->size = OK(recvmsg(fd, &received->header, flags));
    received->name.size = received->header.msg_namelen;
    received->header.msg_iov = NULL;
}

void *control_data(struct received *received, int level, int type, size_t size)
{
    struct cmsghdr *control = CMSG_FIRSTHDR(&received->header);
    while (control && (control->cmsg_level != level || control->cmsg_type != type))
        control = CMSG_NXTHDR(&received->header, control);
    ck_assert_msg(control, "no control message of level %d and type %d", level, type);
    ck_assert_uint_eq(control->cmsg_len, CMSG_LEN(size));
    return CMSG_DATA(control);
}

long send_control(int fd, int level, int type, const void *data, size_t size)
{
    union {
        struct cmsghdr header;
        char bytes[2048];
    } control = {.header = {CMSG_LEN(size), level, type}};
    memcpy(control.bytes + CMSG_LEN(0), data, size);
    struct msghdr header = {.msg_iov = &(struct iovec){"x", 1},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_SPACE(size)};
    return sendmsg(fd, &header, 0);
}
