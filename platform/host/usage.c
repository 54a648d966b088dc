/* What spaces and their threads have used, by the host kernel's count. */
#include "platform/host/usage.h"

#include "platform/host/mapper.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TICK (10 * MILLISECOND)

/* The fields of /proc/PID/stat, counted from 1. */
enum { STAT_STATE = 3, STAT_MINOR_FAULTS = 10, STAT_MAJOR_FAULTS = 12, STAT_USER = 14, STAT_SYSTEM = 15 };

static int read_text(const struct space *space, enum process_handle handle, char *text, size_t capacity)
{
    long size = space->dead ? -1 : pread(space->handles[handle], text, capacity - 1, 0);
    if (size <= 0)
        return -ESRCH;
    text[size] = 0;
    return 0;
}

/* The size on a line such as "RssAnon:  12 kB", or -1. */
static int64_t find_size(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? (int64_t)(strtoull(line + strlen(label), NULL, 10) * KIB) : -1;
}

static uint64_t size_or_zero(const char *text, const char *label)
{
    int64_t size = find_size(text, label);
    return (uint64_t)MAX(size, 0);
}

/* The host rounds user and system time down to a tick each. Only a PID namespace lets the sentry name the
 * process's exact clock. */
static void read_cpu(struct space *space, struct space_usage *usage)
{
    nanoseconds least = usage->user + usage->system;
    space->cpu_bound = least + 2 * TICK;
    struct timespec time;
    clockid_t clock = (clockid_t)(~(unsigned)thread_id(&space->mapper) << 3 | PROCESS_CLOCK_BITS);
    if (space->platform->options.confined && clock_gettime(clock, &time) == 0)
        least = space->cpu_bound = from_timespec(time);
    usage->cpu = space->cpu_seen = MAX(space->cpu_seen, least);
    usage->cpu_doubt = MAX(space->cpu_bound - usage->cpu, 0);
}

int space_usage(struct space *space, struct space_usage *usage)
{
    char text[8192];
    *usage = (struct space_usage){0};
    TRY(read_text(space, HANDLE_STAT, text, sizeof text));
    uint64_t fields[STAT_SYSTEM + 1] = {0};
    char *place = strrchr(text, ')');
    if (!place || strlen(place) < strlen(") S "))
        return -ESRCH;
    place += strlen(") S");
    for (int field = STAT_STATE + 1; field <= STAT_SYSTEM; field++)
        fields[field] = strtoull(place, &place, 10);
    usage->user = (nanoseconds)fields[STAT_USER] * TICK;
    usage->system = (nanoseconds)fields[STAT_SYSTEM] * TICK;
    read_cpu(space, usage);
    usage->minor_faults = fields[STAT_MINOR_FAULTS] + space->pages_written;
    usage->major_faults = fields[STAT_MAJOR_FAULTS];

    TRY(read_text(space, HANDLE_STATUS, text, sizeof text));
    usage->anonymous = size_or_zero(text, "\nRssAnon:") + size_or_zero(text, "\nVmSwap:");
    usage->file = size_or_zero(text, "\nRssFile:");
    usage->shared = size_or_zero(text, "\nRssShmem:");
    usage->page_tables = size_or_zero(text, "\nVmPTE:");
    usage->peak_resident = size_or_zero(text, "\nVmHWM:");
    return 0;
}

bool space_asleep(struct space *space)
{
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        if (context_running(context) ||
            (context_alive(context) && !space->platform->backend->parked(context)))
            return false;
    return true;
}

/* Changes whenever a thread of the space has run, or the sentry has written to it. Each ring has a new id. */
static uint64_t count_trips(const struct space *space)
{
    uint64_t trips = space->resumptions + space->pages_written + space->orders->sequence;
    LIST_FOR_EACH(context, &space->contexts, struct context, link)
        trips += context->thread.bell;
    return trips;
}

