#include "tests/fuzz/support/calls/writer.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/stat.h>

static void names(struct script *script)
{
    CALL(mkdir, "d", 0755);
    CALL(creat, "d/a", 0644);
    CALL(link, "d/a", "b");
    CALL(symlink, "d/a", "a");
    CALL(readlink, "a", OUT, 64);
    CALL(statx, AT_FDCWD, "a", 0, STATX_ALL, OUT);
    CALL(rename, "b", "d/a name that is longer");
    CALL(renameat2, AT_FDCWD, "a", AT_FDCWD, "d/a", RENAME_EXCHANGE);
    CALL(mknod, "d/d", S_IFIFO | 0600, 0);
    CALL(open, "d/d", O_RDWR);
    struct value folder = CALL(open, "d", O_RDONLY);
    CALL(getdents64, folder, OUT, 4096);
    CALL(lseek, folder, 0, SEEK_SET);
    CALL(getdents, folder, OUT, 64);
    CALL(fchdir, folder);
    CALL(getcwd, OUT, 256);
    CALL(unlink, "a");
    GIVES(-ENOTEMPTY, CALL(rmdir, "../d"));
    CALL(open, "/tmp", O_TMPFILE | O_RDWR, 0600);
    CALL(linkat, AT_FDCWD, "/proc/self/fd/6", AT_FDCWD, "b", AT_SYMLINK_FOLLOW);
}

static void attributes(struct script *script)
{
    CALL(setxattr, "in", "user.a", "one", 3, 0);
    CALL(setxattr, "in", "user.a", "longer", 6, 0);
    CALL(getxattr, "in", "user.a", OUT, 64);
    CALL(listxattr, "in", OUT, 64);
    CALL(removexattr, "in", "user.a");
    CALL(chmod, "in", 0600);
    CALL(chown, "in", GUEST_UID, GUEST_GID);
    CALL(utimensat, AT_FDCWD, "in", RECORD(1, 2, 3, UTIME_NOW), 0);
    CALL(utimes, "in", RECORD(1, 2, 3, 4));
    CALL(access, "in", R_OK);
    CALL(statfs, "in", OUT);
    CALL(truncate, "in", 2);
}

static void data(struct script *script)
{
    struct value file = CALL(open, "a", O_RDWR | O_CREAT, 0644);
    CALL(write, file, "text", 4);
    CALL(pwrite64, file, OUT, 16384, 100000);
    CALL(writev, file, RECORD(OUT, 10, OUT, 5000), 2);
    CALL(preadv, file, RECORD(OUT, 10, OUT, 5000), 2, 0);
    CALL(readv, file, OUT + 0x8000, 100);
    CALL(lseek, file, 0, SEEK_HOLE);
    CALL(fallocate, file, 0, 0, 65536);
    CALL(fallocate, file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 100, 8192);
    struct value other = CALL(memfd_create, "name", MFD_ALLOW_SEALING);
    CALL(copy_file_range, file, RECORD(0), other, 0, 8192, 0);
    CALL(sendfile, other, file, 0, 4096);
    CALL(mmap, 0, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, other, 0);
    CALL(pwrite64, other, "more", 4, 100000);
    CALL(fcntl, other, F_ADD_SEALS, F_SEAL_GROW);
    CALL(ftruncate, other, 100);
    CALL(ftruncate, file, 100);
    CALL(dup2, file, 300);
    CALL(fcntl, file, F_DUPFD_CLOEXEC, 700);
    CALL(close_range, 300, 800, CLOSE_RANGE_UNSHARE);
}

static void host_files(struct script *script)
{
    struct value text = CALL(open, "/data/link", O_RDONLY);
    CALL(read, text, OUT, 100);
    CALL(mmap, 0, 4096, PROT_READ, MAP_PRIVATE, text, 0);
    GIVES(-ENOENT, CALL(stat, "/data/missing", OUT));
    struct value folder = CALL(open, "/work", O_RDONLY);
    CALL(getdents64, folder, OUT, 4096);
    struct value file = CALL(openat2, folder, "file", RECORD(O_RDWR), 24);
    CALL(write, file, "new", 3);
    CALL(rename, "/work/file", "/work/a");
    CALL(unlink, "/work/a");
}

