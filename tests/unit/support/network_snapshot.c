#include "fs/epoll_state.h"
#include "fs/eventfd.h"
#include "fs/tree/state.h"
#include "net/egress/far_end.h"
#include "tests/support/test.h"
#include "tests/unit/support/network.h"
#include "tests/unit/support/snapshots.h"

#include <unistd.h>

extern const struct object_kind net_kind;

static void save_root(struct saver *saver, void *object)
{
    struct network *network = object;
    save_number(saver, network->fs->last_inode_number);
    save_reference(saver, &fdtable_kind, network->files);
}

static void *restore_root(struct restorer *restorer)
{
    struct network *network = CONTAINER_OF(restorer->ledger, struct network, ledger);
    network->fs->last_inode_number = restore_number(restorer, UINT64_MAX);
    fdtable_put(network->files);
    network->files = fdtable_get(restore_reference(restorer, &fdtable_kind));
    return network;
}

static const struct object_kind root_kind = {.tag = "root", .save = save_root, .restore = restore_root};

int network_save(struct network *network)
{
    int snapshot;
    struct saver *saver = snapshot_begin(&snapshot);
    saver_end_part(saver);
    net_save(saver, network->net);
    save_object(saver, &root_kind, network);
    snapshot_end(saver, 1);
    return snapshot;
}

void network_restore(struct network *network, int snapshot)
{
    struct restorer restorer = {
        .ledger = &network->ledger, .loop = &network->loop, .fs = network->fs, .net = network->net};
    int failure = snapshot_read(&restorer, snapshot, &root_kind, &fdtable_kind, &net_kind, &open_socket_kind,
                                &closed_socket_kind, &far_end_kind, &epoll_kind, &eventfd_kind);
    ck_assert_msg(!failure, "%s", restorer.problem);
    close(snapshot);
}

void network_round_trip(struct network *network)
{
    int snapshot = network_save(network);
    network_close(network);
    network_open(network);
    network_restore(network, snapshot);
}