int space_recent_usage(struct space *space, struct space_usage *usage)
{
    bool asleep = !space->dead && !space->busy && space_asleep(space);
    uint64_t trips = count_trips(space);
    if (!asleep || !space->asleep.valid || trips != space->asleep.trips) {
        space->asleep.valid = false;
        TRY(space_usage(space, &space->asleep.usage));
        space->asleep.valid = asleep;
        space->asleep.trips = trips;
    }
    *usage = space->asleep.usage;
    return 0;
}

int64_t space_proportional_size(struct space *space)
{
    char text[2048];
    TRY(read_text(space, HANDLE_SMAPS_ROLLUP, text, sizeof text));
    int64_t size = find_size(text, "\nPss_Anon:");
    return size < 0 ? -ENODATA : size + (int64_t)size_or_zero(text, "\nSwapPss:");
}

uint64_t space_count_mappings(struct space *space)
{
    char text[PAGE_BYTES];
    uint64_t lines = 0;
    long size;
    for (off_t offset = 0; (size = pread(space->handles[HANDLE_MAPS], text, sizeof text, offset)) > 0;
         offset += size)
        for (long i = 0; i < size; i++)
            lines += text[i] == '\n';
    return lines;
}

uint64_t platform_own_bytes(const struct platform *platform)
{
    char text[128], *place = text;
    long size = pread(platform->options.host.own_size_fd, text, sizeof text - 1, 0);
    text[MAX(size, 0)] = 0;
    enum { VIRTUAL, RESIDENT, SHARED, FIELDS };
    uint64_t pages[FIELDS];
    for (int field = VIRTUAL; field < FIELDS; field++)
        pages[field] = strtoull(place, &place, 10);
    return (pages[RESIDENT] - MIN(pages[RESIDENT], pages[SHARED])) * PAGE_BYTES;
}

unsigned platform_running_count(const struct platform *platform)
{
    return platform->running_count;
}

unsigned platform_awake_count(const struct platform *platform)
{
    unsigned count = 0;
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        LIST_FOR_EACH(context, &space->contexts, struct context, link)
            count += context_wants_a_core(context);
    return count;
}

static nanoseconds ask_clock(const struct context *context, clockid_t clock)
{
    mapper_order(context->space, ORDER(SYS_clock_gettime, (uint64_t)clock, answer_address(context)));
    if (mapper_run(context->space) < 0)
        return 0;
    struct timespec time;
    memcpy(&time, context->box->answer, sizeof time);
    /* Far from overflow, however many such readings are added up. */
    return timespec_valid(time) && time.tv_sec < INT32_MAX / 1024 ? from_timespec(time) : 0;
}

nanoseconds space_cpu_clock(struct space *space)
{
    const struct context *context = LIST_FIRST_OF(&space->contexts, struct context, link);
    return context ? ask_clock(context, CLOCK_PROCESS_CPUTIME_ID) : 0;
}

void space_refine_cpu(struct space *space)
{
    nanoseconds told = space_cpu_clock(space);
    space->cpu_seen = MAX(space->cpu_seen, MIN(told, space->cpu_bound));
}

nanoseconds platform_refined_cpu(const struct platform *platform)
{
    nanoseconds total = platform->retired_cpu;
    LIST_FOR_EACH(space, &platform->spaces, struct space, link)
        total += space->dead ? 0 : space->cpu_seen;
    return total;
}

nanoseconds thread_cpu_clock(const struct context *context)
{
    return ask_clock(context, (clockid_t)(~(unsigned)thread_id(&context->thread) << 3 | THREAD_CLOCK_BITS));
}

nanoseconds context_cpu_clock(struct context *context)
{
    nanoseconds used = thread_cpu_clock(context) - context->cpu_at_start;
    return MAX(used, 0);
}

void space_set_account(struct space *space, uint64_t account)
{
    space->account = account;
}

nanoseconds platform_retired_cpu(const struct platform *platform)
{
    return platform->retired_cpu;
}

uint64_t platform_shared_bytes(const struct platform *platform)
{
    struct stat stat;
    return syscall(SYS_fstat, platform->shared_fd, &stat) ? 0 : (uint64_t)stat.st_blocks * 512;
}
