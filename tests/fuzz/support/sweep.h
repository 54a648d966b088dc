/* A failed restore leaves everything as it is, since the sentry then ends. This lets the fuzzer go on: it
 * notes the memory, mappings and descriptors that are taken, by the linker's --wrap, and can give them all
 * back.
 */
#pragma once

void sweep_start(void);

/* Each ends the noting. The first releases nothing. */
void sweep_cancel(void);
void sweep_up(void);
