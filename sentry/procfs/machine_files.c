/* The files at the top of /proc, which describe the whole sandbox. */
#include "platform/cpuinfo.h"
#include "sentry/procfs/files.h"

static void print_core(struct synthetic_text *text, const struct processor *processor, unsigned core,
                       unsigned cores)
{
    synthetic_print(text, "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\n", core,
                    processor->vendor, processor->family, processor->model);
    synthetic_print(text, "model name\t: %s\nstepping\t: %u\ncpu MHz\t\t: %u.%03u\ncache size\t: %u KB\n",
                    processor->name, processor->stepping, processor->kilohertz / 1000,
                    processor->kilohertz % 1000, processor->cache_kibibytes);
    synthetic_print(text, "physical id\t: 0\nsiblings\t: %u\ncore id\t\t: %u\ncpu cores\t: %u\n", cores, core,
                    cores);
    synthetic_print(text, "apicid\t\t: %u\ninitial apicid\t: %u\nfpu\t\t: yes\nfpu_exception\t: yes\n", core,
                    core);
    synthetic_print(text, "cpuid level\t: %u\nwp\t\t: yes\nflags\t\t:%s\nbugs\t\t:\nbogomips\t: %u.00\n",
                    processor->highest_leaf, processor->flags, processor->kilohertz / 500);
    synthetic_print(text, "clflush size\t: %u\ncache_alignment\t: %u\n", processor->line_bytes,
                    processor->line_bytes);
    synthetic_print(text, "address sizes\t: %u bits physical, %u bits virtual\npower management:\n\n",
                    processor->physical_bits, processor->virtual_bits);
}

static int generate_cpuinfo(const struct subject *subject, struct synthetic_text *text)
{
    struct processor processor;
    processor_describe(&processor);
    unsigned cores = machine_cores(subject->kernel);
    for (unsigned core = 0; core < cores; core++)
        print_core(text, &processor, core, cores);
    return 0;
}

/* The guests' own pages are anonymous memory. Files in memory and kernel objects count as shared memory,
 * which cannot be reclaimed either. */
