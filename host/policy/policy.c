#include "host/policy/policy.h"

#include "base/scope.h"
#include "host/policy/file.h"

#include <stdio.h>
#include <string.h>

struct policy {
    struct rules rules; /* the strongest first */
    char *json;
};

static const uint16_t web_ports[] = {80, 443};

static int add_option(struct rules *rules, const char *option, const char *place, struct problem *problem)
{
    AUTO_FREE char *copy = strdup(option);
    if (!copy)
        return OUT_OF_MEMORY(problem);
    const char *text = trim(copy);
    if (text[0] == '@' && !strpbrk(text, ",;"))
        return rules_include(rules, text, place, problem);
    char pattern[PATTERN_BYTES];
    uint16_t port = 0;
    TRY(pattern_parse(text, pattern, &port, place, problem));
    return rules_add(rules, pattern, false, &port, port != 0, problem);
}

static int strength(const struct rule *rule)
{
    int closeness = rule->pattern[0] == '*' ? (int)strlen(rule->pattern) : PATTERN_BYTES;
    return closeness * 2 + rule->deny;
}

static int strongest_first(const void *left, const void *right)
{
    return strength(right) - strength(left);
}

static int build(struct policy *policy, const struct strings *options, const char *path, const char *text,
                 struct problem *problem)
{
    for (size_t index = 0; options && index < options->count; index++) {
        char place[48] = "--allow";
        if (options->count > 1)
            snprintf(place, sizeof place, "--allow: rule %zu", index + 1);
        TRY(add_option(&policy->rules, options->items[index], place, problem));
    }
    if (path)
        TRY(policy_file_read(path, text, &policy->rules, problem));
    policy->json = policy_file_text(&policy->rules);
    if (!policy->json)
        return OUT_OF_MEMORY(problem);
    if (policy->rules.count)
        qsort(policy->rules.items, policy->rules.count, sizeof(struct rule), strongest_first);
    return 0;
}

static int create(const struct strings *rules, const char *path, const char *text, struct policy **policy,
                  struct problem *problem)
{
    struct policy *built = calloc(1, sizeof *built);
    if (!built)
        return OUT_OF_MEMORY(problem);
    if (build(built, rules, path, text, problem) < 0) {
        policy_free(built);
        return -1;
    }
    *policy = built;
    return 0;
}

int policy_load(const struct strings *rules, const char *path, struct policy **policy,
                struct problem *problem)
{
    return create(rules, path, NULL, policy, problem);
}

int policy_parse(const char *text, const char *origin, struct policy **policy, struct problem *problem)
{
    return create(NULL, origin, text, policy, problem);
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    rules_free(&policy->rules);
    free(policy->json);
    free(policy);
}

bool policy_allows(const struct policy *policy, const char *name, uint16_t port)
{
    uint64_t denied[(UINT16_MAX + 1) / 64] = {0}; /* by the stronger rules so far */
    for (size_t index = 0; index < policy->rules.count; index++) {
        const struct rule *rule = &policy->rules.items[index];
        if (!pattern_matches(rule->pattern, name))
            continue;
        if (rule->deny && !rule->port_count)
            return false;
        const uint16_t *ports = rule->port_count ? rule->ports : web_ports;
        size_t count = rule->port_count ? rule->port_count : COUNT_OF(web_ports);
        for (const uint16_t *each = ports; each < ports + count; each++) {
            uint64_t bit = (uint64_t)1 << (*each % 64);
            if (rule->deny)
                denied[*each / 64] |= bit;
            else if ((!port || port == *each) && !(denied[*each / 64] & bit))
                return true;
        }
    }
    return false;
}

static bool names_port(const struct rule *rule, uint16_t port)
{
    for (size_t index = 0; index < rule->port_count; index++)
        if (rule->ports[index] == port)
            return true;
    return false;
}

/* One that some rule would allow for the name, or 0. */
static uint16_t port_on_offer(const struct policy *policy, const char *name)
{
    for (size_t index = 0; index < policy->rules.count; index++) {
        const struct rule *rule = &policy->rules.items[index];
        if (!rule->deny && pattern_matches(rule->pattern, name))
            return rule->port_count ? rule->ports[0] : web_ports[0];
    }
    return 0;
}

const char *policy_denying_rule(const struct policy *policy, const char *name, uint16_t port)
{
    port = port ? port : port_on_offer(policy, name);
    for (size_t index = 0; index < policy->rules.count; index++) {
        const struct rule *rule = &policy->rules.items[index];
        if (rule->deny && pattern_matches(rule->pattern, name) &&
            (!rule->port_count || names_port(rule, port)))
            return rule->pattern;
    }
    return NULL;
}

/* A pattern can stand for the names that it matches and no closer pattern does, since no name has a star. */
static const char *excess_among(const struct rules *patterns, const struct policy *policy,
                                const struct policy *ceiling, uint16_t *port)
{
    for (size_t index = 0; index < patterns->count; index++) {
        const char *name = patterns->items[index].pattern;
        for (size_t other = 0; other < policy->rules.count; other++) {
            const struct rule *rule = &policy->rules.items[other];
            if (rule->deny || !pattern_matches(rule->pattern, name))
                continue;
            for (size_t each = 0; each < (rule->port_count ? rule->port_count : COUNT_OF(web_ports));
                 each++) {
                *port = rule->port_count ? rule->ports[each] : web_ports[each];
                if (!policy_allows(ceiling, name, *port) && policy_allows(policy, name, *port))
                    return name;
            }
        }
    }
    return NULL;
}

const char *policy_exceeds(const struct policy *policy, const struct policy *ceiling, uint16_t *port)
{
    const char *excess = excess_among(&policy->rules, policy, ceiling, port);
    return excess ? excess : excess_among(&ceiling->rules, policy, ceiling, port);
}

const char *policy_json(const struct policy *policy)
{
    return policy->json;
}
