/* Tasks and processes.
 *
 * A task is one guest thread. Its fiber loops: deliver signals, run the guest, serve the call. Only that
 * fiber ends the task, between calls, so a handler's task and process outlive the handler. Pointers to
 * other tasks and processes hold only until the handler blocks; keep their ids instead.
 *
 * A process is a group of tasks. It stays as a zombie, with none, until its parent waits for it. */
#pragma once

#include "fs/fdtable.h"
#include "platform/fiber.h"
#include "sentry/attributes.h"
#include "sentry/kernel.h"
#include "sentry/signal/state.h"
#include "sentry/tasks/call.h"

#include <string.h>
#include <sys/resource.h>

struct job;
struct memory;
struct observed_call;
struct process_timers;

/* The parent of the first process and of orphans. It has a process and a task, so that it can be looked at,
 * but no memory or fiber: it never runs, and signals to it are dropped. */
enum { INIT_PID = 1 };

enum { TASK_NAME_BYTES = 16 };

/* Bytes and calls of read, write and their relatives. */
struct traffic {
    uint64_t bytes_read, bytes_written, reads, writes;
};

/* Each counts one call, and passes its result on. */
static inline long traffic_count_read(struct traffic *traffic, long result)
{
    traffic->reads++;
    traffic->bytes_read += (uint64_t)MAX(result, 0);
    return result;
}

static inline long traffic_count_write(struct traffic *traffic, long result)
{
    traffic->writes++;
    traffic->bytes_written += (uint64_t)MAX(result, 0);
    return result;
}

static inline void traffic_add(struct traffic *total, const struct traffic *part)
{
    total->bytes_read += part->bytes_read;
    total->bytes_written += part->bytes_written;
    total->reads += part->reads;
    total->writes += part->writes;
}

struct usage {
    struct traffic traffic;
    nanoseconds user, system;
    uint64_t minor_faults, major_faults, switches;
    uint64_t peak_resident; /* bytes */
};

static inline struct rusage usage_to_rusage(const struct usage *usage)
{
    return (struct rusage){
        .ru_utime = {usage->user / SECOND, usage->user % SECOND / MICROSECOND},
        .ru_stime = {usage->system / SECOND, usage->system % SECOND / MICROSECOND},
        .ru_maxrss = (long)(usage->peak_resident / KIB),
        .ru_minflt = (long)usage->minor_faults,
        .ru_majflt = (long)usage->major_faults,
        .ru_nvcsw = (long)usage->switches,
    };
}

struct process {
    struct kernel *kernel;
    struct tree_node node;
    int pid, group, session;
    struct job *job; /* NULL for a zombie, and for INIT_PID */
    struct list job_link;
    struct terminal *terminal; /* the controlling one, or NULL; see fs/terminal.h */
    int last_foreground;       /* for a leader whose terminal hung up: the group to tell when it ends */
    struct process *parent;    /* NULL for a child of INIT_PID */
    int creator;               /* the thread of its parent that made it */
    struct list children, sibling;
    struct list tasks; /* the oldest first */
    unsigned task_count;

    struct process_signals signals;
    struct process_timers *timers; /* NULL until it has one */
    struct rlimit limits[RLIM_NLIMITS];
    char name[TASK_NAME_BYTES];
    nanoseconds started;
    bool did_exec, subreaper, undumpable;

    int exit_signal; /* sent to the parent at the end */
    bool exiting, zombie;
    int wait_status;
    struct task_attributes ended_leader; /* see attributes_find */
    bool stopped;                        /* by a signal: its tasks sleep until SIGCONT */
    int unreported_stop;                 /* the signal, until the parent has waited for it */
    bool unreported_continue;
    struct wait_queue child_changed; /* its own wait calls */
    struct list pidfds;
    struct tree semaphore_undos; /* belongs to sentry/ipc/semaphores.h */
    struct wait_queue changed;   /* a task that waits for its siblings to end */

    struct usage past_usage;     /* in address spaces that it has left */
    struct usage children_usage; /* of those that it has waited for */
};

enum task_state { TASK_RUNNABLE, TASK_IN_GUEST, TASK_BLOCKED, TASK_ENDED };

struct task {
    struct caller caller;
    struct kernel *kernel;
    struct process *process;
    struct tree_node node;
    struct list sibling;
    int tid;
    char name[TASK_NAME_BYTES];

