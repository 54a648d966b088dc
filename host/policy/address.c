/* The ranges are those of IANA's special-purpose registries. In each table the first match decides. */
#include "host/policy/address.h"

#include <string.h>

struct ipv4_range {
    uint8_t start[4], bits;
    const char *kind;
};

static const struct ipv4_range ipv4_ranges[] = {
    {{169, 254, 169, 254}, 32, "cloud metadata"},
    {{168, 63, 129, 16}, 32, "cloud metadata"},   /* Azure */
    {{100, 100, 100, 200}, 32, "cloud metadata"}, /* Alibaba */
    {{192, 0, 0, 192}, 32, "cloud metadata"},     /* Oracle */
    {{0}, 8, "unspecified"},
    {{10}, 8, "private"},
    {{100, 64}, 10, "shared"},
    {{127}, 8, "loopback"},
    {{169, 254}, 16, "link-local"},
    {{172, 16}, 12, "private"},
    {{192, 0, 0}, 24, "reserved"}, /* its two anycast addresses lead to the nearest router or relay */
    {{192, 0, 2}, 24, "documentation"},
    {{192, 88, 99}, 24, "reserved"},
    {{192, 168}, 16, "private"},
    {{198, 18}, 15, "benchmarking"},
    {{198, 51, 100}, 24, "documentation"},
    {{203, 0, 113}, 24, "documentation"},
    {{224}, 4, "multicast"},
    {{255, 255, 255, 255}, 32, "broadcast"},
    {{240}, 4, "reserved"},
};

struct ipv6_range {
    uint16_t start[8];
    uint8_t bits;
    const char *kind; /* NULL if it is reachable */
    uint8_t ipv4_at;  /* where an embedded IPv4 address starts, or 0. Its own kind comes first */
};

static const struct ipv6_range ipv6_ranges[] = {
    {{0}, 128, "unspecified", 0},
    {{0, 0, 0, 0, 0, 0, 0, 1}, 128, "loopback", 0},
    {{0, 0, 0, 0, 0, 0xffff}, 96, NULL, 12},       /* mapped */
    {{0}, 96, "reserved", 12},                     /* compatible */
    {{0, 0, 0, 0, 0xffff, 0}, 96, "reserved", 12}, /* translated */
    {{0x64, 0xff9b}, 96, NULL, 12},                /* NAT64 */
    {{0x64, 0xff9b, 1}, 48, "private", 0},         /* NAT64 for local use */
    {{0x2001, 0}, 32, "Teredo", 4},
    {{0x2001, 2, 0}, 48, "benchmarking", 0},
    {{0x2001, 3}, 32, NULL, 0},        /* AMT */
    {{0x2001, 4, 0x112}, 48, NULL, 0}, /* AS112 */
    {{0x2001}, 23, "reserved", 0},
    {{0x2001, 0xdb8}, 32, "documentation", 0},
    {{0x2002}, 16, NULL, 2}, /* 6to4 */
    {{0x3fff}, 20, "documentation", 0},
    {{0x3ffe}, 16, "reserved", 0},
    {{0x2000}, 3, NULL, 0},
    {{0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254}, 128, "cloud metadata", 0},
    {{0xfc00}, 7, "unique-local", 0},
    {{0xfe80}, 10, "link-local", 0},
    {{0xfec0}, 10, "site-local", 0},
    {{0xff00}, 8, "multicast", 0},
};

static bool has_prefix(const uint8_t *address, const uint8_t *prefix, unsigned bits)
{
    unsigned whole = bits / 8, rest = bits % 8;
    return !memcmp(address, prefix, whole) && (!rest || !((address[whole] ^ prefix[whole]) >> (8 - rest)));
}

static const char *ipv4_forbidden(const uint8_t *address)
{
    for (size_t index = 0; index < COUNT_OF(ipv4_ranges); index++)
        if (has_prefix(address, ipv4_ranges[index].start, ipv4_ranges[index].bits))
            return ipv4_ranges[index].kind;
    return NULL;
}

/* An ISATAP interface identifier carries an IPv4 address under any prefix. */
static const char *isatap_forbidden(const uint8_t *address)
{
    bool isatap = !(address[8] & ~3) && !memcmp(address + 9, "\x00\x5e\xfe", 3);
    return isatap ? ipv4_forbidden(address + 12) : NULL;
}

const char *address_forbidden(const struct in6_addr *address)
{
    for (const struct ipv6_range *range = ipv6_ranges; range < ipv6_ranges + COUNT_OF(ipv6_ranges); range++) {
        struct in6_addr start;
        for (size_t word = 0; word < COUNT_OF(range->start); word++)
            start.s6_addr16[word] = htons(range->start[word]);
        if (!has_prefix(address->s6_addr, start.s6_addr, range->bits))
            continue;
        const char *embedded = range->ipv4_at ? ipv4_forbidden(address->s6_addr + range->ipv4_at) : NULL;
        if (embedded)
            return embedded;
        return range->kind ? range->kind : isatap_forbidden(address->s6_addr);
    }
    return "reserved";
}
