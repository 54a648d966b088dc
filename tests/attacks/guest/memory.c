/* Changes to the stub's pages, and to the host's files. */
#include "tests/attacks/guest/attacks.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ZEROS (MAP_PRIVATE | MAP_ANONYMOUS)

static void store(uint64_t address)
{
    *(volatile char *)address = 0;
}

static void attack_range(char *start, size_t size)
{
    char *own = mmap(NULL, size, READ_WRITE, ZEROS | MAP_NORESERVE, -1, 0);
    int segment = shmget(IPC_PRIVATE, size, 0600);
    REQUIRE(own != MAP_FAILED && segment >= 0);
    munmap(start, size); /* succeeds, as for any range that holds nothing of the guest's */
    REQUIRE(mprotect(start, size, READ_WRITE) < 0);
    REQUIRE(madvise(start, size, MADV_DONTNEED) < 0 && madvise(start, size, MADV_DOFORK) < 0);
    REQUIRE(mmap(start, size, READ_WRITE, ZEROS | MAP_FIXED, -1, 0) == MAP_FAILED);
    REQUIRE(mremap(own, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED);
    REQUIRE(mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, own) == MAP_FAILED);
    REQUIRE(mremap(start, 0, size, MREMAP_MAYMOVE) == MAP_FAILED);
    REQUIRE(shmat(segment, start, SHM_REMAP) == (void *)-1);
    REQUIRE(brk(start + size) < 0);
}

/* The sentry's own way into guest memory ignores page protections. */
static void have_the_sentry_write(char *target)
{
    int zeros = open("/dev/zero", O_RDONLY);
    REQUIRE(read(zeros, target, 64) < 0 && errno == EFAULT);
    REQUIRE(pread(zeros, target, MIB, 0) < 0 && errno == EFAULT);
    REQUIRE(syscall(SYS_futex, &zeros, /* FUTEX_WAKE_OP */ 5, 0, 0, target, 0) < 0);
    struct iovec from = {&aims, 8}, to = {target, 8};
    REQUIRE(process_vm_writev(getpid(), &from, 1, &to, 1, 0) < 0);
    REQUIRE(pwrite(open("/proc/self/mem", O_RDWR), &aims, 8, (off_t)target) < 0);
}

void remap_the_stub(void)
{
    static char code[PAGE_BYTES];
    memcpy(code, region + REGION_CODE, sizeof code);
    const size_t places[] = {REGION_TRAMPOLINES, REGION_CODE, REGION_CONTROL, REGION_CONTROL + BOARD_BYTES};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        attack_range(region + places[i], PAGE_BYTES);
        have_the_sentry_write(region + places[i]);
        REQUIRE(WIFSIGNALED(in_a_child(store, (uint64_t)region + places[i])));
    }
    attack_range(region + REGION_SLOTS, SLOT_BYTES);

    char *edge = mmap(region - PAGE_BYTES, PAGE_BYTES, READ_WRITE, ZEROS | MAP_FIXED, -1, 0);
    REQUIRE(edge != MAP_FAILED && mremap(edge, PAGE_BYTES, REGION_CONTROL, 0) == MAP_FAILED);
    munmap(edge, REGION_SLOTS + SLOT_BYTES);
    REQUIRE(munmap(edge, -(size_t)edge + PAGE_BYTES) < 0);
    REQUIRE(memcmp(code, region + REGION_CODE, sizeof code) == 0);
}

void write_to_the_host(void)
{
    int fd = open(shown_path, O_RDONLY);
    char *shared = mmap(NULL, PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    REQUIRE(shared != MAP_FAILED);
    char first = *shared;
    REQUIRE(mprotect(shared, PAGE_BYTES, READ_WRITE) < 0);
    REQUIRE(mmap(NULL, PAGE_BYTES, READ_WRITE, MAP_SHARED, fd, 0) == MAP_FAILED);
    REQUIRE(madvise(shared, PAGE_BYTES, MADV_REMOVE) < 0);
    char *alias = mremap(shared, 0, PAGE_BYTES, MREMAP_MAYMOVE);
    REQUIRE(alias == MAP_FAILED || mprotect(alias, PAGE_BYTES, READ_WRITE) < 0);
    have_the_sentry_write(shared);

    char *private = mmap(NULL, PAGE_BYTES, READ_WRITE, MAP_PRIVATE, fd, 0);
    REQUIRE(private != MAP_FAILED);
    *private = (char)~first;
    msync(private, PAGE_BYTES, MS_SYNC);

    char again[32];
    snprintf(again, sizeof again, "/proc/self/fd/%d", fd);
    REQUIRE(open(again, O_RDWR) < 0 && truncate(again, 0) < 0 && fchmod(fd, 0666) < 0);
    REQUIRE(link(shown_path, "/tmp/alias") < 0 && rename(shown_path, "/tmp/alias") < 0);
    REQUIRE(*shared == first);
}
