/* The name check on TLS. */
#include "tests/support/test.h"
#include "tests/unit/support/traffic.h"

enum { CHANGE_CIPHER = 20, ALERT, HANDSHAKE, DATA };
enum { WHOLE = 16384 };

struct bytes {
    char data[2048];
    size_t size;
};

static char stream[256 * KIB];
static size_t stream_size;

static void put_number(struct bytes *to, size_t value, int width)
{
    while (width--)
        to->data[to->size++] = value >> (8 * width);
}

static void put_vector(struct bytes *to, int width, const void *data, size_t size)
{
    put_number(to, size, width);
    memcpy(to->data + to->size, data, size);
    to->size += size;
}

/* Commas part the names of one extension, and spaces part extensions. GREASE and ECH surround them. */
static struct bytes hello(const char *names)
{
    struct bytes extensions = {0}, list = {0}, body = {.data = {3, 3}, .size = 34}, message = {0};
    put_number(&extensions, 0x0a0a0000, 4);
    while (*names) {
        size_t length = strcspn(names, ", ");
        put_number(&list, 0, 1);
        put_vector(&list, 2, names, length);
        if (names[length] != ',') {
            put_number(&extensions, list.size + 2, 4);
            put_vector(&extensions, 2, list.data, list.size);
            list.size = 0;
        }
        names += length + (names[length] != '\0');
    }
    put_number(&extensions, 0xfe0d, 2);
    put_vector(&extensions, 2, "a sealed inner hello for evil.test", 34);
    put_vector(&body, 1, "session", 7);
    put_vector(&body, 2, "\x1a\x1a\x13\x01", 4);
    put_vector(&body, 1, "", 1);
    put_vector(&body, 2, extensions.data, extensions.size);
    put_number(&message, 1, 1);
    put_vector(&message, 3, body.data, body.size);
    return message;
}

static void add_record(int type, const char *data, size_t size)
{
    char header[] = {type, 3, 3, size >> 8, size};
    memcpy(mempcpy(stream + stream_size, header, sizeof header), data, size);
    stream_size += sizeof header + size;
}

static void add_message(struct bytes message, size_t record_size)
{
    for (size_t at = 0; at < message.size; at += record_size)
        add_record(HANDSHAKE, message.data + at, MIN(record_size, message.size - at));
}

static void start_with_hello(void)
{
    add_message(hello("good.test"), WHOLE);
}

/* Each of these empties the stream. */
static void expect_pass(void)
{
    traffic_passes(stream, stream_size);
    stream_size = 0;
}

static size_t expect_denial(const char *words)
{
    size_t passed = traffic_denied(stream, stream_size, SNIFF_DENIED_TLS, words);
    stream_size = 0;
    return passed;
}

TEST(every_server_name_is_judged_in_records_of_any_size)
{
    static const char *const allowed[] = {"", "good.test", "A.Good.Test.", "good.test,a.good.test"};
    static const char *const denied[] = {"evil.test", "good.test,evil.test", "good.test evil.test",
                                         "evil.test good.test", "evil.test/.good.test"};
    for (size_t record_size = 1; record_size < 160; record_size++) {
        for (size_t index = 0; index < COUNT_OF(allowed); index++) {
            add_message(hello(allowed[index]), record_size);
            expect_pass();
        }
        for (size_t index = 0; index < COUNT_OF(denied); index++) {
            add_message(hello(denied[index]), record_size);
            ck_assert_uint_le(expect_denial("evil.test"), 1);
        }
    }
}
END_TEST

static void add_retry(int between, const char *names, size_t record_size)
{
    start_with_hello();
    if (between)
        add_record(between, "\1", 1);
    add_message(hello(names), record_size);
}

