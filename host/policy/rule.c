#include "host/policy/rule.h"

#include "host/policy/presets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rules_add(struct rules *rules, const char *pattern, bool deny, const uint16_t *ports, size_t port_count,
              struct problem *problem)
{
    if (rules->count == rules->capacity) {
        size_t capacity = MAX(16, rules->capacity * 2);
        struct rule *items = reallocarray(rules->items, capacity, sizeof *items);
        if (!items)
            return OUT_OF_MEMORY(problem);
        rules->items = items;
        rules->capacity = capacity;
    }
    struct rule rule = {.deny = deny, .port_count = port_count};
    snprintf(rule.pattern, sizeof rule.pattern, "%s", pattern);
    if (port_count) {
        rule.ports = calloc(port_count, sizeof *ports);
        if (!rule.ports)
            return OUT_OF_MEMORY(problem);
        memcpy(rule.ports, ports, port_count * sizeof *ports);
    }
    rules->items[rules->count++] = rule;
    return 0;
}

int rules_include(struct rules *rules, const char *preset_name, const char *place, struct problem *problem)
{
    const struct preset *preset = preset_find(preset_name, place, problem);
    if (!preset)
        return -1;
    uint64_t bit = (uint64_t)1 << (preset - presets);
    if (rules->included & bit)
        return 0;
    rules->included |= bit;
    char pattern[PATTERN_BYTES];
    for (const char *cursor = preset->text; preset_next(&cursor, pattern);)
        TRY(rules_add(rules, pattern, false, NULL, 0, problem));
    return 0;
}

void rules_free(struct rules *rules)
{
    for (size_t index = 0; index < rules->count; index++)
        free(rules->items[index].ports);
    free(rules->items);
    *rules = (struct rules){0};
}
