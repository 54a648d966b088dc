/* Sockets for tests. Every address here is on loopback, with a port that the kernel chose. */
#pragma once

#include "tests/support/test.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

struct name {
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_storage storage;
    };
};

struct pair {
    int near, far;
};

struct name loopback_name(int family);
struct name path_name(const char *path);
struct name name_of(int fd);
struct name peer_of(int fd);
void assert_same_name(struct name one, struct name other);

int bind_to(int fd, struct name name);
int connect_to(int fd, struct name name);
long send_to(int fd, const char *text, struct name name);

/* Each gives a new socket. */
int bound_socket(int type, struct name name);
int listening_socket(int type, struct name name, int backlog);
int connected_socket(int type, struct name name);

struct pair unix_pair(int type);
struct pair tcp_pair(int family); /* `near` is the client */
struct pair udp_pair(int family); /* `near` is connected to `far` */

int get_number(int fd, int level, int option);
int set_number(int fd, int level, int option, int number);
int ioctl_number(int fd, unsigned request);

/* Those of POLLIN, POLLPRI, POLLOUT, POLLRDHUP, POLLHUP and POLLERR that hold now. */
int socket_events(int fd);

/* Waits for one of them: Linux may deliver loopback traffic after the send has returned. */
void await_event(int fd, short event);

void send_text(int fd, const char *text, int flags);

/* One receive, with room to spare, must give exactly this text. */
void expect_text(int fd, const char *text, int flags);

/* Sends without blocking until EAGAIN, and returns how many bytes went. */
size_t fill_socket(int fd);

/* One recvmsg. */
struct received {
    long size;
    struct msghdr header;
    struct name name;
    char data[64];
    _Alignas(struct cmsghdr) char control[512];
};

void receive_message(int fd, int flags, size_t control_size, struct received *received);

/* The data of the control message of this kind, which must be there and hold `size` bytes. */
void *control_data(struct received *received, int level, int type, size_t size);

/* Sends the byte 'x' with one control message. */
long send_control(int fd, int level, int type, const void *data, size_t size);
