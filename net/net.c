#include "net/state.h"

#include <sys/random.h>

int net_create(struct ledger *ledger, struct loop *loop, struct fs *fs, net_denied *denied, void *state,
               struct net **net)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return -EIO;

    *net = ledger_alloc(ledger, sizeof **net);
    if (!*net)
        return -ENOMEM;
    **net = (struct net){.ledger = ledger,
                         .loop = loop,
                         .fs = fs,
                         .denied = denied,
                         .denied_state = state,
                         .seed = random[0],
                         .next_autobind = (uint32_t)random[1],
                         .next_port = (uint32_t)(random[1] >> 32)};
    return 0;
}

void net_destroy(struct net *net)
{
    ledger_free(net->ledger, net);
}

void net_walk(struct net *net, void (*visit)(void *state, const struct socket_summary *socket), void *state)
{
}