static void pipes(struct script *script)
{
    CALL(pipe, OUT);
    CALL(pipe2, OUT, O_DIRECT | O_NONBLOCK);
    CALL(write, 4, OUT, 8192);
    CALL(fcntl, 4, F_SETPIPE_SZ, 256 * KIB);
    CALL(vmsplice, 4, RECORD(OUT, 100), 1, 0);
    CALL(tee, 3, 6, 100, 0);
    CALL(splice, 3, 0, 6, 0, 4097, 0);
    struct value file = CALL(open, "in", O_RDWR);
    CALL(splice, file, 0, 4, 0, 100, 0);
    CALL(splice, 3, 0, file, 0, 8192, 0);
    CALL(ioctl, 5, FIONREAD, OUT);
    CALL(read, 5, OUT, 8192);
    CALL(open, "/proc/self/fd/4", O_WRONLY);
    CALL(fcntl, 3, F_SETOWN, FIRST_TASK);
    CALL(fcntl, 3, F_SETSIG, SIGURG);
    CALL(fcntl, 3, F_SETFL, O_ASYNC);
    CALL(write, 4, "x", 1);
}

static void waiting(struct script *script)
{
    struct value event = CALL(eventfd2, 0, 0), inner = CALL(epoll_create1, 0), outer = CALL(epoll_create, 1);
    CALL(epoll_ctl, inner, EPOLL_CTL_ADD, event, RECORD(EPOLLIN | EPOLLET));
    CALL(epoll_ctl, outer, EPOLL_CTL_ADD, inner, RECORD(EPOLLIN));
    CALL(epoll_ctl, inner, EPOLL_CTL_MOD, event, RECORD(EPOLLIN | EPOLLONESHOT));
    CALL(write, event, RECORD(1), 8);
    CALL(epoll_wait, outer, OUT, 4, 10);
    CALL(epoll_pwait2, inner, OUT, 4, RECORD(0, 1000), RECORD(0), 8);
    CALL(poll, OBJECT(struct pollfd, 3, POLLIN, 0), 1, 10);
    CALL(read, event, OUT, 8);
    CALL(select, 6, RECORD(0x38), RECORD(0x08), 0, RECORD(0, 10));
    BLOCKS(CALL(ppoll, OUT + 0x1000, 200, RECORD(1, 0), RECORD(0), 8));
    BLOCKS(CALL(pselect6, 6, RECORD(0x38), 0, 0, RECORD(1, 0), RECORD(RECORD(0), 8)));
    CALL(epoll_ctl, inner, EPOLL_CTL_DEL, event, 0);
}

static void watches(struct script *script)
{
    struct value watcher = CALL(inotify_init1, IN_NONBLOCK);
    CALL(inotify_add_watch, watcher, ".", IN_ALL_EVENTS);
    struct value watch = CALL(inotify_add_watch, watcher, "in", IN_ALL_EVENTS);
    CALL(creat, "a", 0644);
    CALL(rename, "a", "b");
    CALL(read, watcher, OUT, 4096);
    CALL(inotify_rm_watch, watcher, watch);
    CALL(unlink, "in");
}

static void locks(struct script *script)
{
    struct value file = CALL(open, "in", O_RDWR), again = CALL(open, "in", O_RDWR);
    CALL(flock, file, LOCK_SH);
    CALL(flock, file, LOCK_EX);
    CALL(fcntl, file, F_SETLK, RECORD(F_WRLCK, 0, 100));
    CALL(fcntl, file, F_SETLK, RECORD(F_RDLCK, 10, 10));
    CALL(fcntl, file, F_SETLK, RECORD(F_UNLCK, 50, 10));
    CALL(fcntl, again, F_OFD_GETLK, RECORD(F_WRLCK, 0, 0));
    CALL(fcntl, again, F_OFD_SETLK, RECORD(F_RDLCK, 200, 0));
    CALL(fork);
    AS(3);
    BLOCKS(CALL(fcntl, file, F_SETLKW, RECORD(F_WRLCK, 0, 5)));
    AS(2);
    CALL(close, file);
}

