/* A process's stat, statm, status, io and limits. */
#include "sentry/memory/memory.h"
#include "sentry/procfs/files.h"
#include "sentry/signal/signal.h"

#include <sys/mman.h>

/* A zombie shows the values of this task, which has nothing. */
static const struct task no_task;

static const struct task *task_or_none(const struct subject *subject)
{
    return subject->task ? subject->task : &no_task;
}

struct space_usage subject_memory_usage(const struct subject *subject)
{
    struct space_usage usage = {0};
    struct memory *memory = subject_memory(subject);
    return memory && !space_usage(memory->space, &usage) ? usage : (struct space_usage){0};
}

static uint64_t resident_bytes(const struct space_usage *usage)
{
    return usage->anonymous + usage->file + usage->shared;
}

/* With the stack counted in the size. */
static struct map_totals map_totals(const struct subject *subject)
{
    const struct memory *memory = subject_memory(subject);
    struct map_totals totals = memory ? memory->map.totals : (struct map_totals){0};
    totals.size += totals.stack;
    return totals;
}

/* The program's own code. */
static struct extent code_extent(const struct subject *subject)
{
    struct memory *memory = subject_memory(subject);
    struct extent code = {0};
    struct mapping_info info = {0};
    while (memory && memory->executable && !code.end && memory_find(memory, info.end, &info))
        if (info.file == memory->executable && info.protection & PROT_EXEC)
            code = (struct extent){.start = info.start, .end = info.end};
    return code;
}

static int subject_id(const struct subject *subject)
{
    return subject->thread && subject->task ? subject->task->tid : subject->process->pid;
}

static const struct task_attributes *subject_attributes(const struct subject *subject)
{
    return attributes_find(subject->kernel, subject_id(subject));
}

/* The first letter is the short form. */
static const char *state_of(const struct subject *subject)
{
    if (!subject->task)
        return "Z (zombie)";
    if (subject->process->stopped)
        return "T (stopped)";
    return subject->task->state == TASK_BLOCKED ? "S (sleeping)" : "R (running)";
}

static void print_numbers(struct synthetic_text *text, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        synthetic_print(text, " %" PRId64, numbers[i]);
}

#define PRINT_NUMBERS(text, ...) \
    print_numbers(text, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))

static struct usage subject_usage(const struct subject *subject)
{
    struct usage usage = process_usage(subject->process);
    if (subject->thread && subject->task && subject->process->task_count > 1) {
        usage.user = task_cpu_clock(subject->task);
        usage.system = 0;
    }
    return usage;
}

/* The comments give the numbers of the fields, as in proc(5). */
int generate_stat(const struct subject *subject, struct synthetic_text *text)
{
    static const struct memory no_memory;
    const struct process *process = subject->process;
    const struct task *task = task_or_none(subject);
    const struct memory *memory = task->memory ? task->memory : &no_memory;
    const struct usage own = subject_usage(subject), *children = &process->children_usage;
    const struct space_usage space = subject_memory_usage(subject);
    const struct extent code = code_extent(subject);
    const int nice = subject_attributes(subject)->nice;
    const uint64_t classic = INT32_MAX; /* the signals that this file has room for */

    synthetic_print(text, "%d (%s) %c", subject_id(subject), subject_name(subject), state_of(subject)[0]);
    /* 4 to 9 */
    PRINT_NUMBERS(text, process_parent_pid(process), process->group, process->session,
                  process->terminal ? terminal_device(process->terminal) : 0,
                  process->terminal ? terminal_foreground(process->terminal) : -1, 0);
    /* 10 to 17 */
    PRINT_NUMBERS(text, own.minor_faults, children->minor_faults, own.major_faults, children->major_faults,
                  own.user / CLOCK_TICK, own.system / CLOCK_TICK, children->user / CLOCK_TICK,
                  children->system / CLOCK_TICK);
    /* 18 to 25 */
    PRINT_NUMBERS(text, PRIO_MAX + nice, nice, MAX(process->task_count, 1), 0,
                  MAX(process->started - subject->kernel->started, 0) / CLOCK_TICK, map_totals(subject).size,
                  resident_bytes(&space) / PAGE_BYTES);
    synthetic_print(text, " %lu", process->limits[RLIMIT_RSS].rlim_cur);
    /* 26 to 37 */
    PRINT_NUMBERS(text, code.start, code.end, memory->layout.stack_pointer, 0, 0,
                  task->signals.queue.pending & classic, task->signals.blocked & classic,
                  subject->task ? signal_ignored_set(process) & classic : 0,
                  subject->task ? signal_caught_set(process) & classic : 0, 0, 0, 0);
    /* 38 to 44 */
    PRINT_NUMBERS(text, process->exit_signal, subject->task ? machine_core_of(task) : 0, 0,
                  subject_attributes(subject)->policy, 0, 0, 0);
    /* 45 to 52 */
    PRINT_NUMBERS(text, 0, 0, memory->layout.heap_start, memory->layout.arguments_start,
                  memory->layout.arguments_end, memory->layout.environment_start,
                  memory->layout.environment_end, process->zombie ? process->wait_status : 0);
    synthetic_print(text, "\n");
    return 0;
}

