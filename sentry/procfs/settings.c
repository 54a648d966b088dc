/* /proc/sys. Only root may change a setting, so none can be written. */
#include "base/scope.h"
#include "fs/notify/inotify.h"
#include "fs/pipe.h"
#include "sentry/memory/map.h"
#include "sentry/procfs/files.h"

#include <sys/random.h>
#include <sys/socket.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define NUMBER_SETTING(function, value)                                             \
    static int function(const struct subject *subject, struct synthetic_text *text) \
    {                                                                               \
        synthetic_print(text, "%" PRIu64 "\n", (uint64_t)(value));                  \
        return 0;                                                                   \
    }

NUMBER_SETTING(generate_last_capability, LAST_CAPABILITY)
NUMBER_SETTING(generate_max_threads, subject->kernel->config.limits.pids)
NUMBER_SETTING(generate_max_descriptors, FD_LIMIT)
NUMBER_SETTING(generate_max_pipe_size, PIPE_MAX_CAPACITY)
NUMBER_SETTING(generate_max_mappings, MAP_COUNT_LIMIT)
NUMBER_SETTING(generate_lowest_address, GUEST_ADDRESS_MIN)
NUMBER_SETTING(generate_max_backlog, SOMAXCONN)
NUMBER_SETTING(generate_max_events, INOTIFY_MAX_EVENTS)
NUMBER_SETTING(generate_max_instances, INOTIFY_MAX_INSTANCES)

/* Version 4: random but for six bits. */
static void print_uuid(struct synthetic_text *text, unsigned char bytes[16])
{
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    for (int i = 0; i < 16; i++)
        synthetic_print(text, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
    synthetic_print(text, "\n");
}

static int generate_uuid(const struct subject *subject, struct synthetic_text *text)
{
    unsigned char bytes[16];
    TRY((int)host_result(getrandom(bytes, sizeof bytes, 0)));
    print_uuid(text, bytes);
    return 0;
}

static int generate_boot_id(const struct subject *subject, struct synthetic_text *text)
{
    XXH128_canonical_t id;
    XXH128_canonicalFromHash(&id, XXH3_128bits(&subject->kernel->started, sizeof subject->kernel->started));
    print_uuid(text, id.digest);
    return 0;
}

static const struct entry random_entries[] = {
    GENERATED("boot_id", generate_boot_id),
    FIXED("entropy_avail", "256\n"),
    GENERATED("uuid", generate_uuid),
    END_OF_TABLE,
};

static const struct entry kernel_entries[] = {
    GENERATED("cap_last_cap", generate_last_capability),
    FIXED("domainname", MACHINE_DOMAIN "\n"),
    FIXED("hostname", GUEST_HOSTNAME "\n"),
    FIXED("ngroups_max", "65536\n"),
    FIXED("osrelease", MACHINE_RELEASE "\n"),
    FIXED("ostype", "Linux\n"),
    FIXED("overflowgid", "65534\n"),
    FIXED("overflowuid", "65534\n"),
    FIXED("pid_max", "4194304\n"),
    FOLDER("random", random_entries),
    FIXED("randomize_va_space", "2\n"),
    GENERATED("threads-max", generate_max_threads),
    FIXED("version", MACHINE_VERSION "\n"),
    END_OF_TABLE,
};

static const struct entry inotify_entries[] = {
    GENERATED("max_queued_events", generate_max_events),
    GENERATED("max_user_instances", generate_max_instances),
    END_OF_TABLE,
};

static const struct entry fs_entries[] = {
    FOLDER("inotify", inotify_entries),
    FIXED("file-max", "9223372036854775807\n"),
    GENERATED("nr_open", generate_max_descriptors),
    GENERATED("pipe-max-size", generate_max_pipe_size),
    END_OF_TABLE,
};

static const struct entry vm_entries[] = {
    GENERATED("max_map_count", generate_max_mappings),
    FIXED("min_free_kbytes", "0\n"),
    GENERATED("mmap_min_addr", generate_lowest_address),
    FIXED("overcommit_memory", "0\n"),
    END_OF_TABLE,
};

static const struct entry net_core_entries[] = {GENERATED("somaxconn", generate_max_backlog), END_OF_TABLE};
static const struct entry net_entries[] = {FOLDER("core", net_core_entries), END_OF_TABLE};

const struct entry settings_entries[] = {
    FOLDER("fs", fs_entries),
    FOLDER("kernel", kernel_entries),
    FOLDER("net", net_entries),
    FOLDER("vm", vm_entries),
    END_OF_TABLE,
};