static void terminals(struct script *script)
{
    struct value master = CALL(open, "/dev/ptmx", O_RDWR);
    CALL(ioctl, master, TIOCSPTLCK, RECORD(0));
    CALL(fork);
    AS(3);
    CALL(setsid);
    struct value slave = CALL(open, "/dev/pts/0", O_RDWR);
    CALL(open, "/dev/tty", O_RDWR);
    CALL(write, master, "one tw\177\027\026\003\022\tx\025line\n", 19);
    CALL(read, slave, OUT, 100);
    CALL(write, slave, "a\tb\n", 4);
    CALL(read, master, OUT, 100);
    CALL(ioctl, slave, TCGETS, OUT);
    CALL(ioctl, slave, TCSETS, OBJECT(struct terminal_modes, .keys[VTIME] = 1));
    CALL(ioctl, slave, TIOCSWINSZ, RECORD(0x500018));
    CALL(ioctl, slave, TIOCSPGRP, RECORD(3));
    CALL(ioctl, slave, TCFLSH, TCIOFLUSH);
    CALL(ioctl, slave, TCXONC, TCOOFF);
    CALL(ioctl, master, TIOCPKT, RECORD(1));
    CALL(ioctl, master, TIOCGPTPEER, O_RDWR);
    BLOCKS(CALL(read, slave, OUT, 100));
    AS(2);
    CALL(close, master);
}

static void streams(struct script *script)
{
    CALL(write, 1, "out\n", 4);
    CALL(write, 2, OUT, 100000);
    ACT(ACTION_TYPE, "typed\n", 6);
    CALL(read, 0, OUT, 100);
    CALL(fstat, 1, OUT);
    CALL(rt_sigaction, SIGINT, RECORD(TINY_TEXT, HAS_RESTORER, TINY_TEXT), 0, 8);
    ACT(ACTION_KEY, 0);
    struct value noise = CALL(open, "/dev/urandom", O_RDONLY);
    CALL(read, noise, OUT, 100);
}

static void process_files(struct script *script)
{
    static const char *const paths[] = {"/proc/self/status",     "/proc/self/smaps",
                                        "/proc/self/stat",       "/proc/self/cmdline",
                                        "/proc/self/fdinfo/0",   "/proc/self/task/2/limits",
                                        "/proc/meminfo",         "/proc/net/unix",
                                        "/proc/glovebox/policy", "/sys/devices/system/cpu/online"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct value file = CALL(open, paths[i], O_RDONLY);
        CALL(read, file, OUT, 4096);
    }
    CALL(readlink, "/proc/self/exe", OUT, 256);
    struct value folder = CALL(open, "/proc/self/fd", O_RDONLY);
    CALL(getdents64, folder, OUT, 4096);
    struct value name = CALL(open, "/proc/self/comm", O_WRONLY);
    CALL(write, name, "name", 4);
}

const struct scenario file_scenarios[] = {
    {"names", names, OPTION_COLLECT},
    {"attributes", attributes, OPTION_TRACE},
    {"data", data, OPTION_COLLECT},
    {"host_files", host_files, 0},
    {"pipes", pipes, 0},
    {"waiting", waiting, 0},
    {"watches", watches, 0},
    {"locks", locks, 0},
    {"terminals", terminals, 0},
    {"streams", streams, 0},
    {"console", streams, OPTION_CONSOLE},
    {"process_files", process_files, 0},
    {NULL, NULL, 0},
};
