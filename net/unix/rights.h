/* Open files on their way through a Unix socket (SCM_RIGHTS). A set of rights holds a reference to each. */
#pragma once

#include "net/record.h"

/* Adds the descriptors that a control message names. `*rights` starts as NULL, and is the caller's to drop
 * whatever the result. */
int rights_gather(struct net *net, const struct message *message, const struct control *control,
                  struct rights **rights);

/* Gives the receiver as many descriptors as it has room for. The set is unchanged. */
void rights_deliver(const struct rights *rights, struct message *message);

/* Accepts NULL. Files may close inside this call. */
void rights_drop(struct net *net, struct rights *rights);

/* Closes the sockets that only keep each other open, through messages that nobody can receive. */
void rights_collect(struct net *net);
void rights_collect_soon(struct net *net);

/* As a part of a packet's record. NULL is none. */
void save_rights(struct saver *saver, const struct rights *rights);
struct rights *restore_rights(struct restorer *restorer);
