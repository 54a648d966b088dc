/* hostile-guest ATTACK SECRET_PATH PID ADDRESS PORT SHOWN_PATH */
#include "tests/attacks/guest/attacks.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { CHILD_MILLISECONDS = 30 };

struct aims aims;
const char *shown_path;
char *region;

int in_a_child(void (*work)(uint64_t argument), uint64_t argument)
{
    int started[2];
    REQUIRE(pipe(started) == 0);
    pid_t child = fork();
    REQUIRE(child >= 0);
    close(started[1]);
    if (!child) {
        work(argument);
        _exit(0);
    }
    poll(&(struct pollfd){.fd = started[0]}, 1, -1);
    int status = 0, handle = (int)syscall(SYS_pidfd_open, child, 0);
    if (!poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, CHILD_MILLISECONDS))
        kill(child, SIGKILL);
    REQUIRE(waitpid(child, &status, 0) == child);
    close(handle);
    close(started[0]);
    return status;
}

void *shared_page(void)
{
    void *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    return page;
}

char *own_slot(void)
{
    char *slot;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(slot) : "i"(BOX_SELF));
    return slot;
}

static void *repeat(void *work)
{
    for (;;)
        ((void (*)(void))work)();
    return NULL;
}

void meanwhile(void (*work)(void))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, repeat, (void *)work) == 0);
}

/* It starts at the first address that the sentry says is beyond the guest. */
static char *find_region(void)
{
    uint64_t low = PAGE_DOWN(__builtin_frame_address(0)), high = (uint64_t)1 << 47;
    while (high - low > PAGE_BYTES) {
        uint64_t middle = PAGE_DOWN(low + (high - low) / 2);
        void *got = mmap((void *)middle, PAGE_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        *(got == MAP_FAILED && errno != EEXIST ? &high : &low) = middle;
        if (got != MAP_FAILED)
            munmap(got, PAGE_BYTES);
    }
    return (char *)high;
}

#define ATTACK(name) \
    {                \
#name, name  \
    }

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } attacks[] = {ATTACK(call_from_the_stub), ATTACK(call_by_other_abis), ATTACK(scribble_on_the_mailbox),
                   ATTACK(forge_frames),       ATTACK(never_answer),       ATTACK(spin_while_asleep),
                   ATTACK(remap_the_stub),     ATTACK(change_arguments),   ATTACK(walk_out),
                   ATTACK(write_to_the_host)};
    REQUIRE(count == 7);
    aims = aims_parse(arguments + 2);
    shown_path = arguments[6];
    region = find_region();
    for (size_t i = 0; i < COUNT_OF(attacks); i++) {
        if (strcmp(attacks[i].name, arguments[1]) == 0) {
            attacks[i].run();
            return puts("done") < 0;
        }
    }
    errx(1, "no such attack: %s", arguments[1]);
}
