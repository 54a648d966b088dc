/* The resolver's answers, with the test as the broker. */
#include "net/egress/resolver.h"
#include "net/egress/stand_ins.h"
#include "tests/support/test.h"
#include "tests/unit/support/broker.h"

#include <stdio.h>

#define RESOLVER htonl(0x7f000035)
#define QUERY "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define REPLY(code, answers) "\x12\x34\x81" code "\0\1\0" answers "\0\0\0\0"
#define SITE "\4SiTe\4test\0"
#define A "\0\1\0\1"
#define AAAA "\0\x1c\0\1"
#define PTR "\0\x0c\0\1"
#define RECORD(type) "\xc0\x0c" type "\0\0\0\0"
#define SITE_ADDRESS REPLY("\x80", "\1") SITE A RECORD(A) "\0\4\xc6\x12\0\1"

#define SEND(text) ck_assert_int_eq(guest_send(network, guest, text, sizeof(text) - 1), sizeof(text) - 1)
#define EXPECT(text) expect(text, sizeof(text) - 1)

static struct fake_broker broker;
static struct network *const network = &broker.network;
static struct socket *guest;

static void start(int type)
{
    fake_broker_open(&broker);
    guest = guest_socket(network, AF_INET, type);
    ck_assert_int_eq(guest_connect(network, guest, RESOLVER, 53), type == SOCK_STREAM ? -EINPROGRESS : 0);
}

static void expect(const char *expected, size_t size)
{
    char answer[DNS_ANSWER_BYTES];
    fake_broker_settle(&broker);
    ck_assert_int_eq(guest_receive(network, guest, answer, sizeof answer), (long)size);
    ck_assert_mem_eq(answer, expected, size);
}

TEST(each_query_asks_the_broker_and_a_name_keeps_its_address)
{
    start(SOCK_DGRAM);
    for (int round = 0; round < 2; round++) {
        fake_broker_answer(&broker, 0, -1);
        SEND(QUERY SITE A);
        EXPECT(SITE_ADDRESS);
        fake_broker_answer(&broker, -EACCES, -1);
        SEND(QUERY SITE A);
        EXPECT(REPLY("\x85", "\0") SITE A);
    }
    ck_assert_str_eq(fake_broker_question(&broker), "site.test:0");
    ck_assert_uint_eq(network->denials, 0);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_stand_in_resolves_back_to_its_name)
{
    start(SOCK_DGRAM);
    in_addr_t address;
    stand_in_assign(network->net, "site.test", &address);
#define REVERSED "\0011\0010\00218\003198\7in-addr\4ARPA\0"
    SEND(QUERY REVERSED PTR);
    EXPECT(REPLY("\x80", "\1") REVERSED PTR RECORD(PTR) "\0\x0b\4site\4test\0");
    fake_broker_close(&broker);
}
END_TEST

TEST(a_name_that_is_not_plain_text_is_reported_and_never_asked_about)
{
    start(SOCK_DGRAM);
    SEND(QUERY "\11site.test\0" A);
    EXPECT(REPLY("\x85", "\0") "\11site.test\0" A);
    ck_assert_str_eq(network->last_denial, "dns site\\046test");
    ck_assert_str_eq(fake_broker_question(&broker), "");
    fake_broker_close(&broker);
}
END_TEST

TEST(a_later_version_of_edns_is_declined)
{
    start(SOCK_DGRAM);
    SEND("\x12\x34\1\0\0\1\0\0\0\0\0\1" SITE A "\0\0\x29\x10\0\0\1\0\0\0\0");
    EXPECT("\x12\x34\x81\x80\0\1\0\0\0\0\0\1" SITE A "\0\0\x29\2\0\1\0\0\0\0\0");
    fake_broker_close(&broker);
}
END_TEST

TEST(one_connection_carries_many_queries_however_they_are_cut)
{
    start(SOCK_STREAM);
    for (int i = 0; i < 3; i++)
        fake_broker_answer(&broker, 0, -1);
    SEND("\0\x1b" QUERY SITE A "\0\x1b" QUERY SITE AAAA "\0");
    EXPECT("\0\x2b" SITE_ADDRESS "\0\x1b" REPLY("\x80", "\0") SITE AAAA);
    SEND("\x1b" QUERY);
    fake_broker_settle(&broker);
    SEND(SITE A);
    guest->ops->shutdown(guest, SHUT_WR);
    EXPECT("\0\x2b" SITE_ADDRESS);
    EXPECT("");
    ck_assert(list_empty(&network->net->far_ends));
    fake_broker_close(&broker);
}
END_TEST

TEST(an_oversized_query_resets_the_connection)
{
    start(SOCK_STREAM);
    SEND("\xff\xff");
    fake_broker_settle(&broker);
    ck_assert_int_eq(socket_take_error(guest), -ECONNRESET);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_full_table_fails_new_names_and_keeps_the_old)
{
    start(SOCK_DGRAM);
    in_addr_t address;
    for (unsigned i = 0; i < MAX_STAND_INS; i++) {
        char name[EGRESS_NAME_BYTES];
        (void)snprintf(name, sizeof name, "%u.test", i);
        if (stand_in_assign(network->net, name, &address) < 0)
            ck_abort();
    }
    ck_assert_uint_eq(ntohl(address) >> 17, 0xc6120000 >> 17);
    fake_broker_answer(&broker, 0, -1);
    SEND(QUERY SITE A);
    EXPECT(REPLY("\x82", "\0") SITE A);
    ck_assert_int_eq(stand_in_assign(network->net, "0.test", &address), 0);
    ck_assert_uint_eq(ntohl(address), 0xc6120001);
    fake_broker_close(&broker);
}
END_TEST

TEST(a_connection_goes_on_after_a_restore_with_half_a_query_sent)
{
    start(SOCK_STREAM);
    SEND("\0\x1b" QUERY);
    int snapshot = network_save(network);
    fake_broker_close(&broker);
    fake_broker_open(&broker);
    network_restore(network, snapshot);
    guest = network_socket(network, 0);
    fake_broker_answer(&broker, 0, -1);
    SEND(SITE A);
    EXPECT("\0\x2b" SITE_ADDRESS);
    fake_broker_close(&broker);
}
END_TEST
