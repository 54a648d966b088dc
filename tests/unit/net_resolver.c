#include "net/egress/resolver.h"
#include "tests/support/test.h"
#include "tests/unit/support/network.h"

#include <stdlib.h>

#define HEADER(flags, additionals) "\x12\x34" flags "\0\1\0\0\0\0\0" additionals
#define PLAIN HEADER("\1\0", "\0")
#define NAME "\7BLocked\4test\0"
#define ADDRESS_QUESTION "\0\1\0\1"
#define EDNS "\0\0\x29\x10\0\0\0\0\0\0\0"

/* From a block of the exact size, so that ASan sees any read past the end. */
static int parse(const char *query, size_t size, struct dns_question *question)
{
    unsigned char *exact = malloc(MAX(size, 1));
    memcpy(exact, query, size);
    int result = dns_parse_query(exact, size, question);
    free(exact);
    return result;
}

#define PARSE(query) parse(query, sizeof(query) - 1, &question)

TEST(a_name_comes_out_as_plain_text)
{
    struct dns_question question;
    ck_assert_int_eq(PARSE(PLAIN NAME "\0\x1c\0\1"), 0);
    ck_assert_str_eq(question.name, "blocked.test");
    ck_assert_int_eq(question.type, 28);
    ck_assert_int_eq(PARSE(PLAIN "\5x.\0\n\xff\4test\0" ADDRESS_QUESTION), 0);
    ck_assert_str_eq(question.name, "x\\046\\000\\010\\255.test");
    ck_assert_int_eq(PARSE(PLAIN "\0" ADDRESS_QUESTION), 0);
    ck_assert_str_eq(question.name, ".");
}
END_TEST

TEST(anything_but_one_tidy_question_is_rejected)
{
    struct dns_question question;
    ck_assert_int_eq(PARSE(PLAIN "\xc0\x0c" ADDRESS_QUESTION), -EINVAL);
    ck_assert_int_eq(PARSE(PLAIN NAME ADDRESS_QUESTION "x"), -EINVAL);
    ck_assert_int_eq(PARSE(HEADER("\1\0", "\2") NAME ADDRESS_QUESTION EDNS), -EINVAL);
    ck_assert_int_eq(PARSE(HEADER("\x81\0", "\0") NAME ADDRESS_QUESTION), -EINVAL);
    ck_assert_int_eq(PARSE(HEADER("\x28\0", "\0") NAME ADDRESS_QUESTION), -EOPNOTSUPP);

    const char whole[] = HEADER("\1\0", "\1") NAME ADDRESS_QUESTION EDNS;
    ck_assert_int_eq(PARSE(whole), 0);
    for (size_t size = 0; size < sizeof whole - 1; size++)
        ck_assert_int_eq(parse(whole, size, &question), -EINVAL);
}
END_TEST

TEST(a_name_has_at_most_255_bytes)
{
    for (size_t last = 61; last <= 62; last++) {
        char query[300] = PLAIN;
        size_t size = sizeof PLAIN - 1;
        for (int label = 0; label < 4; label++) {
            size_t length = label < 3 ? 63 : last;
            query[size] = (char)length;
            memset(query + size + 1, '?', length);
            size += length + 1;
        }
        struct dns_question question;
        ck_assert_int_eq(parse(query, size + 5, &question), last == 61 ? 0 : -EINVAL);
    }
}
END_TEST

#define ANSWER(query) resolver_answer(network.net, (const unsigned char *)(query), sizeof(query) - 1, answer)

TEST(with_no_broker_a_query_is_refused_and_reported_and_junk_is_not)
{
    struct network network;
    network_open(&network);
    unsigned char answer[DNS_ANSWER_BYTES];
    const char refusal[] = HEADER("\x81\x85", "\1") NAME ADDRESS_QUESTION "\0\0\x29\2\0\0\0\0\0\0\0";
    ck_assert_uint_eq(ANSWER(HEADER("\1\0", "\1") NAME ADDRESS_QUESTION EDNS), sizeof refusal - 1);
    ck_assert_mem_eq(answer, refusal, sizeof refusal - 1);
    ck_assert_str_eq(network.last_denial, "dns blocked.test");

    ck_assert_uint_eq(ANSWER(refusal), 0);
    ck_assert_uint_eq(ANSWER(PLAIN "\77"), 12);
    ck_assert_int_eq(answer[3], 0x81);
    ck_assert_uint_eq(network.denials, 1);
    network_close(&network);
}
END_TEST
