/* The Python that runs cells in the guest. A template has it loaded already. */
#pragma once

#include <stddef.h>

extern const char runner_bundle[], runner_bundle_end[];

static inline size_t runner_bundle_size(void)
{
    return (size_t)(runner_bundle_end - runner_bundle);
}

/* For python -c. Its first argument is the bundle's size, and the bundle comes first on standard input. A
 * second is the context's folder, for listings. */
#define RUNNER_START                                                                      \
    "import os, sys\n"                                                                    \
    "bundle, size = b'', int(sys.argv[1])\n"                                              \
    "while len(bundle) < size: bundle += os.read(0, size - len(bundle)) or sys.exit(1)\n" \
    "if '_glovebox_runner' not in sys.modules:\n"                                         \
    "    first, *parts = bundle.split(bytes(1)); exec(first, {'parts': parts})\n"         \
    "sys.modules['_glovebox_runner.cells'].main()\n"