static int generate_meminfo(const struct subject *subject, struct synthetic_text *text)
{
    const struct ledger *ledger = &subject->kernel->ledger;
    const struct {
        const char *label;
        uint64_t bytes;
    } rows[] = {
        {"MemTotal:", ledger->limit},
        {"MemFree:", ledger_room(ledger)},
        {"MemAvailable:", ledger_room(ledger)},
        {"Buffers:", 0},
        {"Cached:", ledger->charged},
        {"SwapCached:", 0},
        {"Active:", ledger_used(ledger)},
        {"Inactive:", 0},
        {"Active(anon):", ledger_used(ledger)},
        {"Inactive(anon):", 0},
        {"Active(file):", 0},
        {"Inactive(file):", 0},
        {"SwapTotal:", 0},
        {"SwapFree:", 0},
        {"Dirty:", 0},
        {"Writeback:", 0},
        {"AnonPages:", ledger->sampled},
        {"Shmem:", ledger->charged},
        {"Slab:", 0},
        {"SReclaimable:", 0},
        {"SUnreclaim:", 0},
        {"CommitLimit:", ledger->limit},
        {"Committed_AS:", ledger_used(ledger)},
        {"AnonHugePages:", 0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        print_kibibytes(text, rows[i].label, PAGE_DOWN(rows[i].bytes));
    return 0;
}

static int generate_vmstat(const struct subject *subject, struct synthetic_text *text)
{
    const struct ledger *ledger = &subject->kernel->ledger;
    synthetic_print(text, "nr_free_pages %" PRIu64 "\nnr_anon_pages %" PRIu64 "\nnr_shmem %" PRIu64 "\n",
                    ledger_room(ledger) / PAGE_BYTES, ledger->sampled / PAGE_BYTES,
                    ledger->charged / PAGE_BYTES);
    synthetic_print(text, "pgpgin 0\npgpgout 0\npswpin 0\npswpout 0\n");
    return 0;
}

static nanoseconds idle_time(struct kernel *kernel, nanoseconds busy)
{
    nanoseconds idle = machine_uptime(kernel) * machine_cores(kernel) - busy;
    return MAX(idle, 0);
}

static unsigned count_running(const struct kernel *kernel)
{
    unsigned running = 0;
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node)
        running += task->state != TASK_BLOCKED;
    return running;
}

static void print_times(struct synthetic_text *text, nanoseconds busy, nanoseconds idle)
{
    synthetic_print(text, " %" PRId64 " 0 0 %" PRId64 " 0 0 0 0 0 0\n", busy / CLOCK_TICK, idle / CLOCK_TICK);
}

/* All guest time is user time, shared evenly between the cores. */
static int generate_machine_stat(const struct subject *subject, struct synthetic_text *text)
{
    struct kernel *kernel = subject->kernel;
    nanoseconds busy = machine_busy_time(kernel), idle = idle_time(kernel, busy);
    unsigned cores = machine_cores(kernel);
    synthetic_print(text, "cpu ");
    print_times(text, busy, idle);
    for (unsigned core = 0; core < cores; core++) {
        synthetic_print(text, "cpu%u", core);
        print_times(text, busy / cores, idle / cores);
    }
    uint64_t switches = 0;
    TREE_FOR_EACH(task, &kernel->tasks, struct task, node)
        switches += task->switches;
    synthetic_print(text, "intr 0\nctxt %" PRIu64 "\nbtime %" PRId64 "\nprocesses %d\n", switches,
                    (clock_read(CLOCK_REALTIME) - machine_uptime(kernel)) / SECOND, kernel->last_id);
    synthetic_print(text, "procs_running %u\nprocs_blocked 0\nsoftirq 0 0 0 0 0 0 0 0 0 0 0\n",
                    count_running(kernel));
    return 0;
}

static void print_hundredths(struct synthetic_text *text, uint64_t hundredths, char after)
{
    synthetic_print(text, "%" PRIu64 ".%02" PRIu64 "%c", hundredths / 100, hundredths % 100, after);
}

static int generate_uptime(const struct subject *subject, struct synthetic_text *text)
{
    struct kernel *kernel = subject->kernel;
    print_hundredths(text, (uint64_t)(machine_uptime(kernel) / CLOCK_TICK), ' ');
    print_hundredths(text, (uint64_t)(idle_time(kernel, machine_busy_time(kernel)) / CLOCK_TICK), '\n');
    return 0;
}

static int generate_loadavg(const struct subject *subject, struct synthetic_text *text)
{
    struct kernel *kernel = subject->kernel;
    uint64_t loads[LOAD_COUNT];
    machine_loads(kernel, loads);
    for (size_t i = 0; i < LOAD_COUNT; i++)
        print_hundredths(text, loads[i] * 100 / LOAD_SCALE, ' ');
    synthetic_print(text, "%u/%zu %d\n", count_running(kernel), kernel->tasks.count, kernel->last_id);
    return 0;
}

const struct entry machine_entries[] = {
    FIXED("cmdline", "\n"),
    GENERATED("cpuinfo", generate_cpuinfo),
    FIXED("diskstats", ""),
    FIXED("filesystems", "nodev\tsysfs\nnodev\ttmpfs\nnodev\tproc\nnodev\tdevpts\n"),
    GENERATED("loadavg", generate_loadavg),
    GENERATED("meminfo", generate_meminfo),
    FIXED("partitions", "major minor  #blocks  name\n\n"),
    GENERATED("stat", generate_machine_stat),
    FIXED("swaps", "Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority\n"),
    GENERATED("uptime", generate_uptime),
    FIXED("version",
          "Linux version " MACHINE_RELEASE " (user@" GUEST_HOSTNAME ") (Glovebox) " MACHINE_VERSION "\n"),
    GENERATED("vmstat", generate_vmstat),
    END_OF_TABLE,
};
