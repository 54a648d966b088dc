/* The cost of single calls. Prints one line for each: its name, a tab, and nanoseconds for one go.
 * Every result is checked, so a sandbox cannot look fast by failing. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(EXIT_FAILURE)))

enum { PAGE = 4096, BLOCK = 65536, WARM_UP_NS = 10000000, MEASURE_NS = 100000000 };

static const char known_file[] = "/usr/bin/env";
static char block[BLOCK];
static int scratch, to_echo, from_echo;
static volatile sig_atomic_t handled;

static long now(void)
{
    struct timespec time;
    MUST(clock_gettime(CLOCK_MONOTONIC, &time) == 0);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void read_clock(void)
{
    MUST(now() > 0);
}

static void get_pid(void)
{
    MUST(getpid() > 0);
}

static void seek(void)
{
    MUST(lseek(scratch, 1, SEEK_SET) == 1);
}

static void stat_path(void)
{
    struct stat status;
    MUST(stat(known_file, &status) == 0);
}

/* The stub remembers the last few absolute paths, and no relative one. */
static void stat_relative(void)
{
    struct stat status;
    MUST(stat(".", &status) == 0);
}

static void open_close(void)
{
    int fd = open(known_file, O_RDONLY);
    MUST(fd >= 0 && close(fd) == 0);
}

static void write_page(void)
{
    MUST(pwrite(scratch, block, PAGE, 0) == PAGE);
}

static void read_block(void)
{
    MUST(pread(scratch, block, BLOCK, 0) == BLOCK);
}

static void map_touch_unmap(void)
{
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(page != MAP_FAILED);
    *(volatile char *)page = 1;
    MUST(munmap(page, PAGE) == 0);
}

static void note_signal(int number)
{
    handled = 1;
}

static void signal_self(void)
{
    handled = 0;
    MUST(raise(SIGUSR1) == 0 && handled);
}

static void pipe_round_trip(void)
{
    MUST(write(to_echo, block, 1) == 1 && read(from_echo, block, 1) == 1);
}

static void fork_wait(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    MUST(child > 0 && waitpid(child, NULL, 0) == child);
}

static pid_t start_echo(void)
{
    int there[2], back[2];
    MUST(pipe(there) == 0 && pipe(back) == 0);
    pid_t echo = fork();
    MUST(echo >= 0);
    if (echo == 0) {
        close(there[1]);
        while (read(there[0], block, 1) == 1)
            MUST(write(back[1], block, 1) == 1);
        _exit(0);
    }
    close(there[0]);
    close(back[1]);
    to_echo = there[1];
    from_echo = back[0];
    return echo;
}

/* Batches double, so that reading the clock adds nothing to a cheap call. */
static double cost(void (*call)(void), long duration)
{
    long count = 0, start = now(), elapsed = 0;
    for (long batch = 1; elapsed < duration; batch *= 2) {
        for (long i = 0; i < batch; i++)
            call();
        count += batch;
        elapsed = now() - start;
    }
    return (double)elapsed / (double)count;
}

static void measure(const char *name, void (*call)(void))
{
    cost(call, WARM_UP_NS);
    printf("%s\t%.1f\n", name, cost(call, MEASURE_NS));
}

int main(void)
{
    char name[] = "calls-XXXXXX";
    scratch = mkstemp(name);
    MUST(scratch >= 0 && unlink(name) == 0 && write(scratch, block, BLOCK) == BLOCK);
    MUST(signal(SIGUSR1, note_signal) != SIG_ERR);
    pid_t echo = start_echo();

    measure("clock_gettime", read_clock);
    measure("getpid", get_pid);
    measure("lseek", seek);
    measure("stat", stat_path);
    measure("stat, relative path", stat_relative);
    measure("open, close", open_close);
    measure("write 4 KiB", write_page);
    measure("read 64 KiB", read_block);
    measure("mmap, touch, munmap", map_touch_unmap);
    measure("signal to self", signal_self);
    measure("pipe round trip", pipe_round_trip);
    measure("fork, wait", fork_wait);

    close(to_echo);
    MUST(waitpid(echo, NULL, 0) == echo);
    return EXIT_SUCCESS;
}
