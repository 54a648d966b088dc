/* Orders for a space's mapper, which makes every host call of a guest process that matters. */
#pragma once

#include "platform/host/state.h"

/* Takes an order page for a process that is about to be made. */
int mapper_init(struct space *space);

/* The process now exists, with this id, and will run whatever has been posted. */
void mapper_attach(struct space *space, int id);

/* Queues one call. Earlier ones may be run to make room. */
void mapper_order(struct space *space, struct order order);

#define ORDER(call, ...) ((struct order){.number = (call), .arguments = {__VA_ARGS__}})

/* Copies what an order points to, and gives its address in the process. There is room for one at a time. */
guest_addr mapper_data(struct space *space, const void *data, size_t size);

/* Queues the unmapping that the space has put off, if any. Every order does that first. */
void mapper_order_put_off(struct space *space);

/* Hands over the queue. */
void mapper_post(struct space *space);

/* The same, but on another core if one is idle. */
void mapper_post_elsewhere(struct space *space);

/* The result of the last call posted, or the first error. */
long mapper_wait(struct space *space);

/* Both. */
long mapper_run(struct space *space);
