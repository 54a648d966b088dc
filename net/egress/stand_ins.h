/* Stand-ins are the addresses, from 198.18.0.0/15, that the resolver gives to allowed names. A name keeps its
 * own for the life of the sandbox. Holding one grants nothing: the broker checks each connection. */
#pragma once

#include "net/inet/address.h"
#include "net/state.h"

struct restorer;

enum { MAX_STAND_INS = 65536 };

/* -ENOMEM when memory is short or the table is full. */
int stand_in_assign(struct net *net, const char *name, in_addr_t *address);

/* NULL unless the address has been assigned. The name lasts as long as `net`. */
const char *stand_in_name(const struct net *net, const struct in6_addr *address);

void stand_ins_clear(struct net *net);

void save_stand_ins(struct saver *saver, const struct net *net);
void restore_stand_ins(struct restorer *restorer, struct net *net);
