/* Floods of CPU time. Each blocks every signal, and lasts 100 ms of wall time for each MiB. */
#include "floods.h"

#include <signal.h>
#include <sys/wait.h>
#include <time.h>

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Gives the time at which to stop. */
static double begin(size_t bytes)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return now(CLOCK_MONOTONIC) + (double)bytes / MIB / 10;
}

static void spin_until(double end)
{
    while (now(CLOCK_MONOTONIC) < end)
        ;
}

static void spin(size_t bytes)
{
    spin_until(begin(bytes));
}

static void spin_in_two(size_t bytes)
{
    in_children(2, spin, bytes);
}

static void spin_in_many(size_t bytes)
{
    in_children(32, spin, bytes);
}

static void syscalls(size_t bytes)
{
    for (double end = begin(bytes); now(CLOCK_MONOTONIC) < end;)
        must(access("/", F_OK));
}

static void exited_children(size_t bytes)
{
    for (double end = begin(bytes); now(CLOCK_MONOTONIC) < end;) {
        if (!must(fork())) {
            spin_until(now(CLOCK_MONOTONIC) + 0.003);
            _exit(0);
        }
        must(wait(NULL));
    }
}

/* Each child works for less than one tick of the host's /proc, and lives on. */
static void brief_children(size_t bytes)
{
    enum { CHILDREN = 200 };
    double end = begin(bytes);
    int done[2];
    char byte = 0;
    must(pipe(done));
    for (int child = 0; child < CHILDREN && now(CLOCK_MONOTONIC) < end; child++) {
        if (!must(fork())) {
            while (now(CLOCK_PROCESS_CPUTIME_ID) < 0.006)
                spin_until(now(CLOCK_MONOTONIC) + 0.001);
            must(write(done[1], &byte, 1));
            for (;;)
                pause();
        }
        must(read(done[0], &byte, 1));
    }
}

/* Not floods: jobs that keep writing to that much memory for 3 s, with no calls. */
static void work(size_t bytes)
{
    char *start = reserve(bytes);
    for (double end = now(CLOCK_MONOTONIC) + 3; now(CLOCK_MONOTONIC) < end;)
        touch(start, bytes, PAGE);
}

static void work_in_many(size_t bytes)
{
    in_children(16, work, bytes / 16);
}

const struct flood time_floods[] = {
    {"spin", spin},         {"spin-in-two", spin_in_two},         {"spin-in-many", spin_in_many},
    {"syscalls", syscalls}, {"exited-children", exited_children}, {"brief-children", brief_children},
    {"work", work},         {"work-in-many", work_in_many},       {0},
};
