/* Address classes, as a pure function: no socket is opened. */
#include "host/policy/address.h"
#include "tests/support/test.h"

#include <arpa/inet.h>
#include <stdio.h>

static void expect(const char *text, const char *kind)
{
    struct in6_addr address;
    ck_assert_msg(inet_pton(AF_INET6, text, &address) == 1, "%s", text);
    const char *found = address_forbidden(&address) ?: "public";
    ck_assert_msg(!strcmp(found, kind), "%s is %s, not %s", text, found, kind);
}

static void expect_in_every_form(uint32_t address, const char *kind)
{
    static const char *const forms[][2] = {
        {"::ffff:", ""}, {"64:ff9b::", ""}, {"2002:", "::1"}, {"2600::5efe:", ""}, {"2600::200:5efe:", ""}};
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        char text[64];
        snprintf(text, sizeof text, "%s%x:%x%s", forms[index][0], address >> 16, address & 0xffff,
                 forms[index][1]);
        expect(text, kind);
    }
}

TEST(each_ipv4_range_is_refused_to_its_edges_in_every_form)
{
    static const struct {
        const char *first, *last, *kind, *before, *after;
    } ranges[] = {
        {"0.0.0.0", "0.255.255.255", "unspecified", "broadcast", NULL},
        {"10.0.0.0", "10.255.255.255", "private", NULL, NULL},
        {"100.64.0.0", "100.127.255.255", "shared", NULL, NULL},
        {"100.100.100.200", "100.100.100.200", "cloud metadata", "shared", "shared"},
        {"127.0.0.0", "127.255.255.255", "loopback", NULL, NULL},
        {"168.63.129.16", "168.63.129.16", "cloud metadata", NULL, NULL},
        {"169.254.0.0", "169.254.255.255", "link-local", NULL, NULL},
        {"169.254.169.254", "169.254.169.254", "cloud metadata", "link-local", "link-local"},
        {"172.16.0.0", "172.31.255.255", "private", NULL, NULL},
        {"192.0.0.0", "192.0.0.255", "reserved", NULL, NULL},
        {"192.0.2.0", "192.0.2.255", "documentation", NULL, NULL},
        {"192.88.99.0", "192.88.99.255", "reserved", NULL, NULL},
        {"192.168.0.0", "192.168.255.255", "private", NULL, NULL},
        {"198.18.0.0", "198.19.255.255", "benchmarking", NULL, NULL},
        {"198.51.100.0", "198.51.100.255", "documentation", NULL, NULL},
        {"203.0.113.0", "203.0.113.255", "documentation", NULL, NULL},
        {"224.0.0.0", "239.255.255.255", "multicast", NULL, "reserved"},
        {"240.0.0.0", "255.255.255.254", "reserved", "multicast", "broadcast"},
    };
    for (size_t index = 0; index < COUNT_OF(ranges); index++) {
        uint32_t first = ntohl(inet_addr(ranges[index].first)), last = ntohl(inet_addr(ranges[index].last));
        expect_in_every_form(first, ranges[index].kind);
        expect_in_every_form(last, ranges[index].kind);
        expect_in_every_form(first - 1, ranges[index].before ?: "public");
        expect_in_every_form(last + 1, ranges[index].after ?: "public");
    }
}
END_TEST

TEST(ipv6_ranges_are_classed)
{
    static const char *const cases[][2] = {
        {"::", "unspecified"},
        {"::1", "loopback"},
        {"::127.0.0.1", "loopback"},
        {"::11.0.0.1", "reserved"},
        {"::ffff:0:10.0.0.1", "private"},
        {"::ffff:0:11.0.0.1", "reserved"},
        {"64:ff9b:1::b00:1", "private"},
        {"64:ff9b::1:b00:1", "reserved"},
        {"100::1", "reserved"},
        {"100:0:0:1::1", "reserved"},
        {"1fff:ffff::", "reserved"},
        {"2001:0:a00:1::", "private"},
        {"2001:0:b00:1::80ff:fffe", "Teredo"},
        {"2001:1::1", "reserved"},
        {"2001:2::1", "benchmarking"},
        {"2001:3::1", "public"},
        {"2001:4:112::1", "public"},
        {"2001:10::1", "reserved"},
        {"2001:1ff:ffff::", "reserved"},
        {"2001:200::", "public"},
        {"2001:db7:ffff::", "public"},
        {"2001:db8::", "documentation"},
        {"2001:db9::", "public"},
        {"2a00::7f00:1", "public"},
        {"3ffe::1", "reserved"},
        {"3fff:fff::", "documentation"},
        {"4000::", "reserved"},
        {"5f00::1", "reserved"},
        {"fc00::", "unique-local"},
        {"fdff::1", "unique-local"},
        {"fd00:ec2::254", "cloud metadata"},
        {"fe80::1", "link-local"},
        {"febf::1", "link-local"},
        {"fec0::1", "site-local"},
        {"ff0e::1", "multicast"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        expect(cases[index][0], cases[index][1]);
}
END_TEST
