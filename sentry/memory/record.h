/* Address spaces in a snapshot. */
#pragma once

#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "sentry/memory/memory.h"

/* Its objects are a `struct memory`. A restored one has its host process and its pages, and no context; its
 * host process has used no CPU time. Whoever restores its tasks sets its `owner`. */
extern const struct object_kind memory_kind;

/* Call after the last memory has been saved. */
void memory_saving_ended(struct kernel *kernel);

/* False if a thread that has stopped at this address must run on a little before it is saved. */
bool memory_code_lasts(struct memory *memory, guest_addr address);
