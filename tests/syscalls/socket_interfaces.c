/* Listing interfaces. Linux may have others besides loopback, so the tests look only at that one. */
#include "tests/syscalls/support/sockets.h"

#include <ifaddrs.h>
#include <linux/rtnetlink.h>
#include <net/if.h>

static struct ifreq ask(unsigned request)
{
    struct ifreq entry = {.ifr_name = "lo"};
    OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), request, &entry));
    return entry;
}

static uint32_t ipv4_in(struct ifreq entry)
{
    struct sockaddr_in address;
    memcpy(&address, &entry.ifr_addr, sizeof address);
    return ntohl(address.sin_addr.s_addr);
}

TEST(names_and_indexes_lead_to_each_other)
{
    char name[IF_NAMESIZE];
    ck_assert_uint_eq(if_nametoindex("lo"), 1);
    ck_assert_str_eq(if_indextoname(1, name), "lo");
    ck_assert_uint_eq(if_nametoindex("no-such-name"), 0);
    ck_assert_int_eq(errno, ENODEV);
    struct if_nameindex *all = if_nameindex();
    ck_assert_ptr_nonnull(all);
    ck_assert_str_eq(all[0].if_name, "lo");
    if_freenameindex(all);
}
END_TEST

TEST(ioctls_describe_loopback)
{
    ck_assert_int_eq(ask(SIOCGIFFLAGS).ifr_flags, IFF_UP | IFF_LOOPBACK | IFF_RUNNING);
    ck_assert_int_eq(ask(SIOCGIFMTU).ifr_mtu, 65536);
    ck_assert_uint_eq(ipv4_in(ask(SIOCGIFADDR)), INADDR_LOOPBACK);
    ck_assert_uint_eq(ipv4_in(ask(SIOCGIFNETMASK)), 0xff000000);

    struct ifreq first;
    struct ifconf list = {.ifc_len = sizeof first, .ifc_req = &first};
    OK(ioctl(OK(socket(AF_INET, SOCK_DGRAM, 0)), SIOCGIFCONF, &list));
    ck_assert_int_eq(list.ifc_len, sizeof first);
    ck_assert_str_eq(first.ifr_name, "lo");
}
END_TEST

TEST(getifaddrs_gives_loopback_in_three_families)
{
    struct ifaddrs *all;
    OK(getifaddrs(&all));
    unsigned families = 0;
    for (const struct ifaddrs *entry = all; entry; entry = entry->ifa_next)
        if (!strcmp(entry->ifa_name, "lo"))
            families |= 1U << entry->ifa_addr->sa_family;
    ck_assert_uint_eq(families, 1U << AF_PACKET | 1U << AF_INET | 1U << AF_INET6);
    freeifaddrs(all);
}
END_TEST

TEST(netlink_answers_a_bad_request_with_an_error)
{
    int fd = OK(socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE));
    struct {
        struct nlmsghdr header;
        struct ifinfomsg link;
    } request = {{sizeof request, RTM_GETLINK, NLM_F_REQUEST, .nlmsg_seq = 7}, {.ifi_index = 0x7ffffff0}};
    OK(write(fd, &request, sizeof request));
    struct {
        struct nlmsghdr header;
        struct nlmsgerr error;
    } reply;
    ck_assert_int_eq(read(fd, &reply, sizeof reply), sizeof reply);
    ck_assert_int_eq(reply.header.nlmsg_type, NLMSG_ERROR);
    ck_assert_uint_eq(reply.header.nlmsg_seq, 7);
    ck_assert_int_eq(reply.error.error, -ENODEV);
}
END_TEST
