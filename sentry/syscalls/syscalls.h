/* Declares a handler for each row of table.def: long sys_NAME(struct task *, its arguments).
 * A handler copies in, delegates and copies out. */
#pragma once

#include "sentry/task.h"

/* EACH_ARGUMENT(apply, ...) gives apply(index, type, kind, size) for each of up to six arguments. */
#define UNPACK(...) __VA_ARGS__
#define APPLY(macro, ...) macro(__VA_ARGS__)
#define EACH_0(apply, ...)
#define EACH_1(apply, a) APPLY(apply, 0, UNPACK a)
#define EACH_2(apply, a, b) EACH_1(apply, a) APPLY(apply, 1, UNPACK b)
#define EACH_3(apply, a, b, c) EACH_2(apply, a, b) APPLY(apply, 2, UNPACK c)
#define EACH_4(apply, a, b, c, d) EACH_3(apply, a, b, c) APPLY(apply, 3, UNPACK d)
#define EACH_5(apply, a, b, c, d, e) EACH_4(apply, a, b, c, d) APPLY(apply, 4, UNPACK e)
#define EACH_6(apply, a, b, c, d, e, f) EACH_5(apply, a, b, c, d, e) APPLY(apply, 5, UNPACK f)
#define EACH_PICK(a, b, c, d, e, f, picked, ...) picked
#define EACH_ARGUMENT(apply, ...)                                                                  \
    EACH_PICK(__VA_ARGS__ __VA_OPT__(, ) EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, EACH_0, ) \
    (apply, __VA_ARGS__)

#define PARAMETER(index, type, kind, size) , type
#define SYSCALL(name, ...) long sys_##name(struct task *EACH_ARGUMENT(PARAMETER, __VA_ARGS__));
#define PARTIAL(name, missing, ...) long sys_##name(struct task *EACH_ARGUMENT(PARAMETER, __VA_ARGS__));
#define REFUSED(name, error, why)
#include "sentry/syscalls/rows.h"
#undef PARAMETER

/* For a request that Linux serves and we do not: names the current call in the report, and returns `error`.
 */
long syscall_unsupported(struct task *task, long error);
