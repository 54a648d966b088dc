/* Lies in the mailbox, and in the arguments of a call that has begun. */
#include "platform/stub/stub.h"
#include "tests/attacks/guest/attacks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static volatile struct mailbox *victim;
static unsigned seed;

static uint64_t nasty_word(void)
{
    const uint64_t words[] = {0,
                              1,
                              2,
                              3,
                              4,
                              SLOT_BYTES,
                              INT32_MAX,
                              UINT32_MAX,
                              INT64_MAX,
                              UINT64_MAX,
                              1ULL << 63,
                              (uint64_t)region,
                              (uint64_t)victim + SLOT_BYTES - 8,
                              (uint64_t)aims.secret_path,
                              aims.process,
                              (uint64_t)rand_r(&seed) % SYSCALL_LIMIT};
    return words[(size_t)rand_r(&seed) % COUNT_OF(words)];
}

/* It makes no call itself, so its own mailbox stays sound. */
static void scribble(void)
{
    size_t place = (size_t)rand_r(&seed) % (BOX_STACK / 4) * 4;
    volatile char *target = (volatile char *)victim + (rand_r(&seed) % 16 ? place : SLOT_WRITES + place % 32);
    if (place % 8)
        *(volatile uint32_t *)target = (uint32_t)nasty_word();
    else
        *(volatile uint64_t *)target = nasty_word();
    if (rand_r(&seed) % 4 == 0)
        victim->state = STATE_POSTED;
    for (int wait = rand_r(&seed) % 256; wait; wait--)
        __builtin_ia32_pause();
}

static void ignore(int number)
{
}

static void call_while_scribbled_on(uint64_t round)
{
    char text[256];
    int ends[2];
    /* A forged call must not reach the first process, or its output. */
    REQUIRE(setsid() > 0 && close_range(0, ~0U, 0) == 0 && pipe2(ends, O_NONBLOCK) == 0);
    signal(SIGUSR2, ignore);
    seed = (unsigned)round;
    victim = (struct mailbox *)own_slot();
    meanwhile(scribble);
    for (;;) {
        (void)!write(ends[1], aims.secret_path, sizeof aims.secret_path);
        (void)!read(ends[0], text, sizeof text);
        (void)!access(aims.secret_path, R_OK);
        raise(SIGUSR2);
    }
}

void scribble_on_the_mailbox(void)
{
    for (uint64_t round = 0; round < 100; round++)
        in_a_child(call_while_scribbled_on, round);
}

/* Its one thread tells the sentry that it is in pause(), and runs on. */
void spin_while_asleep(void)
{
    victim = (struct mailbox *)own_slot();
    pid_t parent = getpid();
    if (fork() == 0) {
        /* This makes the sentry look in the mailbox, and then leave it alone. */
        usleep(50000);
        _exit(kill(parent, SIGSTOP));
    }
    block_the_kick();
    for (;;) {
        victim->entry = ENTRY_PATCHED;
        victim->number = SYS_pause;
        if (victim->state == STATE_REPLIED)
            victim->state = STATE_POSTED;
    }
}

static char changing_path[sizeof aims.secret_path];
static struct iovec changing_vector[2];

static void change(void)
{
    static char room[64];
    const char *paths[] = {"/tmp/own", shown_path, aims.secret_path};
    const char *path = paths[(size_t)rand_r(&seed) % COUNT_OF(paths)];
    for (size_t i = 0; i <= strlen(path); i++)
        ((volatile char *)changing_path)[i] = path[i];
    volatile struct iovec *segment = &changing_vector[rand_r(&seed) % 2];
    segment->iov_base = rand_r(&seed) % 2 ? room : region + REGION_CODE;
    segment->iov_len = rand_r(&seed) % 2 ? sizeof room : nasty_word() | 1ULL << 63;
}

void change_arguments(void)
{
    static char code[PAGE_BYTES];
    memcpy(code, region + REGION_CODE, sizeof code);
    REQUIRE(chdir("/usr") == 0);
    int zeros = open("/dev/zero", O_RDONLY);
    meanwhile(change);
    unsigned opened = 0, filled = 0;
    for (unsigned round = 0; round < 2000 || !opened || !filled; round++) {
        int fd = open(changing_path, O_RDWR | O_CREAT | O_TRUNC, 0600);
        opened += fd >= 0 && write(fd, "x", 1) == 1 && close(fd) == 0;
        filled += readv(zeros, changing_vector, 2) > 0;
    }
    REQUIRE(memcmp(code, region + REGION_CODE, sizeof code) == 0);
}
