/* Each leaves something waiting in a descriptor, and collects it later. */
#include "tests/fuzz/support/calls/writer.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#define LOOPBACK(port) OBJECT(struct sockaddr_in, AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0})

static void packets_and_fifos(struct script *script)
{
    CALL(pipe2, OUT, O_DIRECT | O_NONBLOCK);
    CALL(fcntl, 4, F_SETPIPE_SZ, 2 * PAGE_BYTES);
    CALL(write, 4, "one", 3);
    CALL(write, 4, "three", 5);
    GIVES(-EAGAIN, CALL(write, 4, "x", 1));
    CALL(close, 4);
    GIVES(3, CALL(read, 3, OUT, 100));
    GIVES(5, CALL(read, 3, OUT, 100));
    CALL(read, 3, OUT, 100);

    CALL(mknod, "fifo", S_IFIFO | 0600, 0);
    struct value reader = CALL(open, "fifo", O_RDONLY | O_NONBLOCK);
    CALL(poll, RECORD(4 | 1L << 32), 1, 0);
    struct value writer = CALL(open, "fifo", O_WRONLY);
    CALL(write, writer, "through a name", 14);
    GIVES(8, CALL(read, reader, OUT, 8));
    CALL(unlink, "fifo");
    CALL(close, writer);
    GIVES(6, CALL(read, reader, OUT, 100));
    GIVES(1, CALL(poll, RECORD(4 | 1L << 32), 1, 0));
}

static void edges(struct script *script)
{
    struct value edge = CALL(eventfd2, 2, EFD_SEMAPHORE), once = CALL(eventfd2, 1, 0);
    struct value inner = CALL(epoll_create1, 0), outer = CALL(epoll_create1, 0);
    CALL(epoll_ctl, outer, EPOLL_CTL_ADD, inner, RECORD(EPOLLIN));
    CALL(epoll_ctl, inner, EPOLL_CTL_ADD, once, RECORD(EPOLLIN | EPOLLONESHOT | 7L << 32));
    CALL(epoll_ctl, inner, EPOLL_CTL_ADD, edge, RECORD(EPOLLIN | EPOLLET | 9L << 32));
    struct value kept = CALL(dup, edge);
    CALL(close, edge);
    GIVES(1, CALL(epoll_wait, outer, OUT, 4, 0));
    GIVES(2, CALL(epoll_wait, inner, OUT, 4, 0));
    CALL(epoll_wait, inner, OUT, 4, 0);
    CALL(write, once, RECORD(1), 8);
    CALL(epoll_wait, outer, OUT, 4, 0);
    CALL(write, kept, RECORD(1), 8);
    GIVES(1, CALL(epoll_wait, outer, OUT, 4, 0));
    GIVES(1, CALL(epoll_wait, inner, OUT, 4, 0));
    CALL(read, kept, OUT, 8);
    GIVES(-ELOOP, CALL(epoll_ctl, inner, EPOLL_CTL_ADD, outer, RECORD(EPOLLIN)));
}

static void odd_watches(struct script *script)
{
    struct value watcher = CALL(inotify_init1, IN_NONBLOCK), file = CALL(open, "in", O_RDWR);
    CALL(inotify_add_watch, watcher, "in", IN_MODIFY | IN_DELETE_SELF);
    CALL(inotify_add_watch, watcher, "/data/text", IN_OPEN | IN_ONESHOT);
    CALL(open, "/dev/ptmx", O_RDWR);
    CALL(inotify_add_watch, watcher, "/dev/pts", IN_CREATE);
    CALL(inotify_add_watch, watcher, "/dev/pts/0", IN_ATTRIB);
    CALL(open, "/dev/pts/0", O_PATH);
    CALL(pipe, OUT);
    CALL(inotify_add_watch, watcher, "/proc/self/fd/7", IN_ATTRIB);
    CALL(chmod, "/dev/pts/0", 0600);
    CALL(unlink, "in");
    CALL(write, file, "x", 1);
    CALL(open, "/data/text", O_RDONLY);
    CALL(close, file);
    CALL(close, 5);
    CALL(read, watcher, OUT, 4096);
    GIVES(-EAGAIN, CALL(read, watcher, OUT, 4096));
}

static void held_locks(struct script *script)
{
    struct value file = CALL(open, "in", O_RDWR), other = CALL(open, "in", O_RDWR);
    struct value host = CALL(open, "/data/text", O_RDONLY), rival = CALL(open, "/data/text", O_RDONLY);
    CALL(flock, host, LOCK_EX);
    CALL(fcntl, file, F_OFD_SETLK, RECORD(F_WRLCK, 0, 10));
    CALL(fcntl, file, F_SETLK, RECORD(F_RDLCK, 20, 10));
    GIVES(-EAGAIN, CALL(flock, rival, LOCK_SH | LOCK_NB));
    GIVES(-EAGAIN, CALL(fcntl, other, F_OFD_SETLK, RECORD(F_RDLCK, 9, 1)));
    GIVES(-EAGAIN, CALL(fcntl, other, F_OFD_SETLK, RECORD(F_WRLCK, 29, 1)));
    CALL(close, file);
    CALL(close, host);
    CALL(fcntl, other, F_OFD_SETLK, RECORD(F_WRLCK, 0, 0));
    CALL(flock, rival, LOCK_SH | LOCK_NB);
}

