/* Which fields of a siginfo have meaning follows from its signal and its code. */
#pragma once

#include "sentry/signal/signal.h"

enum info_layout {
    LAYOUT_KILL,
    LAYOUT_QUEUED,
    LAYOUT_TIMER,
    LAYOUT_POLL,
    LAYOUT_FAULT,
    LAYOUT_CHILD,
    LAYOUT_SYSCALL
};

enum info_layout signal_info_layout(const siginfo_t *info);
