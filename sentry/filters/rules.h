/* The seccomp filters, as tables. The build turns them into BPF, so no compiler runs at start-up. */
#pragma once

#include "base/macros.h"

#include <seccomp.h>

struct rule {
    int number;
    const char *reason;
    struct scmp_arg_cmp conditions[3]; /* all must hold; an unused one is zero */
    uint32_t action;                   /* 0 allows */
    bool only_confined;                /* needs the sandbox to have a PID namespace */
};

struct filter {
    const char *name;
    uint32_t otherwise;
    const struct rule *rules;
    size_t count;
};

#define ALLOW(call, why, ...)                                                    \
    {                                                                            \
        .number = SCMP_SYS(call), .reason = (why), .conditions = { __VA_ARGS__ } \
    }
#define IS(index, value)                               \
    {                                                  \
        (index), SCMP_CMP_EQ, (scmp_datum_t)(value), 0 \
    }
#define MASKED(index, mask, value)                                               \
    {                                                                            \
        (index), SCMP_CMP_MASKED_EQ, (scmp_datum_t)(mask), (scmp_datum_t)(value) \
    }
#define ONLY_BITS(index, bits) MASKED(index, (uint32_t) ~(uint32_t)(bits), 0)
#define IS_INT(index, value) MASKED(index, UINT32_MAX, (uint32_t)(value))

extern const struct filter guest_rules, mapper_rules, sentry_rules;
