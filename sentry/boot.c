/* Putting a kernel together, and taking it apart. */
#include "base/channel.h"
#include "net/net.h"
#include "sentry/budget.h"
#include "sentry/futex.h"
#include "sentry/ipc/segments.h"
#include "sentry/ipc/semaphores.h"
#include "sentry/jobs/report.h"
#include "sentry/jobs/visits.h"
#include "sentry/procfs/procfs.h"
#include "sentry/rootfs.h"
#include "sentry/session/session.h"
#include "sentry/tasks/jobs.h"

static void note_denied(void *kernel, const char *kind, const char *target)
{
    report_denied(kernel, kind, target);
}

int kernel_build(struct kernel *kernel)
{
    /* The sentry itself, as root. It has no guest memory, and nothing that it does here blocks. */
    struct caller root = {.file_size_limit = UINT64_MAX};
    TRY(budget_create(kernel));
    TRY(futex_table_create(kernel));
    TRY(fs_create(&kernel->ledger, &kernel->loop, CHANNEL_FILES, &kernel->fs));
    fs_allow_early_files(kernel->fs, kernel->early_files);
    TRY(net_create(&kernel->ledger, &kernel->loop, kernel->fs, note_denied, kernel, &kernel->net));
    net_join_broker(kernel->net, CHANNEL_NETWORK, CHANNEL_ARRIVALS);
    kernel->jobs = process_job_control;
    TRY(rootfs_build(kernel, &root));
    TRY(procfs_mount(kernel, &root));
    fs_mark_built(kernel->fs);
    return session_start(kernel);
}

void kernel_destroy(struct kernel *kernel)
{
    visits_end(kernel, PARTED_ENDED);
    kernel_end_tasks(kernel);
    segments_remove_all(kernel);
    TREE_FOR_EACH(set, &kernel->semaphore_sets.by_id, struct semaphore_set, object.id_node)
        semaphores_remove(set);
    if (kernel->net)
        net_destroy(TAKE(kernel->net));
    session_destroy(kernel);
    if (kernel->fs)
        fs_destroy(TAKE(kernel->fs));
    futex_table_destroy(kernel);

    TREE_FOR_EACH(timer, &kernel->loop.timers, struct timer, node)
        timer_stop(&kernel->loop, timer);
    ledger_free(&kernel->ledger, TAKE(kernel->budget));
}
