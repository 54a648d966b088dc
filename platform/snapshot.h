/* What a snapshot needs of the platform. */
#pragma once

#include "platform/platform.h"

/* Whether restored processes can go on here. Programs choose their instructions once, when they start. */
struct processor_traits {
    uint64_t words[7]; /* bits: this processor must have every one that the saved has */
    uint64_t vector_features, vector_size;
};

struct processor_traits platform_traits(const struct platform *platform);

enum page_state {
    PAGE_ABSENT, /* or a file's own */
    PAGE_PRIVATE,
    PAGE_SHARED_PRIVATE, /* with another process by fork, or the host's page of zeros */
};

enum { PAGE_STATES_MAX = 512 };

int space_page_states(struct space *space, guest_addr start, size_t pages, unsigned char *states);

/* The code that patched call sites jump to. It is the same for every version of the stub. */
enum { TRAMPOLINE_AREA_BYTES = 64 * KIB };

size_t space_save_trampolines(struct space *space, char bytes[TRAMPOLINE_AREA_BYTES]);
int space_restore_trampolines(struct space *space, const void *bytes, size_t size);

/* False for code that a later sandbox may not have at this address: the stub, and the host's vDSO. */
bool platform_code_lasts(const struct platform *platform, guest_addr address);
