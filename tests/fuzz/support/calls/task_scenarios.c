#include "tests/fuzz/support/calls/writer.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/time.h>
#include <sys/wait.h>

#define THREAD (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define HANDLER(flags) RECORD(TINY_TEXT, HAS_RESTORER | (flags), TINY_TEXT)
#define SET_OF(signal) RECORD(1UL << ((signal)-1))

enum { SPARE = 0x500000, READ_WRITE = PROT_READ | PROT_WRITE, REALTIME_SIGNAL = 40 };

static void memory(struct script *script)
{
    CALL(mmap, SPARE, 65536, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    CALL(mprotect, SPARE + 0x1000, 4096, PROT_READ);
    CALL(munmap, SPARE + 0x3000, 4096);
    CALL(madvise, SPARE + 0x5000, 4096, MADV_DONTFORK);
    CALL(madvise, SPARE, 4096, MADV_DONTNEED);
    CALL(mlock, SPARE + 0x7000, 4096);
    CALL(mremap, SPARE + 0x9000, 4096, 16384, MREMAP_MAYMOVE);
    CALL(mremap, SPARE + 0xb000, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, SPARE + 0xd000);
    CALL(mincore, SPARE, 8192, OUT);
    struct value shared = CALL(mmap, 0, 16384, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CALL(getrandom, shared, 100, 0);
    CALL(msync, shared, 4096, MS_SYNC);
    CALL(mremap, shared, 0, 4096, MREMAP_MAYMOVE);
    CALL(madvise, shared, 4096, MADV_REMOVE);
    CALL(mbind, SPARE, 4096, 2, RECORD(1), 64, 0);
    CALL(brk, TINY_DATA + 48 * MIB);
    CALL(mlockall, MCL_FUTURE);
    CALL(munlockall);
    CALL(fork);
}

static void processes(struct script *script)
{
    CALL(prctl, PR_SET_CHILD_SUBREAPER, 1);
    struct value child = CALL(clone3, RECORD(CLONE_PIDFD | CLONE_CLEAR_SIGHAND, OUT, 0, 0, SIGCHLD), 64);
    CALL(setpgid, child, child);
    CALL(pidfd_open, child, 0);
    AS(3);
    CALL(fork);
    ENDS(CALL(exit_group, 1));
    AS(2);
    CALL(wait4, child, OUT, 0, OUT + 256);
    CALL(kill, 4, SIGSTOP);
    CALL(waitid, P_ALL, 0, OUT, WSTOPPED, 0);
    CALL(kill, 4, SIGCONT);
    CALL(clone, CLONE_FILES | CLONE_FS | CLONE_VM | CLONE_SIGHAND | SIGCHLD, 0, 0, 0, 0);
    CALL(unshare, CLONE_FILES | CLONE_FS);
    CALL(execve, "/bin/tiny", RECORD("tiny"), 0);
}

static void programs(struct script *script)
{
    BLOCKS(CALL(vfork));
    AS(3);
    CALL(execve, "/bin/script", RECORD("script", "argument"), RECORD("NAME=value"));
    AS(2);
    CALL(clone, THREAD, OUT, 0, 0, 0);
    struct value program = CALL(open, "/bin/dynamic", O_RDONLY | O_CLOEXEC);
    CALL(execveat, program, "", RECORD("dynamic"), 0, AT_EMPTY_PATH);
}

static void signals(struct script *script)
{
    CALL(sigaltstack, RECORD(OUT + 0x8000, 0, 16384), 0);
    CALL(rt_sigaction, SIGUSR1, HANDLER(SA_SIGINFO | SA_ONSTACK | SA_RESTART), OUT, 8);
    CALL(rt_sigaction, SIGSEGV, HANDLER(0), 0, 8);
    CALL(tgkill, 2, 2, SIGUSR1);
    ACT(ACTION_RETURN);
    ACT(ACTION_FAULT, 0, SPARE);
    ACT(ACTION_RETURN);
    CALL(rt_sigprocmask, SIG_BLOCK, SET_OF(REALTIME_SIGNAL), 0, 8);
    CALL(rt_sigqueueinfo, 2, REALTIME_SIGNAL, RECORD(0, (uint32_t)SI_QUEUE));
    CALL(kill, 2, REALTIME_SIGNAL);
    CALL(rt_sigtimedwait, SET_OF(REALTIME_SIGNAL), OUT, RECORD(1, 0), 8);
    struct value reader = CALL(signalfd4, -1, SET_OF(REALTIME_SIGNAL), 8, 0);
    CALL(read, reader, OUT, 256);
    CALL(fork);
    AS(3);
    BLOCKS(CALL(rt_sigsuspend, RECORD(0), 8));
    AS(2);
    CALL(kill, 3, SIGUSR1);
}

static void futexes(struct script *script)
{
    CALL(clone, THREAD | CLONE_CHILD_CLEARTID, OUT, 0, OUT + 64, 0);
    CALL(clone, THREAD, OUT, 0, 0, 0);
    AS(3);
    CALL(set_robust_list, RECORD(RECORD(0, 3), 8, 0), 24);
    BLOCKS(CALL(futex, OUT, FUTEX_WAIT_PRIVATE, 0, 0));
    AS(4);
    BLOCKS(CALL(futex_waitv, RECORD(0, OUT + 4, FUTEX_32), 1, 0, 0, CLOCK_MONOTONIC));
    AS(2);
    CALL(futex, OUT, FUTEX_CMP_REQUEUE_PRIVATE, 0, 1, OUT + 8, 0);
    CALL(futex, OUT + 8, FUTEX_WAKE_OP_PRIVATE, 1, 1, OUT + 12,
         FUTEX_OP(FUTEX_OP_ADD, 1, FUTEX_OP_CMP_EQ, 0));
    CALL(futex, OUT + 4, FUTEX_WAKE, 1);
    CALL(futex, OUT + 16, FUTEX_LOCK_PI, 0, 0);
    AS(4);
    BLOCKS(CALL(futex, OUT + 16, FUTEX_LOCK_PI, 0, 0));
    AS(2);
    CALL(futex, OUT + 16, FUTEX_UNLOCK_PI);
    CALL(membarrier, 1, 0);
    AS(3);
    ENDS(CALL(exit, 0));
}

static void timers(struct script *script)
{
    CALL(rt_sigaction, SIGALRM, HANDLER(0), 0, 8);
    CALL(setitimer, ITIMER_REAL, RECORD(0, 0, 1, 0), 0);
    CALL(setitimer, ITIMER_PROF, RECORD(0, 0, 1000, 0), OUT);
    CALL(timer_create, CLOCK_MONOTONIC, RECORD(0, SIGALRM), OUT);
    CALL(timer_settime, 0, 0, RECORD(1, 0, 1, 0), 0);
    struct value timer = CALL(timerfd_create, CLOCK_REALTIME, 0);
    CALL(timerfd_settime, timer, 0, RECORD(1, 0, 1, 0), OUT);
    BLOCKS(CALL(nanosleep, RECORD(5, 0), OUT));
    CALL(read, timer, OUT, 8);
    CALL(timer_getoverrun, 0);
    CALL(timer_delete, 0);
    CALL(clock_gettime, CLOCK_THREAD_CPUTIME_ID, OUT);
    BLOCKS(CALL(clock_nanosleep, CLOCK_PROCESS_CPUTIME_ID, 0, RECORD(1, 0), 0));
}

static void settings(struct script *script)
{
    CALL(prlimit64, 0, RLIMIT_CPU, RECORD(1000, 2000), OUT);
    CALL(fork);
    CALL(alarm, 1000);
    CALL(sched_setaffinity, 0, 8, RECORD(1));
    CALL(sched_setattr, 0, RECORD(48), 0);
    CALL(setpriority, PRIO_PGRP, 0, 5);
    CALL(prctl, PR_SET_NAME, "name");
    CALL(capget, RECORD(0x20080522), OUT);
    CALL(getrusage, RUSAGE_SELF, OUT);
    CALL(sysinfo, OUT);
}

static void system_v(struct script *script)
{
    struct value segment = CALL(shmget, 1, 8192, IPC_CREAT | 0600), address = CALL(shmat, segment, 0, 0);
    CALL(shmctl, segment, IPC_STAT, OUT);
    CALL(shmdt, address);
    CALL(shmat, segment, SPARE, 0);
    CALL(shmctl, segment, IPC_RMID, 0);
    struct value set = CALL(semget, IPC_PRIVATE, 2, 0600);
    CALL(semctl, set, 0, SETALL, RECORD(1));
    CALL(semctl, set, 0, GETALL, OUT);
    CALL(semop, set, OBJECT(struct sembuf, 0, -1, SEM_UNDO), 1);
    CALL(fork);
    AS(3);
    BLOCKS(CALL(semtimedop, set, OBJECT(struct sembuf, 0, -1, SEM_UNDO), 1, RECORD(10, 0)));
    AS(2);
    CALL(semctl, set, 0, SETVAL, 1);
}

const struct scenario task_scenarios[] = {
    {"memory", memory, 0},     {"processes", processes, 0}, {"programs", programs, OPTION_TRACE},
    {"signals", signals, 0},   {"futexes", futexes, 0},     {"timers", timers, 0},
    {"settings", settings, 0}, {"system_v", system_v, 0},   {NULL, NULL, 0},
};
