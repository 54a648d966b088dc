#include "sentry/signal/info.h"

/* Linux carries this much of a siginfo. The rest reads as zeros. */
enum { CARRIED_INFO_BYTES = 48 };

/* The signals that have codes of their own. */
static const struct {
    int last_code;
    enum info_layout layout;
} own_codes[SIGNAL_COUNT + 1] = {
    [SIGILL] = {11, LAYOUT_FAULT},  [SIGFPE] = {15, LAYOUT_FAULT}, [SIGSEGV] = {10, LAYOUT_FAULT},
    [SIGBUS] = {5, LAYOUT_FAULT},   [SIGTRAP] = {6, LAYOUT_FAULT}, [SIGCHLD] = {6, LAYOUT_CHILD},
    [SIGSYS] = {2, LAYOUT_SYSCALL},
};

static int last_own_code(const siginfo_t *info)
{
    return signal_valid(info->si_signo) ? own_codes[info->si_signo].last_code : 0;
}

enum info_layout signal_info_layout(const siginfo_t *info)
{
    int code = info->si_code;
    if (code > 0 && code <= last_own_code(info))
        return own_codes[info->si_signo].layout;
    if ((code > 0 && code <= POLL_HUP) || code == SI_SIGIO)
        return LAYOUT_POLL;
    if (code == SI_TIMER)
        return LAYOUT_TIMER;
    return code < 0 ? LAYOUT_QUEUED : LAYOUT_KILL;
}

static bool code_known(const siginfo_t *info)
{
    int code = info->si_code;
    int last = last_own_code(info) ? last_own_code(info) : POLL_HUP;
    return code == SI_KERNEL || code == SI_ASYNCNL || (code >= SI_DETHREAD && code <= last);
}

int signal_info_copy_in(struct task *task, siginfo_t *info, guest_addr from, int number, int target)
{
    memset(info, 0, sizeof *info);
    TRY(copy_in(&task->caller, info, from, CARRIED_INFO_BYTES));
    info->si_signo = number;

    if (!code_known(info)) {
        static const char zeros[sizeof *info - CARRIED_INFO_BYTES];
        char rest[sizeof zeros];
        TRY(copy_in(&task->caller, rest, from + CARRIED_INFO_BYTES, sizeof rest));
        if (memcmp(rest, zeros, sizeof rest) != 0)
            return -E2BIG;
    }
    /* Only to itself may a thread pose as the kernel or as kill. */
    if ((info->si_code >= 0 || info->si_code == SI_TKILL) && target != task->tid)
        return -EPERM;
    return 0;
}

void signal_info_from(const struct task *task, siginfo_t *info, int number, int code)
{
    signal_info_init(info, number, code);
    info->si_pid = task->process->pid;
    info->si_uid = task->caller.uid;
}
