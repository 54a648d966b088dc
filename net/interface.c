#include "net/interface.h"

#include <linux/sockios.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <string.h>

static void put_address(struct ifreq *entry, uint32_t address)
{
    struct sockaddr_in ipv4 = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(address)};
    memcpy(&entry->ifr_addr, &ipv4, sizeof ipv4);
}

static int list_addresses(struct caller *caller, guest_addr argument)
{
    struct ifconf list;
    TRY(copy_in(caller, &list, argument, sizeof list));
    struct ifreq entry = {.ifr_name = LOOPBACK_NAME};
    put_address(&entry, INADDR_LOOPBACK);

    int length = !list.ifc_buf || list.ifc_len >= (int)sizeof entry ? sizeof entry : 0;
    if (list.ifc_buf && length)
        TRY(copy_out(caller, (guest_addr)list.ifc_buf, &entry, sizeof entry));
    return copy_out(caller, argument, &length, sizeof length);
}

static int describe_address(unsigned request, struct ifreq *entry)
{
    switch (request) {
    case SIOCGIFADDR:
    case SIOCGIFDSTADDR:
        put_address(entry, INADDR_LOOPBACK);
        return 0;
    case SIOCGIFNETMASK:
        put_address(entry, IN_CLASSA_NET);
        return 0;
    case SIOCGIFBRDADDR:
        put_address(entry, INADDR_ANY);
        return 0;
    default:
        return -ENOTTY;
    }
}

static int describe(int family, unsigned request, struct ifreq *entry)
{
    switch (request) {
    case SIOCGIFNAME:
        memcpy(entry->ifr_name, LOOPBACK_NAME, sizeof LOOPBACK_NAME);
        return 0;
    case SIOCGIFINDEX:
        entry->ifr_ifindex = LOOPBACK_INDEX;
        return 0;
    case SIOCGIFFLAGS:
        entry->ifr_flags = LOOPBACK_FLAGS;
        return 0;
    case SIOCGIFMTU:
        entry->ifr_mtu = LOOPBACK_MTU;
        return 0;
    case SIOCGIFMETRIC:
        entry->ifr_metric = 0;
        return 0;
    case SIOCGIFTXQLEN:
        entry->ifr_qlen = LOOPBACK_QUEUE_LENGTH;
        return 0;
    case SIOCGIFHWADDR:
        entry->ifr_hwaddr = (struct sockaddr){.sa_family = ARPHRD_LOOPBACK};
        return 0;
    case SIOCGIFMAP:
        memset(&entry->ifr_map, 0, sizeof entry->ifr_map);
        return 0;
    case SIOCETHTOOL:
        return -EOPNOTSUPP;
    case SIOCSIFNAME:
    case SIOCSIFFLAGS:
    case SIOCSIFMTU:
    case SIOCSIFMETRIC:
    case SIOCSIFTXQLEN:
    case SIOCSIFHWADDR:
    case SIOCSIFADDR:
    case SIOCSIFDSTADDR:
    case SIOCSIFNETMASK:
    case SIOCSIFBRDADDR:
        return -EPERM;
    default:
        return family == AF_INET ? describe_address(request, entry) : -ENOTTY;
    }
}

long interface_ioctl(struct caller *caller, int family, unsigned request, guest_addr argument)
{
    if (request == SIOCGIFCONF)
        return list_addresses(caller, argument);
    if (request < SIOCGIFNAME || request > SIOCETHTOOL)
        return -ENOTTY;

    struct ifreq entry;
    TRY(copy_in(caller, &entry, argument, sizeof entry));
    entry.ifr_name[IFNAMSIZ - 1] = '\0';
    bool exists =
        request == SIOCGIFNAME ? entry.ifr_ifindex == LOOPBACK_INDEX : !strcmp(entry.ifr_name, LOOPBACK_NAME);
    TRY(describe(family, request, &entry));
    return exists ? copy_out(caller, argument, &entry, sizeof entry) : -ENODEV;
}
