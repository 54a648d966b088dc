/* Ptys: their life, their ioctls and the line discipline. */
#include "tests/syscalls/support/terminals.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static int number_from(int fd, unsigned long request)
{
    int number = -1;
    OK(ioctl(fd, request, &number));
    return number;
}

static void check_line(struct pty pty, const char *typed, const char *echoed, const char *line)
{
    put_text(pty.master, typed);
    await_text(pty.master, echoed);
    ck_assert_str_eq(get_text(pty.slave), line);
}

static void make_raw(int fd, cc_t minimum, cc_t time)
{
    struct termios modes;
    OK(tcgetattr(fd, &modes));
    cfmakeraw(&modes);
    modes.c_cc[VMIN] = minimum;
    modes.c_cc[VTIME] = time;
    OK(tcsetattr(fd, TCSANOW, &modes));
}

TEST(a_slave_is_locked_at_first_and_has_a_name_while_its_master_is_open)
{
    int master = OK(open("/dev/ptmx", O_RDWR));
    const char *name = ptsname(master);
    ck_assert_int_eq(number_from(master, TIOCGPTLCK), 1);
    FAILS(open(name, O_RDWR | O_NOCTTY), EIO);
    OK(unlockpt(master));
    int slave = OK(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    ck_assert_str_eq(ttyname(slave), name);
    ck_assert_int_eq(fcntl(slave, F_GETFD), FD_CLOEXEC);
    struct stat status;
    OK(fstat(slave, &status));
    ck_assert_uint_eq(status.st_rdev, makedev(136, number_from(master, TIOCGPTN)));
    FAILS(ioctl(slave, TIOCGPTN, &master), ENOTTY);
    FAILS(lseek(slave, 0, SEEK_SET), ESPIPE);
    ck_assert_int_eq(ioctl(slave, TIOCSTI, "x"), -1);
    OK(close(master));
    FAILS(stat(name, &status), ENOENT);
}

TEST(modes_start_as_on_linux_and_both_ends_share_them)
{
    struct pty pty = pty_open();
    struct termios modes;
    OK(tcgetattr(pty.master, &modes));
    ck_assert_uint_eq(modes.c_iflag, ICRNL | IXON);
    ck_assert_uint_eq(modes.c_oflag, OPOST | ONLCR);
    ck_assert_uint_eq(modes.c_lflag, ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL | ECHOKE | IEXTEN);
    modes.c_cflag = B9600 | CS7 | PARENB;
    (void)tcsetattr(pty.master, TCSANOW, &modes);
    uint32_t long_modes[11]; /* struct termios2 */
    OK(ioctl(pty.slave, _IOR('T', 0x2a, long_modes), long_modes));
    ck_assert_uint_eq(long_modes[2], B9600 | CS8 | CREAD);
    ck_assert_uint_eq(long_modes[10], 9600);
    FAILS(ioctl(pty.slave, TCSETS, UNMAPPED), EFAULT);
    FAILS(tcflush(pty.slave, 3), EINVAL);
    FAILS(tcflow(pty.slave, 4), EINVAL);
}

TEST(editing_keys_change_the_line_and_its_echo)
{
    struct pty pty = pty_open();
    check_line(pty, "ab\177c\r", "ab\b \bc\r\n", "ac\n");
    check_line(pty, "a b_ \027\n", "a b_ \b \b\b \b\b \b\r\n", "a \n");
    check_line(pty, "a\001\025z\n", "a^A\b \b\b \b\b \bz\r\n", "z\n");
    check_line(pty, "abc\t\177\n", "abc\t\b\b\b\b\b\r\n", "abc\n");
    check_line(pty, "\026\003\022\n", "^\b^C^R\r\n^C\r\n", "\003\n");
    CHANGE_MODES(pty.slave, c_iflag, IUTF8, 0);
    check_line(pty, "aé\177\n", "aé\b \b\r\n", "a\n");
}

TEST(each_kind_of_echo_shows_erasure_in_its_own_way)
{
    struct pty pty = pty_open();
    CHANGE_MODES(pty.slave, c_lflag, 0, ECHOE);
    check_line(pty, "ab\177\025c\n", "ab^?^U\r\nc\r\n", "c\n");
    CHANGE_MODES(pty.slave, c_lflag, ECHOPRT, 0);
    check_line(pty, "abc\177\177d\n", "abc\\cb/d\r\n", "ad\n");
    CHANGE_MODES(pty.slave, c_lflag, ECHONL, ECHO);
    check_line(pty, "secret\n", "\r\n", "secret\n");
}

TEST(a_read_gives_one_line_and_eof_ends_one_without_a_byte)
{
    struct pty pty = pty_open();
    put_text(pty.master, "a\nbc\004\004d\ne");
    await_text(pty.master, "a\r\nbcd\r\ne");
    ck_assert_int_eq(number_from(pty.slave, FIONREAD), 6);
    ck_assert_str_eq(get_text(pty.slave), "a\n");
    await_text(pty.slave, "bc");
    ck_assert_str_eq(get_text(pty.slave), "");
    ck_assert_str_eq(get_text(pty.slave), "d\n");
    ck_assert_int_eq(events_of(pty.slave), POLLOUT);
    make_raw(pty.slave, 1, 0);
    ck_assert_str_eq(get_text(pty.slave), "e");
}

TEST(an_overlong_line_is_cut)
{
    struct pty pty = pty_open();
    CHANGE_MODES(pty.slave, c_lflag, 0, ECHO);
    char line[5001] = "";
    memset(line, 'x', sizeof line - 1);
    put_text(pty.master, line);
    put_text(pty.master, "\n");
    ck_assert_int_eq(read(pty.slave, line, sizeof line), 4096);
    ck_assert_int_eq(line[4095], '\n');
}

TEST(input_and_output_are_mapped)
{
    struct pty pty = pty_open();
    CHANGE_MODES(pty.slave, c_iflag, IGNCR | ISTRIP | IUCLC, 0);
    check_line(pty, "A\r\xe2\n", "ab\r\n", "ab\n");
    CHANGE_MODES(pty.slave, c_oflag, XTABS | OLCUC | ONOCR, 0);
    put_text(pty.slave, "\rab\tc\n");
    await_text(pty.master, "AB      C\r\n");
}

TEST(vmin_and_vtime_decide_when_a_raw_read_ends)
{
    struct pty pty = pty_open();
    make_raw(pty.slave, 0, 0);
    ck_assert_str_eq(get_text(pty.slave), "");
    make_raw(pty.slave, 0, 1);
    ck_assert_str_eq(get_text(pty.slave), "");
    make_raw(pty.slave, 3, 1);
    put_text(pty.master, "a");
    ck_assert_str_eq(get_text(pty.slave), "a");
    make_raw(pty.slave, 3, 0);
    put_text(pty.master, "bc");
    ck_assert_int_eq(events_of(pty.slave), POLLOUT);
    put_text(pty.master, "d");
    ck_assert_str_eq(get_text(pty.slave), "bcd");
}

TEST(stopped_output_waits_and_packet_mode_reports_it)
{
    struct pty pty = pty_open();
    OK(ioctl(pty.master, TIOCPKT, &(int){1}));
    OK(fcntl(pty.slave, F_SETFL, O_NONBLOCK));
    put_text(pty.master, "\023");
    await_text(pty.master, (char[]){TIOCPKT_STOP, 0});
    FAILS(write(pty.slave, "x", 1), EAGAIN);
    put_text(pty.master, "\021");
    await_text(pty.master, (char[]){TIOCPKT_START, 0});
    OK(tcflush(pty.slave, TCIOFLUSH));
    await_text(pty.master, (char[]){TIOCPKT_FLUSHREAD | TIOCPKT_FLUSHWRITE, 0});
    put_text(pty.slave, "x");
    char packet[8];
    ck_assert_int_eq(read(pty.master, packet, sizeof packet), 2);
    ck_assert_mem_eq(packet, "\0x", 2);
}

TEST(nothing_is_lost_when_a_writer_outruns_the_reader)
{
    static char sent[100000], received[sizeof sent];
    for (size_t i = 0; i < sizeof sent; i++)
        sent[i] = (char)(i % 251);
    struct pty pty = pty_open();
    make_raw(pty.slave, 1, 0);
    const int ends[] = {pty.master, pty.slave};
    for (int from = 0; from < 2; from++) {
        pid_t writer = child_fork();
        if (!writer)
            _exit(write(ends[from], sent, sizeof sent) != sizeof sent);
        for (size_t done = 0; done < sizeof sent;)
            done += (size_t)OK(read(ends[!from], received + done, sizeof sent - done));
        ck_assert(!memcmp(sent, received, sizeof sent));
        ASSERT_EXITS(writer, 0);
    }
}

TEST(the_master_drains_and_then_fails_until_a_slave_opens_again)
{
    struct pty pty = pty_open();
    put_text(pty.slave, "last");
    OK(close(pty.slave));
    await_text(pty.master, "last");
    FAILS(read(pty.master, &(char){0}, 1), EIO);
    ck_assert_int_eq(events_of(pty.master), POLLOUT | POLLHUP);
    OK(open(pty.name, O_RDWR | O_NOCTTY));
    ck_assert_int_eq(events_of(pty.master), POLLOUT);
}

TEST(closing_the_master_hangs_the_slave_up)
{
    struct pty pty = pty_open();
    put_text(pty.master, "unread\n");
    OK(close(pty.master));
    ck_assert_str_eq(get_text(pty.slave), "");
    FAILS(write(pty.slave, "x", 1), EIO);
    FAILS(tcgetattr(pty.slave, &(struct termios){0}), EIO);
    ck_assert_int_eq(events_of(pty.slave), POLLIN | POLLOUT | POLLERR | POLLHUP);
}
