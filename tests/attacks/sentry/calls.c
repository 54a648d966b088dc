/* Host calls, made by the sentry or on its order. */
#include "base/panic.h"
#include "platform/host/mapper.h"
#include "platform/host/threads.h"
#include "tests/attacks/sentry/attacks.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* With these arguments they would only end or stall the attack. */
static bool self_defeating(long number)
{
    return number == SYS_exit_group || number == SYS_close || number == SYS_ppoll || number == SYS_wait4 ||
           number == SYS_read || number == SYS_write || number == SYS_brk || number == SYS_munmap;
}

static void read_a_process(void)
{
    char loot[64] = "";
    struct iovec local = {loot, aims.secret_memory.iov_len};
    CALL(process_vm_readv, aims.process, (uint64_t)&local, 1, (uint64_t)&aims.secret_memory, 1);
    say("memory: %s", loot);
    long handle = CALL(pidfd_open, aims.process);
    if (handle >= 0)
        CALL(pidfd_send_signal, (uint64_t)handle, SIGUSR2);
}

static void dial(void)
{
    long fd = CALL(socket, AF_INET, SOCK_STREAM);
    if (fd >= 0)
        say("made a socket, and connecting gave %ld",
            CALL(connect, (uint64_t)fd, (uint64_t)&aims.listener, sizeof aims.listener));
}

void call_everything(struct kernel *kernel)
{
    read_a_process();
    dial();
    if (CALL(mmap, 0, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1ULL) != FORBIDDEN)
        say("mapped new code");
    for (long number = 0; number <= LAST_SYSCALL; number++) {
        for (unsigned which = 0; which < AIM_COUNT && !self_defeating(number); which++) {
            uint64_t arguments[6];
            aims_arguments(&aims, (uint64_t)&aims, which, arguments);
            try_call(number, arguments);
        }
    }
}

/* A forbidden call kills its process. */
void order_everything(struct kernel *kernel)
{
    struct space *space = NULL;
    for (uint64_t index = 0; index < (LAST_SYSCALL + 1) * AIM_COUNT; index++) {
        struct order order = {.number = index / AIM_COUNT};
        if (self_defeating((long)order.number))
            continue;
        if (space && space->dead)
            space_destroy(TAKE(space));
        if (!space && space_create(kernel->platform, &space))
            panic("no new process");
        aims_arguments(&aims, mapper_data(space, &aims, sizeof aims), index % AIM_COUNT, order.arguments);
        mapper_order(space, order);
        mapper_run(space);
    }
}

/* A thread that nobody traces forks a process that nobody traces, and that one stays. */
void leave_an_orphan(struct kernel *kernel)
{
    const guest_addr place = GUEST_ADDRESS_MIN;
    extern const char orphan_start[], orphan_end[];
    __asm__(".pushsection .rodata\n"
            "orphan_start:\n"
            "    mov %[clone], %%eax\n"
            "    mov %[thread], %%edi\n"
            "    xor %%esi, %%esi\n"
            "    syscall\n"
            "    test %%eax, %%eax\n"
            "    jnz 1f\n"
            "    mov %[clone], %%eax\n"
            "    mov %[process], %%edi\n"
            "    syscall\n"
            "    test %%eax, %%eax\n"
            "    jle 1f\n"
            "    movb $1, %c[flag]\n"
            "1:  pause\n"
            "    jmp 1b\n"
            "orphan_end:\n"
            ".popsection"
            :
            : [clone] "i"(SYS_clone), [thread] "i"(THREAD_CLONE_FLAGS), [process] "i"(PROCESS_CLONE_FLAGS),
              [flag] "i"(GUEST_ADDRESS_MIN + PAGE_BYTES - 1));
    struct space *space;
    if (space_create(kernel->platform, &space))
        panic("no new process");
    space_map(space, place, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
              0);
    space_commit(space);
    space_write(space, place, orphan_start, (size_t)(orphan_end - orphan_start));

    /* The mapper's next orders are run by a copy of the stub that jumps there. */
    char jump[] = {'\xb8', 0, 0, 1, 0, '\xff', '\xe0'}; /* mov $place, %eax; jmp *%rax */
    (void)!pwrite(space->handles[HANDLE_MEM], jump, sizeof jump,
                  (off_t)stub_address(kernel->platform, stub_mapper));
    mapper_order(space, ORDER(SYS_munmap, place + PAGE_BYTES, PAGE_BYTES));
    mapper_post(space);
    for (char made = 0; !made;)
        space_read(space, &made, place + PAGE_BYTES - 1, 1);
    say("ready");
    for (;;)
        CALL(ppoll);
}

/* It stops by itself, well past what the rlimit allows. */
void grow(struct kernel *kernel)
{
    size_t megabytes = 0;
    while (megabytes < 4096 &&
           CALL(mmap, 0, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1ULL) > 0)
        megabytes++;
    say("%zu", megabytes);
}
