/* The guests' vDSO, and the host's, to which it forwards. */
#pragma once

#include "base/macros.h"

/* The host's vDSO and its data pages, as the sentry has them mapped. They move together or not at all. */
struct host_vdso {
    struct {
        uintptr_t start, end;
    } parts[4];
    size_t count;
};

/* Reads /proc, so call it before the jail. Finds nothing on a host without a vDSO. */
struct host_vdso host_vdso_find(void);

/* A memfd with the guests' vDSO, given where the host's starts in a guest process; 0 if it has none. */
int vdso_create(const struct host_vdso *host, guest_addr place, size_t *size);
