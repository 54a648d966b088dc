/* The broker's standard streams, with the test in the place of a sentry that may lie. */
#include "host/broker/relay.h"
#include "tests/support/test.h"

#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static struct loop loop;
static struct relay relay;
static int channel[2], input[2], output[2];

static void start(uint64_t limit)
{
    OK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, channel));
    OK(pipe(input));
    OK(pipe(output));
    relay_start(&relay, &loop, channel[0], (int[]){input[0], output[1], output[1]}, limit);
}

static void send_record(uint32_t kind, uint32_t claimed, const void *data, size_t size)
{
    struct stream_record record = {kind, claimed};
    struct iovec parts[] = {{&record, sizeof record}, {(void *)data, size}};
    OK(sendmsg(channel[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0));
    loop_wait(&loop, 0);
}

TEST(output_is_cut_at_the_limit_across_both_streams)
{
    start(5);
    send_record(STREAM_STDOUT, 3, "abc", 3);
    ck_assert(!relay.over_limit);
    send_record(STREAM_STDERR, 3, "def", 3);
    ck_assert(relay.over_limit);
    char text[16] = "";
    OK(read(output[0], text, sizeof text));
    ck_assert_str_eq(text, "abcde");
}
END_TEST

TEST(a_record_longer_than_its_message_is_a_violation)
{
    start(100);
    send_record(STREAM_STDOUT, 50, "abc", 3);
    ck_assert(relay.violated && relay_idle(&relay));
}
END_TEST

TEST(a_record_for_the_other_direction_is_a_violation)
{
    start(100);
    send_record(STREAM_STDIN, 3, "abc", 3);
    ck_assert(relay.violated && relay_idle(&relay));
}
END_TEST

TEST(a_stalled_reader_blocks_nothing_and_the_window_is_enforced)
{
    static const char block[STREAM_MESSAGE_MAX / 2];
    start(GIB);
    int capacity = OK(fcntl(output[1], F_GETPIPE_SZ));
    size_t sent = 0;
    for (; !relay.violated; sent += sizeof block) {
        ck_assert_uint_le(sent, (size_t)capacity + STREAM_WINDOW);
        send_record(STREAM_STDOUT, sizeof block, block, sizeof block);
    }
    ck_assert_uint_ge(sent, STREAM_WINDOW);
    ck_assert(!(OK(fcntl(output[1], F_GETFL)) & O_NONBLOCK));
}
END_TEST

TEST(input_is_read_only_on_request)
{
    start(100);
    OK(write(input[1], "line", 4));
    loop_wait(&loop, 0);
    char message[64] = "";
    FAILS(read(channel[1], message, sizeof message), EAGAIN);

    send_record(STREAM_REQUEST, 0, NULL, 0);
    loop_wait(&loop, 0);
    OK(read(channel[1], message, sizeof message));
    ck_assert_str_eq(message + sizeof(struct stream_record), "line");
}
END_TEST