    struct context *context;
    struct memory *memory;
    struct fdtable *files;
    struct fs_context *fs;
    struct task_signals signals;

    guest_addr clear_tid, robust_list;
    int parent_death_signal;
    struct task_attributes attributes; /* see attributes_inherit */
    uint64_t switches;                 /* times that it has blocked */
    struct traffic traffic;
    uint64_t crossings;   /* into guest code and out again, so odd while it is there */
    nanoseconds past_cpu; /* in contexts that it has left */
    int vfork_parent;     /* the task to wake at exec or exit, or 0 */
    bool vfork_waiting;

    long syscall;        /* the call in progress, or -1 if its result is not to be examined for a restart */
    bool keep_registers; /* the handler set the registers itself: its result is not stored */
    nanoseconds restart_deadline; /* see task_deadline */
    bool restarted;
    struct call call;
    struct observed_call *observed; /* the call in progress, under --trace or --summary */

    bool dying; /* ends at the next chance; blocking fails at once */
    enum task_state state;
    enum rest rest;
    bool vectors_stowed; /* any fiber can read them, until it next runs guest code */
    struct list run_link;
    struct timer wake_timer;
    struct fiber fiber;
};

/* Every caller in the sentry is a task, apart from those that set up and finish a run, whose pid is 0. */
static inline struct task *task_of(struct caller *caller)
{
    return caller->pid ? CONTAINER_OF(caller, struct task, caller) : NULL;
}

struct task *task_find(struct kernel *kernel, int tid);
struct process *process_find(struct kernel *kernel, int pid);

/* The settings of the thread with this id, or NULL. A leader's outlast it, until its process is waited for.
 */
struct task_attributes *attributes_find(struct kernel *kernel, int tid);

/* NULL for a zombie. */
static inline struct task *process_first_task(const struct process *process)
{
    return LIST_FIRST_OF(&process->tasks, struct task, sibling);
}

static inline int process_parent_pid(const struct process *process)
{
    if (process->pid == INIT_PID)
        return 0;
    return process->parent ? process->parent->pid : INIT_PID;
}

/* Keeps as much of `name` as fits. A process has the name of its leading thread. */
static inline void task_rename(struct task *task, const char *name)
{
    size_t length = 0;
    while (length < sizeof task->name - 1 && name[length])
        length++;
    memset(task->name, 0, sizeof task->name);
    memcpy(task->name, name, length);
    if (task->tid == task->process->pid)
        memcpy(task->process->name, task->name, sizeof task->name);
}

/* As fd_install, with the process's RLIMIT_NOFILE. */
int task_install_file(struct task *task, struct file *file, bool close_on_exec);

/* Makes the task look at its signals soon, whether it is blocked or running guest code. */
void task_interrupt(struct task *task);

/* As caller_block, but signals do not end it: only a wake-up, or -EINTR when the task must die. A freeze
 * waits for it to end. */
int task_block_killable(struct task *task);

/* The deadline for a relative timeout. If the call returns -ERESTART_RESTARTBLOCK and is restarted, it
 * gets the same deadline again. */
nanoseconds task_deadline(struct task *task, nanoseconds timeout);

/* Copies that skip the mailbox: they see, and are seen by, other threads at once. 0 or -EFAULT. */
int task_read_now(struct task *task, void *to, guest_addr from, size_t size);
int task_write_now(struct task *task, guest_addr to, const void *from, size_t size);

/* Tells every task of the process to end. The first status given is the one that its parent sees. */
void process_exit(struct process *process, int wait_status);

/* The process has just stopped on `signal`, or with 0 has continued: updates `stopped` and tells its parent.
 */
void process_report_stop(struct process *process, int signal);

/* True if no member of the group has a parent elsewhere in the same session. */
bool process_group_orphaned(struct kernel *kernel, int group);

/* The point of no return of exec. Ends the other threads, moves the task to `memory` with a fresh context,
 * resets what exec resets, and wakes a vfork parent. It takes a reference of its own. Other tasks may
 * run. On failure the process has been told to end. */
int task_replace_image(struct task *task, struct memory *memory, const char *name, guest_addr entry,
                       guest_addr stack);

/* For the guest's own clocks and counters. */
nanoseconds task_cpu_clock(struct task *task);
nanoseconds process_cpu_clock(struct process *process);
struct usage process_usage(struct process *process);