static void half_typed(struct script *script)
{
    struct value master = CALL(open, "/dev/ptmx", O_RDWR | O_NONBLOCK);
    CALL(ioctl, master, TIOCSPTLCK, RECORD(0));
    struct value slave = CALL(open, "/dev/pts/0", O_RDWR | O_NOCTTY | O_NONBLOCK);
    CALL(ioctl, master, TIOCSWINSZ, RECORD(0x500018));
    CALL(write, master, "whole\nhalff", 11);
    CALL(write, master, "\023\177\026", 3);
    GIVES(6, CALL(read, slave, OUT, 100));
    GIVES(-EAGAIN, CALL(read, slave, OUT, 100));
    GIVES(12, CALL(read, master, OUT, 100));
    CALL(write, master, "\003\021\n", 3);
    GIVES(6, CALL(read, slave, OUT, 100));
    CALL(read, master, OUT, 100);
    CALL(ioctl, slave, TIOCGWINSZ, OUT);
    CALL(close, master);
    GIVES(-EIO, CALL(write, slave, "x", 1));
}

static void owners(struct script *script)
{
    CALL(rt_sigprocmask, SIG_BLOCK, RECORD(UINT64_MAX), 0, 8);
    CALL(socketpair, AF_UNIX, SOCK_STREAM, 0, OUT);
    CALL(fcntl, 3, F_SETOWN, FIRST_TASK);
    CALL(fcntl, 3, F_SETSIG, SIGUSR1);
    CALL(fcntl, 3, F_SETFL, O_ASYNC);
    GIVES(-EAGAIN, CALL(rt_sigtimedwait, RECORD(UINT64_MAX), OUT, RECORD(0, 0), 8));
    CALL(write, 4, "x", 1);
    GIVES(SIGUSR1, CALL(rt_sigtimedwait, RECORD(UINT64_MAX), OUT, RECORD(0, 0), 8));
    GIVES(FIRST_TASK, CALL(fcntl, 3, F_GETOWN));
}

static void endings(struct script *script)
{
    struct value listener = CALL(socket, AF_INET, SOCK_STREAM, 0),
                 client = CALL(socket, AF_INET, SOCK_STREAM, 0);
    CALL(setsockopt, listener, IPPROTO_TCP, TCP_KEEPIDLE, RECORD(77), 4);
    CALL(setsockopt, listener, IPPROTO_TCP, TCP_CONGESTION, "reno", 4);
    CALL(setsockopt, listener, IPPROTO_IP, IP_TTL, RECORD(9), 4);
    CALL(setsockopt, listener, SOL_SOCKET, SO_RCVTIMEO, RECORD(3, 4), 16);
    CALL(bind, listener, LOOPBACK(8000), 16);
    CALL(listen, listener, 1);
    CALL(connect, client, LOOPBACK(8000), 16);
    CALL(sendto, client, "early!", 6, MSG_OOB, 0, 0);
    CALL(shutdown, client, SHUT_WR);
    struct value server = CALL(accept, listener, 0, 0);
    CALL(getsockopt, server, IPPROTO_TCP, TCP_KEEPIDLE, OUT, RECORD(4));
    CALL(getsockopt, server, IPPROTO_TCP, TCP_CONGESTION, OUT, RECORD(16));
    CALL(getsockopt, server, IPPROTO_IP, IP_TTL, OUT, RECORD(4));
    CALL(getsockopt, server, SOL_SOCKET, SO_RCVTIMEO, OUT, RECORD(16));
    GIVES(1, CALL(recvfrom, server, OUT, 1, MSG_OOB, 0, 0));
    GIVES(5, CALL(read, server, OUT, 100));
    CALL(write, server, "late", 4);
    GIVES(4, CALL(read, client, OUT, 100));
    struct value second = CALL(socket, AF_INET, SOCK_STREAM, 0);
    CALL(connect, second, LOOPBACK(8000), 16);
    struct value leaver = CALL(accept, listener, 0, 0);
    CALL(close, leaver);
    CALL(close_range, 3, 20, 0);
    struct value heir = CALL(socket, AF_INET, SOCK_STREAM, 0);
    GIVES(-EADDRINUSE, CALL(bind, heir, LOOPBACK(8000), 16));
    ACT(ACTION_WAIT, 61000);
    CALL(bind, heir, LOOPBACK(8000), 16);
}

static void corked(struct script *script)
{
    struct value self = CALL(socket, AF_INET, SOCK_DGRAM, 0);
    CALL(bind, self, LOOPBACK(8000), 16);
    CALL(setsockopt, self, IPPROTO_IP, IP_RECVERR, RECORD(1), 4);
    CALL(setsockopt, self, IPPROTO_UDP, UDP_CORK, RECORD(1), 4);
    CALL(sendto, self, "two ", 4, 0, LOOPBACK(8000), 16);
    CALL(write, self, "parts", 5);
    CALL(setsockopt, self, IPPROTO_UDP, UDP_CORK, RECORD(0), 4);
    CALL(sendto, self, "lost", 4, 0, LOOPBACK(8001), 16);
    GIVES(4, CALL(recvfrom, self, OUT, 100, MSG_ERRQUEUE, 0, 0));
    GIVES(9, CALL(read, self, OUT, 100));
}

const struct scenario pending_scenarios[] = {
    {"packets_and_fifos", packets_and_fifos, 0},
    {"edges", edges, 0},
    {"odd_watches", odd_watches, 0},
    {"held_locks", held_locks, 0},
    {"half_typed", half_typed, 0},
    {"owners", owners, 0},
    {"endings", endings, 0},
    {"corked", corked, 0},
    {NULL, NULL, 0},
};
