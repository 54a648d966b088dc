/* What the saved processes took for granted about the processor. */
#include "base/snapshot/restorer.h"
#include "base/snapshot/saver.h"
#include "platform/snapshot.h"
#include "sentry/kernel.h"

static void save_machine(struct saver *saver, void *object)
{
    const struct kernel *kernel = object;
    struct processor_traits traits = platform_traits(kernel->platform);
    save_number(saver, platform_address_limit(kernel->platform));
    for (size_t i = 0; i < COUNT_OF(traits.words); i++)
        save_number(saver, traits.words[i]);
    save_number(saver, traits.vector_features);
    save_number(saver, traits.vector_size);
}

static void *restore_machine(struct restorer *restorer)
{
    const struct platform *platform = restorer->kernel->platform;
    struct processor_traits traits = platform_traits(platform);
    restore_require(restorer, restore_number(restorer, UINT64_MAX) == platform_address_limit(platform));
    uint64_t missing = 0;
    for (size_t i = 0; i < COUNT_OF(traits.words); i++)
        missing |= restore_number(restorer, UINT64_MAX) & ~traits.words[i];
    missing |= restore_number(restorer, UINT64_MAX) ^ traits.vector_features;
    missing |= restore_number(restorer, UINT64_MAX) ^ traits.vector_size;
    if (missing)
        restore_fail(restorer, RESTORE_HOST_CHANGED,
                     "this host's processor differs from the one that it ran on");
    return restorer->kernel;
}

const struct object_kind machine_kind = {.tag = "mach", .save = save_machine, .restore = restore_machine};
