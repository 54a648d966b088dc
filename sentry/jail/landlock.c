#include "sentry/jail/landlock.h"

#include "base/scope.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

/* struct landlock_ruleset_attr, which older headers have only the start of. */
struct ruleset {
    uint64_t files, network, scopes;
};

#define FIRST_BITS(count) ((1ULL << (count)) - 1)

/* What each version of the interface can deny, from version 1. */
static const struct ruleset rights[] = {
    {FIRST_BITS(13), 0, 0},
    {FIRST_BITS(14), 0, 0},
    {FIRST_BITS(15), 0, 0},
    {FIRST_BITS(15), FIRST_BITS(2), 0},
    {FIRST_BITS(16), FIRST_BITS(2), 0},
    {FIRST_BITS(16), FIRST_BITS(2), FIRST_BITS(2)},
};

bool landlock_deny_everything(void)
{
    long version = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (version < 1)
        return false;
    const struct ruleset *denied = &rights[MIN((size_t)version, COUNT_OF(rights)) - 1];
    AUTO_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, denied, sizeof *denied, 0);
    return ruleset >= 0 && syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}
