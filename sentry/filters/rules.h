/* The seccomp filters, as tables. The build turns them into BPF, so no compiler runs at start-up. */
#pragma once

#include "base/macros.h"

#include <seccomp.h>

struct condition {
    struct scmp_arg_cmp comparison;
    const char *text; /* as the row spells it, for the docs */
};

struct rule {
    int number;
    const char *reason;
    struct condition conditions[3]; /* all must hold; an unused one is zero */
    uint32_t action;                /* 0 allows */
    bool only_confined;             /* needs the sandbox to have a PID namespace */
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

// clang-format off
#define COMPARE(index, how, first, second, spelling) \
    {{(index), (how), (scmp_datum_t)(first), (scmp_datum_t)(second)}, "arg" #index spelling}
#define IS(index, value) COMPARE(index, SCMP_CMP_EQ, value, 0, " = " #value)
#define MASKED(index, mask, value) COMPARE(index, SCMP_CMP_MASKED_EQ, mask, value, " & " #mask " = " #value)
#define ONLY_BITS(index, bits) COMPARE(index, SCMP_CMP_MASKED_EQ, (uint32_t)~(uint32_t)(bits), 0, " within " #bits)
#define IS_INT(index, value) COMPARE(index, SCMP_CMP_MASKED_EQ, UINT32_MAX, (uint32_t)(value), " = " #value)
// clang-format on

extern const struct filter guest_rules, mapper_rules, sentry_rules;

static inline unsigned condition_count(const struct rule *rule)
{
    unsigned count = 0;
    while (count < COUNT_OF(rule->conditions) && rule->conditions[count].text)
        count++;
    return count;
}

/* Prints docs/host-calls.md. */
void print_page(void);
