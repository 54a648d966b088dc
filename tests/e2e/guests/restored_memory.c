/* Fills memory of every kind, says "ready", waits for the file "go", and checks that it all behaves as
 * before. The test puts the sandbox to sleep meanwhile. */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define PAGE ((size_t)4096)
#define SCATTERED 6000 /* more runs than a restore makes mappings for */

static char *filled(size_t pages, size_t stride)
{
    char *start = mmap(NULL, (pages + 1) * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(start != MAP_FAILED && mprotect(start + pages * PAGE, PAGE, PROT_NONE) == 0);
    for (size_t page = 0; page < pages; page += stride)
        memset(start + page * PAGE, 'm', PAGE);
    return start;
}

static bool holds(const char *start, size_t pages, char byte)
{
    return start[0] == byte && memcmp(start, start + 1, pages * PAGE - 1) == 0;
}

static bool is_striped(const char *start, size_t pages, size_t stride)
{
    for (size_t page = 0; page < pages; page++)
        if (!holds(start + page * PAGE, 1, page % stride ? 0 : 'm'))
            return false;
    return true;
}

static void read_maps(char *text, size_t capacity)
{
    int fd = open("/proc/self/maps", O_RDONLY);
    for (long got; (got = read(fd, text, capacity - 1)) > 0; capacity -= (size_t)got)
        text += got;
    close(fd);
}

static double now(clockid_t clock)
{
    struct timespec time;
    REQUIRE(clock_gettime(clock, &time) == 0 && time.tv_nsec >= 0 && time.tv_nsec < 1000000000);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void wait_to_go(void)
{
    static const clockid_t clocks[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME};
    double before[3], date = now(CLOCK_REALTIME);
    for (size_t i = 0; i < 3; i++)
        before[i] = now(clocks[i]);
    close(creat("ready", 0600));
    while (access("go", F_OK))
        usleep(2000);
    for (size_t i = 0; i < 3; i++) {
        double passed = now(clocks[i]) - before[i];
        REQUIRE(passed >= 0 && passed < now(CLOCK_REALTIME) - date + 60);
    }

    /* The sentry's clock and the vDSO's agree, or this would sleep for hours. */
    struct timespec soon;
    clock_gettime(CLOCK_MONOTONIC, &soon);
    REQUIRE(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &soon, NULL) == 0);
}

int main(void)
{
    static char maps[2][16384];
    char *dropped = filled(64, 1), *grown = filled(64, 4), *hidden = filled(8, 1), *wiped = filled(4, 1);
    char *later_wiped = filled(4, 1), *scattered = filled(2 * SCATTERED, 2), *neighbour = filled(64, 1);
    int fd = open("file", O_RDWR | O_CREAT, 0600);
    REQUIRE(write(fd, dropped, 4 * PAGE) == 4 * PAGE);
    char *private = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    char *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 3 * PAGE);
    char *reserved = mmap(NULL, 1UL << 34, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(private != MAP_FAILED && shared != MAP_FAILED && reserved != MAP_FAILED);
    memset(private + PAGE, 'p', PAGE);
    memset(private + 2 * PAGE, 0, PAGE);
    REQUIRE(mprotect(hidden, 8 * PAGE, PROT_NONE) == 0 && madvise(wiped, 4 * PAGE, MADV_WIPEONFORK) == 0);
    read_maps(maps[0], sizeof maps[0]);

    wait_to_go();
    read_maps(maps[1], sizeof maps[1]);
    REQUIRE(strcmp(maps[0], maps[1]) == 0);
    REQUIRE(is_striped(scattered, 2 * SCATTERED, 2) && holds(neighbour, 64, 'm'));
    REQUIRE(mprotect(hidden, 8 * PAGE, PROT_READ) == 0 && holds(hidden, 8, 'm'));

    REQUIRE(madvise(dropped + PAGE, 2 * PAGE, MADV_DONTNEED) == 0 && holds(dropped + PAGE, 2, 0));
    REQUIRE(holds(dropped, 1, 'm') && holds(dropped + 3 * PAGE, 61, 'm'));
    grown = mremap(grown, 64 * PAGE, 256 * PAGE, MREMAP_MAYMOVE);
    REQUIRE(grown != MAP_FAILED && is_striped(grown, 64, 4) && holds(grown + 64 * PAGE, 192, 0));

    REQUIRE(holds(private, 1, 'm') && holds(private + PAGE, 1, 'p') && holds(private + 2 * PAGE, 1, 0));
    REQUIRE(madvise(private, 3 * PAGE, MADV_DONTNEED) == 0 && holds(private, 3, 'm'));
    char byte = 0;
    *shared = 's';
    REQUIRE(pread(fd, &byte, 1, 3 * PAGE) == 1 && byte == 's');

    REQUIRE(madvise(later_wiped, 4 * PAGE, MADV_WIPEONFORK) == 0);
    int status = -1;
    if (fork() == 0)
        _exit(!(holds(wiped, 4, 0) && holds(later_wiped, 4, 0) && holds(neighbour, 64, 'm')));
    REQUIRE(wait(&status) > 0 && status == 0 && holds(wiped, 4, 'm') && holds(later_wiped, 4, 'm'));
    return puts("whole") < 0;
}
