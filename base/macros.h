/* Small tools of the language that every folder uses. Errors are negative errno values. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An address in a guest. It is never dereferenced; see base/caller.h. */
typedef uint64_t guest_addr;

#define PAGE_BYTES ((uint64_t)4096)
#define PAGE_DOWN(value) ((uint64_t)(value) & ~(PAGE_BYTES - 1))
#define PAGE_UP(value) PAGE_DOWN((uint64_t)(value) + PAGE_BYTES - 1)

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#undef MIN
#undef MAX
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Evaluates to the expression's value, or returns it from the function if it is an error. */
#define TRY(expression)                         \
    ({                                          \
        __auto_type try_result_ = (expression); \
        if (try_result_ < 0)                    \
            return try_result_;                 \
        try_result_;                            \
    })

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Release builds zero every local. This exempts a large buffer on a hot path, where that cost shows and no
 * byte is read or sent before it has been written. */
#if __has_attribute(uninitialized)
#define UNZEROED __attribute__((uninitialized))
#else
#define UNZEROED
#endif

/* Moves a pointer out of a variable that would release it. */
#define TAKE(variable)                   \
    ({                                   \
        __auto_type taken_ = (variable); \
        (variable) = NULL;               \
        taken_;                          \
    })

/* Linux's own codes for a call that a signal interrupted. The guest never sees them. */
#define ERESTARTSYS 512           /* restart, unless a handler without SA_RESTART runs */
#define ERESTARTNOINTR 513        /* always restart */
#define ERESTARTNOHAND 514        /* restart, unless any handler runs */
#define ERESTART_RESTARTBLOCK 516 /* as ERESTARTNOHAND, and keep the call's deadline */