TEST(a_second_hello_is_judged)
{
    static const int between[] = {0, CHANGE_CIPHER, ALERT, DATA};
    for (size_t index = 0; index < COUNT_OF(between); index++)
        for (size_t record_size = 1; record_size < 160; record_size += 13) {
            add_retry(between[index], "good.test", record_size);
            expect_pass();
            add_retry(between[index], "evil.test", record_size);
            expect_denial("evil.test");
        }
}
END_TEST

TEST(an_encrypted_finished_passes_and_nothing_hides_behind_it)
{
    for (int first = 0; first < 256; first++) {
        char finished[40] = {first};
        start_with_hello();
        if (first % 2)
            add_record(HANDSHAKE, "\x0b\0\0\1c\x10\0\0\1k", 10);
        add_record(CHANGE_CIPHER, "\1", 1);
        add_record(HANDSHAKE, finished, sizeof finished);
        add_record(DATA, "sealed", 6);
        expect_pass();
    }
    struct bytes disguised = hello("evil.test");
    disguised.data[4] = 4;
    for (size_t record_size = 64; record_size <= 256; record_size *= 4) {
        start_with_hello();
        add_record(CHANGE_CIPHER, "\1", 1);
        add_message(disguised, record_size);
        expect_denial(record_size == 64 ? "renegotiation" : "evil.test");
    }
}
END_TEST

TEST(a_hello_is_judged_with_any_record_version_and_inside_a_tunnel)
{
    add_message(hello("evil.test"), 10);
    stream[1] = 0;
    expect_denial("evil.test");
    stream_size = stpcpy(stream, "CONNECT good.test:443 HTTP/1.0\r\n\r\n") - stream;
    add_message(hello("evil.test"), WHOLE);
    expect_denial("evil.test");
}
END_TEST

TEST(a_hello_must_be_whole)
{
    struct bytes whole = hello("good.test");
    size_t before_extensions = 4 + 34 + 8 + 6 + 2;
    for (size_t size = 4; size < whole.size; size++) {
        struct bytes cut = whole;
        cut.size = size;
        add_message(cut, WHOLE);
        expect_denial("unfinished");
        cut.data[3] = size - 4;
        add_message(cut, WHOLE);
        if (size == before_extensions)
            expect_pass();
        else
            expect_denial("malformed");
    }
}
END_TEST

TEST(malformed_streams_are_denied)
{
    add_record(ALERT, "\1\0", 2);
    expect_denial("does not start");
    add_record(HANDSHAKE, "\0\0\0\0", 4);
    expect_denial("does not start");
    add_record(HANDSHAKE, "", 0);
    expect_denial("empty");
    add_record(HANDSHAKE, "\1", 1);
    add_record(DATA, "x", 1);
    expect_denial("interrupted");
    start_with_hello();
    add_record('G', "x", 1);
    expect_denial("malformed TLS record");
    struct bytes endless = {.data = {1, 127}, .size = sizeof endless.data};
    while (stream_size <= 128 * KIB)
        add_message(endless, WHOLE);
    expect_denial("oversized");
}
END_TEST

TEST(application_data_passes_with_no_copy)
{
    start_with_hello();
    size_t greeting = stream_size, size;
    for (int record = 0; record < 9; record++)
        add_record(DATA, "ab", record % 3);
    struct sniffer *sniffer = traffic_sniffer();
    const char *out;
    sniffer_feed(sniffer, stream, greeting, &out, &size);
    for (size_t at = greeting; at < stream_size; at += 3) {
        ck_assert_int_eq(sniffer_feed(sniffer, stream + at, 3, &out, &size), SNIFF_PASS);
        ck_assert(out == stream + at && size == 3);
    }
    sniffer_free(sniffer);
    stream_size = 0;
}
END_TEST

TEST(mutated_handshakes_are_judged_alike_in_any_pieces)
{
    add_retry(CHANGE_CIPHER, "good.test,a.good.test", 50);
    add_record(DATA, "sealed", 6);
    traffic_mutate(stream, stream_size);
    stream_size = 0;
}
END_TEST
