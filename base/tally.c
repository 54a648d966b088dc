#include "base/tally.h"

#include <stdio.h>
#include <string.h>

static struct tally_entry *find_or_add(struct tally *tally, const char *kind, const char *target)
{
    struct tally_entry *entry = tally->entries;
    for (; entry < tally->entries + tally->size; entry++)
        if (!strncmp(entry->kind, kind, sizeof entry->kind - 1) &&
            !strncmp(entry->target, target, sizeof entry->target - 1))
            return entry;
    if (tally->size > TALLY_MAX)
        return entry - 1;
    bool full = tally->size++ == TALLY_MAX;
    snprintf(entry->kind, sizeof entry->kind, "%s", full ? TALLY_OTHERS : kind);
    snprintf(entry->target, sizeof entry->target, "%s", full ? TALLY_OTHERS : target);
    return entry;
}

size_t tally_add(struct tally *tally, const char *kind, const char *target, uint64_t count)
{
    struct tally_entry *entry = find_or_add(tally, kind, target);
    entry->count += MIN(count, UINT64_MAX - entry->count);
    return (size_t)(entry - tally->entries);
}
