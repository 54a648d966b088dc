/* A check tries one thing that Glovebox asks of its host. It runs in a child of its own, so it may give up
 * privileges, leave descriptors open or be killed. */
#pragma once

#include "base/macros.h"

struct finding {
    bool ok;
    bool sandbox_ran;
    char detail[1024];  /* raw text */
    const char *advice; /* a literal; it starts as the check's own */
};

struct check {
    const char *name;
    void (*attempt)(struct finding *finding);
    const char *advice; /* for when the thing is missing */
};

struct check_group {
    const char *name, *title;
    const struct check *checks;
    size_t count;
};

extern const struct check_group required_checks, wall_checks, speed_checks, resource_checks, sandbox_checks;

struct finding check_run(const struct check *check);

/* ---- For checks. The first two can end the child. ---- */

_Noreturn void conclude(struct finding *finding, bool ok, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Concludes that the thing is missing, with `step` and errno as the cause, if `result` is negative. */
long insist(struct finding *finding, long result, const char *step);

/* The number in a file under /proc/sys, such as "vm/max_map_count", or -1. */
long host_setting(const char *name);

/* As the sentry does, so that root is told what holds for its sandboxes. */
void drop_capabilities(struct finding *finding);

/* Installs a seccomp filter that answers one call with `action`. Gives what seccomp does. */
long filter_call(int number, uint32_t action, unsigned flags);
