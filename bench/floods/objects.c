/* Floods of tasks, and of the objects behind descriptors. */
#include "floods.h"

#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <time.h>

enum { TASK_BYTES = 128 * 1024, SMALL_OBJECT_BYTES = 100 };

static char block[64 * 1024];

/* Every process forks in each round, and stays. One that is refused says so, and the first waits. */
static void fork_bomb(size_t bytes)
{
    int done[2];
    must(pipe(done));
    pid_t first = getpid();
    for (size_t total = 1; total < bytes / TASK_BYTES; total *= 2) {
        if (fork() < 0) {
            must(write(done[1], &errno, sizeof errno));
            break;
        }
    }
    close(done[1]);
    while (getpid() != first)
        pause();
    int error = 0;
    for (int told; must(read(done[0], &told, sizeof told));)
        error = told;
    errno = error;
    must(error ? -1 : 0);
}

/* The call takes the sentry's stack for this thread as deep as any does. */
static void *go_deep_and_wait(void *unused)
{
    (void)setxattr("/", "user.flood", block, sizeof block, 0);
    for (;;)
        pause();
    return NULL;
}

static void thread_bomb(size_t bytes)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, sizeof block);
    TIMES(bytes / TASK_BYTES) {
        pthread_t thread;
        errno = pthread_create(&thread, &small, go_deep_and_wait, NULL);
        must(errno ? -1 : 0);
    }
}

static void pipes(size_t bytes)
{
    TIMES(bytes / sizeof block) {
        int ends[2];
        must(pipe2(ends, O_NONBLOCK));
        must(write(ends[1], block, sizeof block));
    }
}

static void unix_sockets(size_t bytes)
{
    TIMES(bytes / sizeof block) {
        int ends[2];
        must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
        must(write(ends[1], block, sizeof block));
    }
}

static int bind_loopback(int type, struct sockaddr_in *address)
{
    *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = (int)must(socket(AF_INET, type, 0));
    must(bind(fd, (struct sockaddr *)address, sizeof *address));
    must(getsockname(fd, (struct sockaddr *)address, &(socklen_t){sizeof *address}));
    return fd;
}

static void tcp_sockets(size_t bytes)
{
    struct sockaddr_in address;
    int listener = bind_loopback(SOCK_STREAM, &address);
    must(listen(listener, 1));
    TIMES(bytes / sizeof block) {
        int fd = (int)must(socket(AF_INET, SOCK_STREAM, 0));
        must(connect(fd, (struct sockaddr *)&address, sizeof address));
        must(accept(listener, NULL, NULL));
        must(send(fd, block, sizeof block, MSG_DONTWAIT));
    }
}

static void udp_sockets(size_t bytes)
{
    TIMES(bytes / (sizeof block / 2)) {
        struct sockaddr_in address;
        int fd = bind_loopback(SOCK_DGRAM, &address);
        must(sendto(fd, block, sizeof block / 2, 0, (struct sockaddr *)&address, sizeof address));
    }
}

static void send_descriptor(int carrier, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){block, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &fd, sizeof fd);
    must(sendmsg(carrier, &message, MSG_DONTWAIT));
}

/* Full pipes that no descriptor table holds. */
static void descriptors_in_flight(size_t bytes)
{
    enum { PER_CARRIER = 16 };
    int carrier[2], ends[2];
    TIMES(bytes / sizeof block) {
        if (i % PER_CARRIER == 0)
            must(socketpair(AF_UNIX, SOCK_DGRAM, 0, carrier));
        must(pipe2(ends, O_NONBLOCK));
        must(write(ends[1], block, sizeof block));
        send_descriptor(carrier[0], ends[0]);
        close(ends[0]);
        close(ends[1]);
    }
}

static void descriptor_tables(size_t bytes)
{
    enum { HIGH = 500000 };
    must(dup2(STDIN_FILENO, HIGH));
    TIMES(bytes / HIGH / sizeof(void *))
        if (!must(fork()))
            for (;;)
                pause();
}

static void epoll_entries(size_t bytes)
{
    enum { TARGETS = 1000 };
    int targets[TARGETS];
    TIMES(TARGETS)
        targets[i] = (int)must(eventfd(0, 0));
    TIMES(bytes / SMALL_OBJECT_BYTES / TARGETS) {
        int epoll = (int)must(epoll_create1(0));
        for (size_t target = 0; target < TARGETS; target++)
            must(epoll_ctl(epoll, EPOLL_CTL_ADD, targets[target], &(struct epoll_event){.events = EPOLLIN}));
    }
}

static void ptys(size_t bytes)
{
    TIMES(bytes / PAGE)
        must(posix_openpt(O_RDWR | O_NOCTTY));
}

static void timers(size_t bytes)
{
    TIMES(bytes / SMALL_OBJECT_BYTES) {
        int timer;
        must(syscall(SYS_timer_create, CLOCK_MONOTONIC, NULL, &timer));
    }
}

static void queued_signals(size_t bytes)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pid_t self = getpid();
    TIMES(bytes / SMALL_OBJECT_BYTES)
        must(sigqueue(self, SIGRTMIN, (union sigval){0}));
}

static void output(size_t bytes)
{
    TIMES(bytes / sizeof block)
        must(write(STDERR_FILENO, block, sizeof block));
}

const struct flood object_floods[] = {
    {"fork-bomb", fork_bomb},
    {"thread-bomb", thread_bomb},
    {"pipes", pipes},
    {"unix-sockets", unix_sockets},
    {"tcp-sockets", tcp_sockets},
    {"udp-sockets", udp_sockets},
    {"descriptors-in-flight", descriptors_in_flight},
    {"descriptor-tables", descriptor_tables},
    {"epoll-entries", epoll_entries},
    {"ptys", ptys},
    {"timers", timers},
    {"queued-signals", queued_signals},
    {"output", output},
    {0},
};
