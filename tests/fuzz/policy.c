/* Policy files and --allow rules. An input is a file, or none, then a line "--allow RULE" for each rule. */
#include "host/policy/policy.h"

#include "base/scope.h"
#include "host/policy/file.h"
#include "tests/fuzz/support/scratch.h"
#include "tests/fuzz/support/text.h"

#include <string.h>

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    scratch_open();
    return 0;
}

static bool covers(const struct rule *rule, uint16_t port)
{
    for (size_t i = 0; i < rule->port_count; i++)
        if (rule->ports[i] == port)
            return true;
    return !rule->port_count && (rule->deny || port == 80 || port == 443);
}

/* The manual's account: of the rules that apply, the closest decides, and a denial wins a tie. */
static bool should_allow(const struct rules *rules, const char *name, uint16_t port)
{
    size_t closest = 0;
    bool allowed = false;
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        size_t closeness = rule->pattern[0] == '*' ? strlen(rule->pattern) : SIZE_MAX;
        if (closeness < closest || !pattern_matches(rule->pattern, name) || !covers(rule, port))
            continue;
        allowed = !rule->deny && (allowed || closeness > closest);
        closest = closeness;
    }
    return allowed;
}

static void try_name(const struct policy *policy, const struct rules *rules, const char *text, uint16_t port)
{
    char name[EGRESS_NAME_BYTES], again[EGRESS_NAME_BYTES];
    if (!name_normalise(text, strlen(text), name))
        return;
    MUST(name_normalise(name, strlen(name), again) && !strcmp(name, again));
    bool allowed = policy_allows(policy, name, port);
    MUST(allowed == should_allow(rules, name, port));
    MUST(!allowed || policy_allows(policy, name, 0));
}

static void check(const struct policy *policy)
{
    struct rules rules = {0};
    MUST(!policy_file_read("printed", policy_json(policy), &rules, &(struct problem){0}));
    AUTO_FREE char *printed_again = policy_file_text(&rules);
    MUST(!strcmp(printed_again, policy_json(policy)));

    for (size_t i = 0; i < rules.count; i++) {
        const struct rule *rule = &rules.items[i];
        AUTO_FREE char *name = strdup(rule->pattern);
        name[0] = name[0] == '*' ? 'a' : name[0];
        try_name(policy, &rules, name, rule->port_count ? rule->ports[rule->port_count - 1] : 443);
        try_name(policy, &rules, name, 22);
    }
    rules_free(&rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct input file = input_until(&input, "\n--allow ");
    struct strings options = {0};
    while (input.size) {
        AUTO_FREE char *option = input_string(input_until(&input, "\n--allow "));
        must_escape_well(option);
        MUST(!strings_add(&options, "%s", option));
    }

    struct policy *policy = NULL;
    struct problem problem = {0};
    int result = policy_load(&options, file.size ? scratch_write("policy", file) : NULL, &policy, &problem);
    MUST(result < 0 ? problem.status && problem.message[0] && !policy : !problem.status);
    must_escape_well(problem.message);
    if (policy)
        check(policy);
    policy_free(policy);
    strings_free(&options);
    return 0;
}
