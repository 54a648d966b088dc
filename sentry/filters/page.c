/* The filters as Markdown. `./dev format` saves it, and `./dev lint` compares it. */
#include "platform/host_calls.h"
#include "sentry/filters/rules.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALL_NUMBERS = 1024 };

static const char opening[] =
    "# Host calls\n\n"
    "These are the syscalls that a running sandbox can make to the host kernel. `./dev format` writes this "
    "page\n"
    "from the seccomp tables in `sentry/filters/`, and `tests/e2e/test_host_calls.py` checks it against the\n"
    "compiled filters. Any other call or argument traps, as does every call through `int 0x80` or x32.\n\n";

static const char notation[] =
    "\nArguments count from `arg0`. A call must meet every condition on one line of its cell; `within` means "
    "that no\n"
    "other of the low 32 bits is set. `STUB_MARK` is a constant that tells the stub's calls from the "
    "guest's, and is\n"
    "no secret. The other names that are not Linux's are in `platform/host_calls.h` and `base/channel.h`.\n";

static bool fails(const struct rule *rule)
{
    return (rule->action & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;
}

/* Distinct calls that either filter lets through. The second may be NULL. */
static int count_calls(const struct filter *first, const struct filter *second, bool confined)
{
    const struct filter *filters[] = {first, second, NULL};
    bool seen[CALL_NUMBERS] = {0};
    int count = 0;
    for (const struct filter **filter = filters; *filter; filter++) {
        for (const struct rule *rule = (*filter)->rules; rule < (*filter)->rules + (*filter)->count; rule++) {
            if (rule->number < 0 || rule->number >= CALL_NUMBERS)
                errx(1, "the %s filter has a call that x86-64 lacks", (*filter)->name);
            if (fails(rule) || (rule->only_confined && !confined) || seen[rule->number])
                continue;
            seen[rule->number] = true;
            count++;
        }
    }
    return count;
}

static void print_total(const char *who, const struct filter *first, const struct filter *second)
{
    printf("| %s | %d | %d |\n", who, count_calls(first, second, false), count_calls(first, second, true));
}

static void print_code(const char *text)
{
    putchar('`');
    for (; *text; text++)
        printf("%s%c", *text == '|' ? "\\" : "", *text);
    putchar('`');
}

static void print_conditions(const struct rule *rule)
{
    for (unsigned i = 0; i < condition_count(rule); i++) {
        fputs(i ? ", " : "", stdout);
        print_code(rule->conditions[i].text);
    }
    if (!condition_count(rule))
        fputs("Any", stdout);
}

static bool share_a_row(const struct rule *one, const struct rule *other)
{
    return one->number == other->number && one->action == other->action &&
           one->only_confined == other->only_confined && !strcmp(one->reason, other->reason);
}

static const char *effect_of(const struct rule *rule)
{
    if (fails(rule))
        return " (always fails)";
    if (rule->action == SCMP_ACT_NOTIFY)
        return " (goes to the sentry)";
    return rule->only_confined ? " (only in a PID namespace)" : "";
}

static void print_filter(const char *title, const char *introduction, const struct filter *filter)
{
    printf("\n## %s\n\n%s\n\n| Call | Arguments | Why |\n|---|---|---|\n", title, introduction);
    const struct rule *end = filter->rules + filter->count;
    for (const struct rule *rule = filter->rules; rule < end; rule++) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, rule->number);
        if (!name)
            errx(1, "libseccomp has no name for call %d", rule->number);
        printf("| `%s`%s | ", name, effect_of(rule));
        free(name);
        print_conditions(rule);
        while (rule + 1 < end && share_a_row(rule, rule + 1)) {
            fputs("<br>", stdout);
            print_conditions(++rule);
        }
        printf(" | %s |\n", rule->reason);
    }
}

static void print_clone_flags(const char *name, unsigned long flags)
{
    // clang-format off
#define NAMED(flag) {flag, #flag}
    // clang-format on
    static const struct {
        unsigned long bits;
        const char *name;
    } known[] = {NAMED(CLONE_VM),     NAMED(CLONE_FS),     NAMED(CLONE_FILES),  NAMED(CLONE_SIGHAND),
                 NAMED(CLONE_PTRACE), NAMED(CLONE_PARENT), NAMED(CLONE_THREAD), NAMED(SIGCHLD)};
    printf("- `%s` is `", name);
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if ((flags & known[i].bits) != known[i].bits)
            continue;
        flags &= ~known[i].bits;
        printf("%s%s", known[i].name, flags ? " | " : "");
    }
    if (flags)
        printf("%#lx", flags);
    puts("`.");
}

void print_page(void)
{
    printf("%s| Who | Calls | In a PID namespace |\n|---|---:|---:|\n", opening);
    print_total("Threads that run guest code", &guest_rules, NULL);
    print_total("Mappers", &mapper_rules, NULL);
    print_total("The sentry", &sentry_rules, NULL);
    print_total("The sentry and the mappers together", &sentry_rules, &mapper_rules);
    puts(notation);
    print_clone_flags("PROCESS_CLONE_FLAGS", PROCESS_CLONE_FLAGS);
    print_clone_flags("THREAD_CLONE_FLAGS", THREAD_CLONE_FLAGS);
    print_filter("Guest threads",
                 "Guest code can make these itself. Its threads are under the mappers' filter too.",
                 &guest_rules);
    print_filter(
        "Mappers",
        "Each guest process has one thread that runs no guest code, and makes these on the sentry's orders.",
        &mapper_rules);
    print_filter("Sentry", "The sentry is under this filter before it reads a byte of the guest's.",
                 &sentry_rules);
}
