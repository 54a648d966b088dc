#include "sentry/snapshot/snapshot.h"

#include "fs/record.h"
#include "fs/terminal/record.h"
#include "net/net.h"
#include "sentry/file_owner.h"
#include "sentry/jobs/record.h"
#include "sentry/memory/record.h"
#include "sentry/tasks/record.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define KIND(name) extern const struct object_kind name;
#include "sentry/snapshot/kinds.def"
#undef KIND

static const struct object_kind *const kinds[] = {
#define KIND(name) &(name),
#include "sentry/snapshot/kinds.def"
};

/* The roots. Whatever they refer to comes with them. */

static void save_files(struct saver *saver, struct kernel *kernel)
{
    fs_save(saver, kernel->fs);
    jobs_save_ids(saver, kernel);
}

static void save_processes(struct saver *saver, struct kernel *kernel)
{
    save_object(saver, &machine_kind, kernel);
    fs_save_host_files(saver, kernel->fs);
    terminals_save(saver, kernel->fs);
    net_save(saver, kernel->net);
    tasks_save(saver, kernel);
    jobs_save(saver, kernel);
    file_owners_save(saver, kernel);
}

int snapshot_save(struct kernel *kernel, int fd, enum snapshot_part last,
                  char problem[SNAPSHOT_PROBLEM_BYTES])
{
    read_ahead_end(&kernel->read_ahead);
    struct saver *saver = saver_create(fd, platform_address_limit(kernel->platform));
    if (!saver) {
        (void)snprintf(problem, SNAPSHOT_PROBLEM_BYTES, "the sentry ran out of memory");
        return -ENOMEM;
    }
    save_files(saver, kernel);
    saver_end_part(saver);
    if (last == PART_PROCESSES)
        save_processes(saver, kernel);
    saver_end_part(saver);
    memory_saving_ended(kernel);
    return saver_finish(saver, problem, SNAPSHOT_PROBLEM_BYTES);
}

static nanoseconds plausible(nanoseconds time)
{
    return MIN(MAX(time, 0), NEVER / 4);
}

/* The clock counts the time asleep, and never goes back. Where the host's own does that, it is left alone. */
static void continue_clock(clockid_t clock, nanoseconds saved, nanoseconds asleep)
{
    nanoseconds now = clock_read(clock), offset = plausible(saved) + asleep - now;
    clock_offsets[clock] = now >= saved && llabs(offset) < SECOND ? 0 : offset;
}

guest_addr snapshot_prepare(int fd)
{
    struct snapshot_header header;
    if (pread(fd, &header, sizeof header, 0) != sizeof header)
        return 0;
    nanoseconds asleep = plausible(clock_read(CLOCK_REALTIME) - MAX(header.date, 0));
    continue_clock(CLOCK_MONOTONIC, header.monotonic, asleep);
    continue_clock(CLOCK_MONOTONIC_RAW, header.raw, asleep);
    continue_clock(CLOCK_BOOTTIME, header.boottime, asleep);
    clock_offsets[CLOCK_MONOTONIC_COARSE] = clock_offsets[CLOCK_MONOTONIC];
    return header.address_limit;
}

int snapshot_restore(struct kernel *kernel, int fd, enum snapshot_part last,
                     char problem[SNAPSHOT_PROBLEM_BYTES])
{
    struct restorer restorer = {.ledger = &kernel->ledger,
                                .loop = &kernel->loop,
                                .fs = kernel->fs,
                                .net = kernel->net,
                                .kernel = kernel,
                                .fd = fd,
                                .kinds = kinds,
                                .kind_count = COUNT_OF(kinds)};
    int failure = restorer_run(&restorer, last);
    (void)snprintf(problem, SNAPSHOT_PROBLEM_BYTES, "%s", restorer.problem);
    if (failure || jobs_hold_every_process(kernel))
        return failure;
    (void)snprintf(problem, SNAPSHOT_PROBLEM_BYTES, "one of its processes belongs to no job");
    return RESTORE_DAMAGED;
}
