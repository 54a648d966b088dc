#include "net/egress/stand_ins.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FIRST_STAND_IN 0xc6120001U

struct stand_in {
    struct tree_node by_name, by_address;
    char name[];
};

static struct stand_in *find(const struct net *net, const char *name, uint64_t hash)
{
    struct tree_node *node = tree_find(&net->stand_in_names, hash);
    for (; node && node->key == hash; node = tree_next(node)) {
        struct stand_in *entry = CONTAINER_OF(node, struct stand_in, by_name);
        if (!strcmp(entry->name, name))
            return entry;
    }
    return NULL;
}

int stand_in_assign(struct net *net, const char *name, in_addr_t *address)
{
    size_t size = strlen(name) + 1;
    uint64_t hash = XXH64(name, size, net->seed);
    struct stand_in *entry = find(net, name, hash);
    if (!entry) {
        size_t count = net->stand_ins.count;
        entry = count < MAX_STAND_INS ? ledger_alloc(net->ledger, sizeof *entry + size) : NULL;
        if (!entry)
            return -ENOMEM;
        memcpy(entry->name, name, size);
        tree_insert(&net->stand_in_names, &entry->by_name, hash);
        tree_insert(&net->stand_ins, &entry->by_address, FIRST_STAND_IN + count);
    }
    *address = htonl((uint32_t)entry->by_address.key);
    return 0;
}

const char *stand_in_name(const struct net *net, const struct in6_addr *address)
{
    if (!address_is_ipv4(address))
        return NULL;
    struct tree_node *node = tree_find(&net->stand_ins, ntohl(address_to_ipv4(address)));
    return node ? CONTAINER_OF(node, struct stand_in, by_address)->name : NULL;
}

void stand_ins_clear(struct net *net)
{
    TREE_FOR_EACH(entry, &net->stand_ins, struct stand_in, by_address) {
        tree_remove(&net->stand_ins, &entry->by_address);
        tree_remove(&net->stand_in_names, &entry->by_name);
        ledger_free(net->ledger, entry);
    }
}
