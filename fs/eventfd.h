/* An eventfd is a 64-bit counter that writes add to and reads take from. */
#pragma once

#include "fs/file.h"

/* `flags` may hold EFD_NONBLOCK and EFD_SEMAPHORE. On success the caller owns one reference. */
int eventfd_create(struct ledger *ledger, uint64_t count, int flags, struct file **file);

extern const struct object_kind eventfd_kind;
