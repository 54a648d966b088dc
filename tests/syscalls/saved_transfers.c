/* Reads, writes and opens that are blocked across a snapshot, often partway. */
#include "tests/syscalls/support/interlude.h"
#include "tests/syscalls/support/sockets.h"
#include "tests/syscalls/support/terminals.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { LARGE = 1 << 20, SMALL_BUFFER = 100000 };

static unsigned char sent[LARGE], received[LARGE];

static long pattern(void)
{
    for (unsigned i = 0; i < LARGE; i++)
        sent[i] = (unsigned char)(i * 2654435761U >> 24);
    return (long)sent;
}

static void read_range(int fd, size_t from, size_t to)
{
    for (long size; from < to; from += (size_t)size)
        ck_assert_int_gt(size = OK(read(fd, received + from, to - from)), 0);
}

/* The second interlude finds a call that has been restored once already. */
static void expect_all_once(struct blocked *writer, int fd)
{
    interlude();
    read_range(fd, 0, LARGE / 3);
    interlude();
    read_range(fd, LARGE / 3, LARGE);
    ck_assert_int_eq(result_of(writer), LARGE);
    ck_assert(!memcmp(sent, received, LARGE));
    ck_assert_int_eq(events_of(fd) & POLLIN, 0);
}

static struct pair narrow(struct pair pair)
{
    OK(set_number(pair.near, SOL_SOCKET, SO_SNDBUF, SMALL_BUFFER));
    OK(set_number(pair.far, SOL_SOCKET, SO_RCVBUF, SMALL_BUFFER));
    return pair;
}

TEST(a_write_to_a_pipe_goes_on)
{
    struct ends pipe = pipe_ends(0);
    struct iovec parts[] = {{sent, 1000}, {sent + 1000, LARGE - 1000}};
    pattern();
    expect_all_once(BLOCK_IN(SYS_writev, pipe.writer, (long)parts, 2), pipe.reader);
}

TEST(a_write_to_a_terminal_goes_on)
{
    struct pty pty = pty_open();
    CHANGE_MODES(pty.slave, c_oflag, 0, OPOST);
    expect_all_once(BLOCK_IN(SYS_write, pty.slave, pattern(), LARGE), pty.master);
}

TEST(a_send_goes_on)
{
    struct pair pair = narrow(tcp_pair(AF_INET));
    expect_all_once(BLOCK_IN(SYS_sendto, pair.near, pattern(), LARGE), pair.far);
    expect_all_once(BLOCK_IN(SYS_write, pair.near, pattern(), LARGE), pair.far);
}

TEST(sendfile_goes_on_with_either_offset)
{
    int file = file_holding("file", "skip", O_RDWR | O_APPEND);
    pattern();
    ck_assert_int_eq(write(file, sent, LARGE), LARGE);
    struct pair pair = narrow(tcp_pair(AF_INET));
    off_t offset = 4;
    expect_all_once(BLOCK_IN(SYS_sendfile, pair.near, file, (long)&offset, LARGE), pair.far);
    ck_assert_int_eq(offset, 4 + LARGE);
    OK(lseek(file, 4, SEEK_SET));
    expect_all_once(BLOCK_IN(SYS_sendfile, pair.near, file, 0, LARGE), pair.far);
    ck_assert_int_eq(lseek(file, 0, SEEK_CUR), 4 + LARGE);
}

TEST(rights_are_sent_once)
{
    struct pair pair = narrow(unix_pair(SOCK_STREAM));
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &(int){STDIN_FILENO}, sizeof(int));
    struct iovec all = {sent, LARGE};
    struct msghdr out = {
        .msg_iov = &all, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    struct blocked *sender = BLOCK_IN(SYS_sendmsg, pair.near, (long)&out);
    interlude();
    int with_rights = 0;
    for (long left = LARGE; left;) {
        struct msghdr in = {.msg_iov = &(struct iovec){received, LARGE}, .msg_iovlen = 1};
        left -= OK(recvmsg(pair.far, &in, 0));
        with_rights += (in.msg_flags & MSG_CTRUNC) != 0;
    }
    ck_assert_int_eq(result_of(sender), LARGE);
    ck_assert_int_eq(with_rights, 1);
}

TEST(receives_keep_what_they_have)
{
    struct pair pairs[] = {tcp_pair(AF_INET), unix_pair(SOCK_STREAM), tcp_pair(AF_INET),
                           unix_pair(SOCK_STREAM)};
    int flags[] = {MSG_WAITALL, MSG_WAITALL, MSG_WAITALL | MSG_PEEK, 0};
    OK(set_number(pairs[3].far, SOL_SOCKET, SO_RCVLOWAT, 6));
    char texts[4][16] = {0};
    struct blocked *receivers[4];
    for (int i = 0; i < 4; i++) {
        send_text(pairs[i].near, "abc", 0);
        receivers[i] = flags[i] ? BLOCK_IN(SYS_recvfrom, pairs[i].far, (long)texts[i], 6, flags[i])
                                : BLOCK_IN(SYS_read, pairs[i].far, (long)texts[i], 15);
    }
    interlude();
    for (int i = 0; i < 4; i++) {
        send_text(pairs[i].near, "def", 0);
        ck_assert_int_eq(result_of(receivers[i]), 6);
        ck_assert_str_eq(texts[i], "abcdef");
    }
}

