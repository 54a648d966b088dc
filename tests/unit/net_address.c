/* Pure functions only: nothing here makes a socket. */
#include "net/inet/address.h"
#include "tests/support/test.h"

#include <arpa/inet.h>

static struct in6_addr parse(const char *text)
{
    in_addr_t ipv4;
    if (inet_pton(AF_INET, text, &ipv4) == 1)
        return address_from_ipv4(ipv4);
    struct in6_addr address;
    ck_assert_int_eq(inet_pton(AF_INET6, text, &address), 1);
    return address;
}

static void assert_class(enum address_class expected, const char *const *texts)
{
    for (; *texts; texts++) {
        struct in6_addr address = parse(*texts);
        ck_assert_msg(address_classify(&address) == expected, "%s is in the wrong class", *texts);
    }
}

#define ASSERT_CLASS(expected, ...) assert_class(expected, (const char *const[]){__VA_ARGS__, NULL})

TEST(loopback_is_local_in_every_spelling)
{
    ASSERT_CLASS(ADDRESS_LOOPBACK, "127.0.0.0", "127.0.0.1", "127.255.255.254", "::1", "::ffff:127.0.0.53");
    ASSERT_CLASS(ADDRESS_LOOPBACK_BROADCAST, "127.255.255.255", "::ffff:127.255.255.255");
    ASSERT_CLASS(ADDRESS_ANY, "0.0.0.0", "::", "::ffff:0.0.0.0");
}
END_TEST

TEST(everything_else_is_outside)
{
    ASSERT_CLASS(ADDRESS_OUTSIDE, "0.0.0.1", "126.255.255.255", "128.0.0.0", "1.0.0.127", "10.0.0.1",
                 "169.254.0.1", "192.0.2.1", "240.0.0.1", "::2", "1::1", "fe80::1", "fd00::1", "2001:db8::1",
                 "::ffff:192.0.2.1");
    ASSERT_CLASS(ADDRESS_GROUP, "224.0.0.1", "239.255.255.255", "255.255.255.255", "ff02::1",
                 "::ffff:224.0.0.1");
}
END_TEST

TEST(an_address_that_only_contains_loopback_is_outside)
{
    ASSERT_CLASS(ADDRESS_OUTSIDE, "::127.0.0.1", "64:ff9b::127.0.0.1", "2002:7f00:1::", "1::ffff:127.0.0.1");
}
END_TEST

static void assert_text(const char *address, uint16_t port, const char *expected)
{
    char text[ENDPOINT_TEXT_BYTES];
    endpoint_format(&(struct endpoint){parse(address), port}, text);
    ck_assert_str_eq(text, expected);
}

TEST(an_endpoint_has_one_spelling_in_the_report)
{
    assert_text("192.0.2.1", 80, "192.0.2.1:80");
    assert_text("::ffff:192.0.2.1", 80, "192.0.2.1:80");
    assert_text("2001:db8:1111:2222:3333:4444:5555:6666", 65535,
                "[2001:db8:1111:2222:3333:4444:5555:6666]:65535");
}
END_TEST
