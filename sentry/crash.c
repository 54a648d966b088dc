#include "sentry/crash.h"

#include "sentry/session/session.h"

#define UNW_LOCAL_ONLY
#include <libunwind.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FRAMES = 24 };

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name for our first
// byte
extern const char __ehdr_start[];

static struct kernel *crashing_kernel;

/* libunwind's own accessor first checks the address with host calls that the filter refuses. */
static int read_word(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write, void *state)
{
    if (write || address < PAGE_BYTES)
        return -UNW_EINVAL;
    memcpy(value, (const void *)address, sizeof *value);
    return 0;
}

/* As offsets into glovebox-sentry, for addr2line. */
static void append_stack(char *text, size_t capacity)
{
    unw_context_t context;
    unw_cursor_t cursor;
    if (unw_getcontext(&context) || unw_init_local(&cursor, &context))
        return;
    unw_get_accessors(unw_local_addr_space)->access_mem = read_word;
    for (int depth = 0; depth < MAX_FRAMES && unw_step(&cursor) > 0; depth++) {
        unw_word_t address = 0;
        unw_get_reg(&cursor, UNW_REG_IP, &address);
        size_t length = strlen(text);
        (void)snprintf(text + length, capacity - length, " %#lx", address - (uintptr_t)__ehdr_start);
    }
}

static void crash(const char *cause)
{
    struct kernel *kernel = TAKE(crashing_kernel);
    if (kernel) {
        struct outcome *outcome = &kernel->outcome;
        outcome->status = RUN_ERROR;
        outcome->code = STATUS_FAILED;
        (void)snprintf(outcome->message, sizeof outcome->message, "internal error: %s; stack:", cause);
        append_stack(outcome->message, sizeof outcome->message);
        session_abort(kernel);
    }
    _exit(STATUS_FAILED);
}

static void crash_on_signal(int number, siginfo_t *info, void *context)
{
    char cause[96];
    if (number == SIGSYS)
        (void)snprintf(cause, sizeof cause, "the sentry's filter forbids host call %d", info->si_syscall);
    else
        (void)snprintf(cause, sizeof cause, "the sentry got SIG%s", sigabbrev_np(number));
    crash(cause);
}

void crash_reporting_start(struct kernel *kernel)
{
    static char stack[64 * KIB];
    crashing_kernel = kernel;
    panic_set_handler(crash);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int fatal[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS};
    for (size_t i = 0; i < COUNT_OF(fatal); i++)
        sigaction(fatal[i],
                  &(struct sigaction){.sa_sigaction = crash_on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK},
                  NULL);
}