TEST(a_terminal_read_keeps_counting_to_its_minimum)
{
    struct pty pty = pty_open();
    struct termios modes;
    OK(tcgetattr(pty.slave, &modes));
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = 4;
    OK(tcsetattr(pty.slave, TCSANOW, &modes));
    char text[16] = "";
    put_text(pty.master, "ab");
    struct blocked *reader = BLOCK_IN(SYS_read, pty.slave, (long)text, 15);
    interlude();
    put_text(pty.master, "cd");
    ck_assert_int_eq(result_of(reader), 4);
    ck_assert_str_eq(text, "abcd");
}

TEST(batches_of_messages_go_on)
{
    enum { COUNT = 40, SIZE = LARGE / COUNT };
    struct iovec parts[2][COUNT];
    struct mmsghdr out[COUNT] = {0}, in[COUNT] = {0};
    pattern();
    for (size_t i = 0; i < COUNT; i++) {
        parts[0][i] = (struct iovec){sent + i * SIZE, SIZE};
        parts[1][i] = (struct iovec){received + i * SIZE, SIZE};
        out[i].msg_hdr = (struct msghdr){.msg_iov = &parts[0][i], .msg_iovlen = 1};
        in[i].msg_hdr = (struct msghdr){.msg_iov = &parts[1][i], .msg_iovlen = 1};
    }
    struct pair pair = narrow(unix_pair(SOCK_SEQPACKET));
    struct blocked *sender = BLOCK_IN(SYS_sendmmsg, pair.near, (long)out, COUNT - 1);
    interlude();
    struct blocked *receiver = BLOCK_IN(SYS_recvmmsg, pair.far, (long)in, COUNT);
    ck_assert_int_eq(result_of(sender), COUNT - 1);
    interlude();
    ck_assert_int_eq(sendmmsg(pair.near, &out[COUNT - 1], 1, 0), 1);
    ck_assert_int_eq(result_of(receiver), COUNT);
    ck_assert(!memcmp(sent, received, (size_t)COUNT * SIZE));
}

TEST(a_call_keeps_a_file_whose_descriptor_was_closed)
{
    struct ends pipe = pipe_ends(0), onward = pipe_ends(0);
    struct blocked *splicer = BLOCK_IN(SYS_splice, pipe.reader, 0, onward.writer, 0, 100);
    OK(close(pipe.reader));
    OK(close(onward.writer));
    interlude();
    put_text(pipe.writer, "text");
    ck_assert_int_eq(result_of(splicer), 4);
    ck_assert_str_eq(get_text(onward.reader), "text");
}

TEST(opens_of_fifos_still_wait_for_a_partner)
{
    OK(mkfifo("in", 0600));
    OK(mkfifo("out", 0600));
    struct blocked *reader = BLOCK_IN(SYS_open, (long)"in", O_RDONLY);
    struct blocked *writer = BLOCK_IN(SYS_open, (long)"out", O_WRONLY);
    interlude();
    ck_assert(!has_returned(reader) && !has_returned(writer));
    OK(close(OK(open("in", O_WRONLY | O_NONBLOCK))));
    OK(close((int)result_of(reader)));
    FAILS(open("in", O_WRONLY | O_NONBLOCK), ENXIO);
    int out = OK(open("out", O_RDONLY));
    OK(close((int)result_of(writer)));
    ck_assert_str_eq(get_text(out), "");
}

TEST(connects_and_accepts_still_wait)
{
    int full = listening_socket(SOCK_STREAM, path_name("full"), 0);
    connected_socket(SOCK_STREAM, path_name("full"));
    struct name name = path_name("full");
    struct blocked *connector =
        BLOCK_IN(SYS_connect, socket(AF_UNIX, SOCK_STREAM, 0), (long)&name.any, name.size);
    int idle = listening_socket(SOCK_STREAM, loopback_name(AF_INET), 1);
    struct blocked *acceptor = BLOCK_IN(SYS_accept, idle);
    interlude();
    ck_assert(!has_returned(connector) && !has_returned(acceptor));
    OK(accept(full, NULL, NULL));
    ck_assert_int_eq(result_of(connector), 0);
    send_text(connected_socket(SOCK_STREAM, name_of(idle)), "hello", 0);
    expect_text((int)result_of(acceptor), "hello", 0);
}

TEST(lock_waits_still_wait)
{
    int holder = file_holding("file", "text", O_RDWR), other = OK(open("file", O_RDWR));
    struct flock all = {.l_type = F_WRLCK};
    OK(flock(holder, LOCK_EX));
    OK(fcntl(holder, F_OFD_SETLK, &all));
    struct blocked *whole = BLOCK_IN(SYS_flock, other, LOCK_SH);
    struct blocked *range = BLOCK_IN(SYS_fcntl, other, F_OFD_SETLKW, (long)&all);
    interlude();
    ck_assert(!has_returned(whole) && !has_returned(range));
    OK(close(holder));
    ck_assert_int_eq(result_of(whole), 0);
    ck_assert_int_eq(result_of(range), 0);
}
