/* A network of the test's own, in its memory. Closing it asserts that nothing is left on the ledger. */
#pragma once

#include "net/socket.h"
#include "tests/unit/support/caller.h"

struct network {
    struct ledger ledger;
    struct loop loop;
    struct fs *fs;
    struct net *net;
    struct fdtable *files;
    struct fake_caller fake;
    unsigned denials;
    char last_denial[1100]; /* "KIND TARGET" */
};

void network_open(struct network *network);
void network_close(struct network *network);

/* Puts a new socket's file in `files`, and lets go of the caller's reference. Returns the descriptor. */
int network_install(struct network *network, struct socket *socket);

/* NULL if `fd` is not open. */
struct socket *network_socket(struct network *network, int fd);

/* A message that does not block, over the test's own buffer. */
struct message network_message(struct network *network, void *buffer, size_t size);

/* Sends one byte, with the descriptor `passed`. */
long network_pass(struct network *network, struct socket *socket, int passed);

/* Saves the network and `files`, and gives the snapshot's descriptor. */
int network_save(struct network *network);

/* Into a network that has just been opened. It closes the snapshot. */
void network_restore(struct network *network, int snapshot);

/* Saves it, closes it, and brings it back. */
void network_round_trip(struct network *network);
