/* What mmap, mremap, brk and exec have in common: choosing an address, the limits on growth, and making
 * the host and the map agree. */
#pragma once

#include "sentry/memory/change.h"

/* Linux's error if a guest may not have this range for a fixed mapping. `size` is in whole pages. */
int place_check_fixed(const struct memory *memory, guest_addr start, uint64_t size);

/* A free place, at `hint` if that is one; or -ENOMEM. With `low` it is within the second GiB. */
long place_choose(const struct memory *memory, guest_addr hint, uint64_t size, bool low);

/* The most that the data total may reach. */
uint64_t place_data_limit(const struct rlimit *limits);

/* Whether `extent` may be mapped, given that it adds `growth` to the totals. */
int place_check_limits(struct memory *memory, const struct extent *extent, struct map_totals growth,
                       const struct rlimit *limits);

/* Queues the host's calls for an extent, and leaves the map alone. */
void place_order(struct memory *memory, const struct extent *extent, int fd);

/* Queues the host's mmap and records it as done. For a new address space, which is thrown away if the
 * commit fails. `fd` is the source's, the vDSO's, the snapshot's or -1, and stays open until then. */
int place_queue(struct memory *memory, const struct extent *extent, int fd);

/* Commits the host's mmap, and records the outcome. */
int place_now(struct memory *memory, const struct extent *extent);

/* After a failed host call that may or may not have unmapped a range, makes sure that it is gone. */
void place_abandon(struct memory *memory, guest_addr start, guest_addr end);
