#include "host/policy/presets.h"

#include "host/policy/policy.h"

#include <stdio.h>
#include <string.h>

const struct preset *preset_find(const char *name, const char *place, struct problem *problem)
{
    char known[256] = "";
    for (const struct preset *preset = presets; preset->name; preset++) {
        if (!strcasecmp(preset->name + 1, name + (name[0] == '@')))
            return preset;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", preset->name);
    }
    problem_with_status(problem, STATUS_FAILED, "%s: unknown preset '%.80s'; the presets are %s", place,
                        without_secrets(name), known);
    return NULL;
}

bool preset_next(const char **cursor, char pattern[PATTERN_BYTES])
{
    for (;;) {
        const char *line = *cursor + strspn(*cursor, "\r\n");
        int length = (int)strcspn(line, "\r\n");
        *cursor = line + length;
        if (!length)
            return false;
        if (line[0] != '#') {
            snprintf(pattern, PATTERN_BYTES, "%.*s", length, line);
            return true;
        }
    }
}

const char *preset_for(const char *name)
{
    char pattern[PATTERN_BYTES];
    for (const struct preset *preset = presets; preset->name; preset++)
        for (const char *cursor = preset->text; preset_next(&cursor, pattern);)
            if (pattern_matches(pattern, name))
                return preset->name;
    return NULL;
}
