/* Writes the filters as C source: make-filters OUTPUT. With --page, prints their page of the docs. */
#include "sentry/filters/rules.h"

#include <err.h>
#include <linux/filter.h>
#include <stdio.h>
#include <string.h>

static void check(int result, const struct filter *filter)
{
    if (result < 0)
        errx(1, "the %s filter: %s", filter->name, strerror(-result));
}

static FILE *compile(const struct filter *filter, bool confined)
{
    scmp_filter_ctx context = seccomp_init(filter->otherwise);
    FILE *program = tmpfile();
    if (!context || !program)
        err(1, "the %s filter", filter->name);
    /* This covers int 0x80 and x32. */
    check(seccomp_attr_set(context, SCMP_FLTATR_ACT_BADARCH, filter->otherwise), filter);

    for (const struct rule *rule = filter->rules; rule < filter->rules + filter->count; rule++) {
        unsigned count = condition_count(rule);
        struct scmp_arg_cmp comparisons[COUNT_OF(rule->conditions)];
        for (unsigned i = 0; i < count; i++)
            comparisons[i] = rule->conditions[i].comparison;
        if (confined || !rule->only_confined)
            check(seccomp_rule_add_exact_array(context, rule->action ? rule->action : SCMP_ACT_ALLOW,
                                               rule->number, count, comparisons),
                  filter);
    }
    check(seccomp_export_bpf(context, fileno(program)), filter);
    seccomp_release(context);
    check(fseek(program, 0, SEEK_SET), filter);
    return program;
}

static void emit(const struct filter *filter, const char *prefix, bool confined)
{
    FILE *program = compile(filter, confined);
    printf("\nconst struct sock_fprog %s%s_filter = {.filter = (struct sock_filter[]){\n", prefix,
           filter->name);
    unsigned length = 0;
    for (struct sock_filter step; fread(&step, sizeof step, 1, program) == 1; length++)
        printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
    printf("}, .len = %u};\n", length);
    (void)fclose(program);
}

int main(int count, char **arguments)
{
    if (count == 2 && !strcmp(arguments[1], "--page")) {
        print_page();
        return fflush(stdout) != 0;
    }
    /* What the filters need is that of Linux 5.10, whatever this machine runs. */
    enum { API_WITH_NOTIFY = 5 };
    if (count != 2 || seccomp_api_set(API_WITH_NOTIFY) || !freopen(arguments[1], "w", stdout))
        errx(1, "usage: make-filters OUTPUT | --page");
    printf("#include \"sentry/jail/filters.h\"\n");
    emit(&guest_rules, "", false);
    emit(&mapper_rules, "", false);
    emit(&sentry_rules, "", false);
    emit(&sentry_rules, "confined_", true);
    return fflush(stdout) != 0;
}
