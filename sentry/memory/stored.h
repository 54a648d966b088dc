/* Restored pages. They are a private mapping of the snapshot on the host, whatever they are to the guest, so
 * nothing is read until it is touched, and sandboxes from one file share the pages that none has written. */
#pragma once

#include "base/tree.h"

struct extent;
struct kernel;
struct memory;

struct stored_pages {
    uint64_t end;      /* no restored page lies beyond this offset in the snapshot */
    size_t pieces;     /* the mappings that were made of it */
    struct tree saved; /* while saving: the runs written so far, by their hash */
};

/* Receives adjacent pages, which last only for the call. */
typedef int run_visitor(void *state, guest_addr start, const void *pages, size_t size);

/* Visits the pages of a private mapping that mapping it afresh would not bring back. It may span pieces. */
int stored_visit_runs(struct memory *memory, const struct extent *extent, run_visitor *visit, void *state);

/* Each turns the restored pages of a range into what the guest takes them for: the first drops their
 * contents, and the second keeps them. Call them before a host call that would show the difference. */
int stored_drop(struct memory *memory, guest_addr start, guest_addr end);
int stored_detach(struct memory *memory, guest_addr start, guest_addr end);

/* The restored pages that some process still maps and has not copied, each counted once. */
uint64_t stored_count_bytes(struct kernel *kernel);