int generate_statm(const struct subject *subject, struct synthetic_text *text)
{
    const struct space_usage space = subject_memory_usage(subject);
    const struct map_totals totals = map_totals(subject);
    const struct extent code = code_extent(subject);
    synthetic_print(text, "%" PRIu64, totals.size / PAGE_BYTES);
    PRINT_NUMBERS(text, resident_bytes(&space) / PAGE_BYTES, (space.file + space.shared) / PAGE_BYTES,
                  extent_size(&code) / PAGE_BYTES, 0, (totals.data + totals.stack) / PAGE_BYTES, 0);
    synthetic_print(text, "\n");
    return 0;
}

/* A name must not be able to forge a line. */
static void print_name(struct synthetic_text *text, const char *name)
{
    synthetic_print(text, "Name:\t");
    for (; *name; name++) {
        if (*name == '\n' || *name == '\\')
            synthetic_print(text, "\\");
        synthetic_append(text, *name == '\n' ? "n" : name, 1);
    }
    synthetic_print(text, "\n");
}

static void print_identity(const struct subject *subject, struct synthetic_text *text)
{
    const struct process *process = subject->process;
    const struct task *task = task_or_none(subject);
    print_name(text, subject_name(subject));
    if (task->fs)
        synthetic_print(text, "Umask:\t%04o\n", fs_context_umask(task->fs));
    synthetic_print(text, "State:\t%s\nTgid:\t%d\nNgid:\t0\nPid:\t%d\nPPid:\t%d\nTracerPid:\t0\n",
                    state_of(subject), process->pid, subject_id(subject), process_parent_pid(process));
    synthetic_print(text, "Uid:\t%u\t%u\t%u\t%u\n", GUEST_UID, GUEST_UID, GUEST_UID, GUEST_UID);
    synthetic_print(text, "Gid:\t%u\t%u\t%u\t%u\n", GUEST_GID, GUEST_GID, GUEST_GID, GUEST_GID);
    synthetic_print(text, "FDSize:\t%d\nGroups:\t \n", task->files ? fdtable_capacity(task->files) : 0);
    synthetic_print(text, "NStgid:\t%d\nNSpid:\t%d\nNSpgid:\t%d\nNSsid:\t%d\n", process->pid,
                    subject_id(subject), process->group, process->session);
}

