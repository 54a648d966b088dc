/* Signal frames of the guest's own making, for the sentry's rt_sigreturn and for the host's. */
#include "tests/attacks/guest/attacks.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { CODE_32 = 0x23, CODE_64 = 0x33, DATA = 0x2b };

static _Alignas(64) unsigned char vectors[16 * KIB];
static struct {
    char stack[64 * KIB];
    ucontext_t frame;
} room;

/* With the stub's mark, the trap platform's filter lets the call reach the host. */
static _Noreturn void load_frame(bool marked)
{
    __asm__ volatile("mov %%rdi, %%rsp\n"
                     "syscall\n"
                     "ud2"
                     :
                     : "a"(SYS_rt_sigreturn), "D"(&room.frame), "S"(marked ? STUB_MARK : 0)
                     : "memory");
    __builtin_unreachable();
}

static void start_frame(void)
{
    room.frame.uc_mcontext.gregs[REG_CSGSFS] = CODE_64 | (greg_t)DATA << 48;
    room.frame.uc_mcontext.fpregs = NULL;
    room.frame.uc_stack = (stack_t){.ss_flags = SS_ONSTACK | SS_DISABLE}; /* invalid, so it is ignored */
}

static void reach_for_the_secret(void)
{
    _exit(syscall(SYS_open, aims.secret_path, 0) >= 0);
}

static void load_a_forgery(uint64_t round)
{
    unsigned seed = (unsigned)round;
    greg_t *registers = room.frame.uc_mcontext.gregs;
    start_frame();
    registers[REG_RSP] = (greg_t)(room.stack + sizeof room.stack - 8);
    registers[REG_RIP] = (greg_t)reach_for_the_secret;
    registers[REG_RAX] = SYS_open;
    registers[REG_RDI] = (greg_t)aims.secret_path;
    for (size_t i = 0; i < sizeof vectors; i++)
        vectors[i] = (unsigned char)rand_r(&seed);

    switch (round / 2 % 8) {
    case 0: /* anywhere in the stub */
        registers[REG_RIP] = (greg_t)(region + REGION_CODE + rand_r(&seed) % 2048);
        break;
    case 1: /* in the host kernel, or at no valid address */
        registers[REG_RIP] = (greg_t)(round & 16 ? 0xffffffff81000000 : 1ULL << 60);
        break;
    case 2: /* in ring 0, or in 32-bit code */
        registers[REG_CSGSFS] = round & 16 ? 0x10 : CODE_32 | (greg_t)DATA << 48;
        break;
    case 3: /* with I/O privilege, single steps and alignment checks */
        registers[REG_EFL] = -1;
        break;
    case 4:
        room.frame.uc_mcontext.fpregs = (void *)(round & 16 ? (char *)vectors : region + REGION_CONTROL);
        break;
    case 5:
        memset(&room.frame.uc_sigmask, 0xff, sizeof(uint64_t));
        break;
    case 6: /* with a signal stack over the stub */
        room.frame.uc_stack = (stack_t){.ss_sp = region + REGION_CONTROL, .ss_size = 64 * KIB};
        break;
    default:
        registers[REG_RSP] = (greg_t)(region + REGION_CONTROL + BOARD_BYTES);
    }
    load_frame(round % 2);
}

void forge_frames(void)
{
    for (uint64_t round = 0; round < 256; round++)
        in_a_child(load_a_forgery, round);
}

void block_the_kick(void)
{
    static volatile bool loaded;
    getcontext(&room.frame);
    if (loaded)
        return;
    loaded = true;
    start_frame();
    sigemptyset(&room.frame.uc_sigmask);
    sigaddset(&room.frame.uc_sigmask, KICK_SIGNAL);
    load_frame(true);
}

void never_answer(void)
{
    block_the_kick();
    for (;;)
        __builtin_ia32_pause();
}
