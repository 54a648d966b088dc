/* The kernel: everything that one sandbox has. */
#pragma once

#include "base/outcome.h"
#include "fs/fs.h"
#include "fs/terminal.h"
#include "platform/platform.h"
#include "sentry/ipc/registry.h"
#include "sentry/jobs/table.h"
#include "sentry/memory/stored.h"
#include "sentry/read_ahead.h"
#include "sentry/signal/state.h"
#include "sentry/tasks/freeze.h"

struct budget;
struct futex_table;
struct net;
struct session;
struct task;

struct kernel {
    struct config config;
    struct ledger ledger;
    struct loop loop;
    struct platform *platform;
    struct fs *fs;
    struct net *net;
    struct futex_table *futexes;
    struct kernel_signals signals;
    struct job_control jobs;
    struct job_table job_table;
    struct session *session;
    struct budget *budget;
    size_t early_files; /* see fs_allow_early_files */
    struct read_ahead read_ahead;
    uint64_t quoted_version; /* belongs to sentry/quotes.h */
    struct stored_pages stored;

    struct tree tasks;     /* by thread id */
    struct tree processes; /* by process id, zombies too */
    struct list memories;  /* every address space */
    struct ipc_registry segments, semaphore_sets;
    struct list file_owners;
    struct list runnable;
    struct freezer freezer;
    struct task *current; /* whose fiber runs, if any */
    int last_id;
    bool ids_wrapped;
    unsigned ids_in_use; /* what --pids limits */
    nanoseconds started;
    nanoseconds turn_ends; /* for the current task */

    bool restored; /* from a snapshot */
    bool stopping;
    int stopped_by; /* the task whose call ended the run, or 0 */
    struct outcome outcome;
};

/* Ends the run once the current handler returns. The first call decides the outcome. */
void kernel_stop(struct kernel *kernel, enum run_status status, int code);

/* As kernel_stop with RUN_ERROR. `code` is an enum exit_status. */
void kernel_fail(struct kernel *kernel, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Makes the file system and the network, and calls session_start, once there are a session and a platform. */
int kernel_build(struct kernel *kernel);

/* Gives one turn to each task that is runnable now. */
void kernel_run_round(struct kernel *kernel);

/* Runs tasks until kernel_stop. */
void kernel_run(struct kernel *kernel);

/* Kills every task, runs each to its end, and removes every process. */
void kernel_end_tasks(struct kernel *kernel);

/* Undoes session_open and kernel_build, however far they came, and leaves the platform. The sentry exits
 * instead, which is quicker; tests call this to show that nothing has leaked. */
void kernel_destroy(struct kernel *kernel);