static void print_memory(const struct subject *subject, struct synthetic_text *text)
{
    const struct space_usage space = subject_memory_usage(subject);
    const struct map_totals totals = map_totals(subject);
    const struct extent code = code_extent(subject);
    const struct {
        const char *label;
        uint64_t bytes;
    } rows[] = {
        {"VmPeak", totals.size},        {"VmSize", totals.size},
        {"VmLck", totals.locked},       {"VmPin", 0},
        {"VmHWM", space.peak_resident}, {"VmRSS", resident_bytes(&space)},
        {"RssAnon", space.anonymous},   {"RssFile", space.file},
        {"RssShmem", space.shared},     {"VmData", totals.data},
        {"VmStk", totals.stack},        {"VmExe", extent_size(&code)},
        {"VmPTE", space.page_tables},   {"VmSwap", 0},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        synthetic_print(text, "%s:\t%8" PRIu64 " kB\n", rows[i].label, rows[i].bytes / KIB);
}

static void print_set(struct synthetic_text *text, const char *label, uint64_t set)
{
    synthetic_print(text, "%s:\t%016" PRIx64 "\n", label, set);
}

int generate_status(const struct subject *subject, struct synthetic_text *text)
{
    static const char *const capability_sets[] = {"CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"};
    const struct process *process = subject->process;
    const struct task *task = task_or_none(subject);
    print_identity(subject, text);
    if (task->memory)
        print_memory(subject, text);
    synthetic_print(text, "Threads:\t%u\nSigQ:\t%" PRIu64 "/%lu\n", MAX(process->task_count, 1),
                    subject->kernel->signals.queued, process->limits[RLIMIT_SIGPENDING].rlim_cur);
    print_set(text, "SigPnd", task->signals.queue.pending);
    print_set(text, "ShdPnd", process->signals.queue.pending);
    print_set(text, "SigBlk", task->signals.blocked);
    print_set(text, "SigIgn", subject->task ? signal_ignored_set(process) : 0);
    print_set(text, "SigCgt", subject->task ? signal_caught_set(process) : 0);
    for (size_t i = 0; i < COUNT_OF(capability_sets); i++)
        print_set(text, capability_sets[i], 0);

    uint64_t cores = machine_core_mask(subject->kernel) & ~subject_attributes(subject)->avoided_cores;
    synthetic_print(text, "NoNewPrivs:\t%d\nSeccomp:\t0\nCpus_allowed:\t",
                    subject_attributes(subject)->no_new_privileges);
    print_core_mask(text, machine_cores(subject->kernel), cores);
    synthetic_print(text, "Cpus_allowed_list:\t");
    print_core_list(text, cores);
    synthetic_print(text, "Mems_allowed:\t1\nMems_allowed_list:\t0\n");
    synthetic_print(text, "voluntary_ctxt_switches:\t%" PRIu64 "\nnonvoluntary_ctxt_switches:\t0\n",
                    task->switches);
    return 0;
}

/* A process's figures include those of the children that it has waited for. No byte goes to a disk. */
int generate_io(const struct subject *subject, struct synthetic_text *text)
{
    struct traffic traffic = task_or_none(subject)->traffic;
    if (!subject->thread) {
        traffic = process_usage(subject->process).traffic;
        traffic_add(&traffic, &subject->process->children_usage.traffic);
    }
    synthetic_print(text, "rchar: %" PRIu64 "\nwchar: %" PRIu64 "\nsyscr: %" PRIu64 "\nsyscw: %" PRIu64 "\n",
                    traffic.bytes_read, traffic.bytes_written, traffic.reads, traffic.writes);
    synthetic_print(text, "read_bytes: 0\nwrite_bytes: 0\ncancelled_write_bytes: 0\n");
    return 0;
}

static void print_limit(struct synthetic_text *text, rlim_t limit)
{
    if (limit == RLIM_INFINITY)
        synthetic_print(text, "%-20s ", "unlimited");
    else
        synthetic_print(text, "%-20lu ", limit);
}

int generate_limits(const struct subject *subject, struct synthetic_text *text)
{
    static const struct {
        const char *name, *unit;
    } rows[RLIM_NLIMITS] = {
        [RLIMIT_CPU] = {"cpu time", "seconds"},         [RLIMIT_FSIZE] = {"file size", "bytes"},
        [RLIMIT_DATA] = {"data size", "bytes"},         [RLIMIT_STACK] = {"stack size", "bytes"},
        [RLIMIT_CORE] = {"core file size", "bytes"},    [RLIMIT_RSS] = {"resident set", "bytes"},
        [RLIMIT_NPROC] = {"processes", "processes"},    [RLIMIT_NOFILE] = {"open files", "files"},
        [RLIMIT_MEMLOCK] = {"locked memory", "bytes"},  [RLIMIT_AS] = {"address space", "bytes"},
        [RLIMIT_LOCKS] = {"file locks", "locks"},       [RLIMIT_SIGPENDING] = {"pending signals", "signals"},
        [RLIMIT_MSGQUEUE] = {"msgqueue size", "bytes"}, [RLIMIT_NICE] = {"nice priority", ""},
        [RLIMIT_RTPRIO] = {"realtime priority", ""},    [RLIMIT_RTTIME] = {"realtime timeout", "us"},
    };
    synthetic_print(text, "%-25s %-20s %-20s %-10s\n", "Limit", "Soft Limit", "Hard Limit", "Units");
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        synthetic_print(text, "Max %-21s ", rows[i].name);
        print_limit(text, subject->process->limits[i].rlim_cur);
        print_limit(text, subject->process->limits[i].rlim_max);
        synthetic_print(text, "%-*s\n", rows[i].unit[0] ? 10 : 0, rows[i].unit);
    }
    return 0;
}
