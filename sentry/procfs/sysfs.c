/* /sys: one memory node and one package, with a thread on each core. */
#include "net/interface.h"
#include "sentry/procfs/files.h"

static int list_all_cores(const struct subject *subject, struct synthetic_text *text)
{
    print_core_list(text, machine_core_mask(subject->kernel));
    return 0;
}

static int mask_all_cores(const struct subject *subject, struct synthetic_text *text)
{
    print_core_mask(text, machine_cores(subject->kernel), machine_core_mask(subject->kernel));
    return 0;
}

static int list_this_core(const struct subject *subject, struct synthetic_text *text)
{
    synthetic_print(text, "%d\n", subject->number);
    return 0;
}

static int mask_this_core(const struct subject *subject, struct synthetic_text *text)
{
    print_core_mask(text, machine_cores(subject->kernel), (uint64_t)1 << subject->number);
    return 0;
}

static int generate_highest_core(const struct subject *subject, struct synthetic_text *text)
{
    synthetic_print(text, "%d\n", MAX_CORES - 1);
    return 0;
}

static int generate_node_meminfo(const struct subject *subject, struct synthetic_text *text)
{
    const struct ledger *ledger = &subject->kernel->ledger;
    const char *labels[] = {"MemTotal:", "MemFree:", "MemUsed:"};
    const uint64_t bytes[] = {ledger->limit, ledger_room(ledger), ledger_used(ledger)};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        synthetic_print(text, "Node 0 ");
        print_kibibytes(text, labels[i], PAGE_DOWN(bytes[i]));
    }
    return 0;
}

static int generate_mtu(const struct subject *subject, struct synthetic_text *text)
{
    synthetic_print(text, "%d\n", LOOPBACK_MTU);
    return 0;
}

static int next_core(const struct subject *folder, int from)
{
    return (unsigned)from < machine_cores(folder->kernel) ? from : -1;
}

static const struct entry topology_entries[] = {
    GENERATED("core_cpus", mask_this_core),
    GENERATED("core_cpus_list", list_this_core),
    GENERATED("core_id", list_this_core),
    GENERATED("core_siblings", mask_all_cores),
    GENERATED("core_siblings_list", list_all_cores),
    GENERATED("package_cpus", mask_all_cores),
    GENERATED("package_cpus_list", list_all_cores),
    FIXED("physical_package_id", "0\n"),
    GENERATED("thread_siblings", mask_this_core),
    GENERATED("thread_siblings_list", list_this_core),
    END_OF_TABLE,
};

static const struct entry core_entries[] = {
    FIXED("online", "1\n"),
    FOLDER("topology", topology_entries),
    END_OF_TABLE,
};

static const struct series core_series = {FOLDER("cpu", core_entries), .slot = ID_NUMBER, .next = next_core};

static const struct entry cpu_entries[] = {
    GENERATED("kernel_max", generate_highest_core),
    FIXED("offline", "\n"),
    GENERATED("online", list_all_cores),
    GENERATED("possible", list_all_cores),
    GENERATED("present", list_all_cores),
    END_OF_TABLE,
};

static const struct entry first_node_entries[] = {
    GENERATED("cpulist", list_all_cores),
    GENERATED("cpumap", mask_all_cores),
    FIXED("distance", "10\n"),
    GENERATED("meminfo", generate_node_meminfo),
    END_OF_TABLE,
};

static const struct entry node_entries[] = {
    FIXED("has_cpu", "0\n"), FIXED("has_memory", "0\n"), FOLDER("node0", first_node_entries),
    FIXED("online", "0\n"),  FIXED("possible", "0\n"),   END_OF_TABLE,
};

static const struct entry system_entries[] = {
    {.name = "cpu", .mode = S_IFDIR | 0555, .children = {cpu_entries}, .series = &core_series},
    FOLDER("node", node_entries),
    END_OF_TABLE,
};

static const struct entry device_entries[] = {FOLDER("system", system_entries), END_OF_TABLE};
static const struct entry huge_page_entries[] = {FIXED("enabled", "always madvise [never]\n"), END_OF_TABLE};
static const struct entry mm_entries[] = {FOLDER("transparent_hugepage", huge_page_entries), END_OF_TABLE};
static const struct entry kernel_entries[] = {FOLDER("mm", mm_entries), END_OF_TABLE};

static const struct entry loopback_entries[] = {
    FIXED("address", "00:00:00:00:00:00\n"),
    FIXED("carrier", "1\n"),
    FIXED("flags", "0x9\n"),
    FIXED("ifindex", "1\n"),
    GENERATED("mtu", generate_mtu),
    FIXED("operstate", "unknown\n"),
    FIXED("type", "772\n"),
    END_OF_TABLE,
};

static const struct entry interface_entries[] = {FOLDER("lo", loopback_entries), END_OF_TABLE};

static const struct entry class_entries[] = {
    FOLDER("block", NULL),
    FOLDER("net", interface_entries),
    FOLDER("power_supply", NULL),
    END_OF_TABLE,
};

static const struct entry number_entries[] = {FOLDER("block", NULL), FOLDER("char", NULL), END_OF_TABLE};

const struct entry sysfs_entries[] = {
    FOLDER("block", NULL),
    FOLDER("class", class_entries),
    FOLDER("dev", number_entries),
    FOLDER("devices", device_entries),
    FOLDER("fs", NULL),
    FOLDER("kernel", kernel_entries),
    END_OF_TABLE,
};
