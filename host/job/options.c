#include "host/job/option_table.h"
#include "host/text/units.h"

#include <string.h>

static int store_quantity(const struct option_row *row, const char *value, void *field,
                          struct problem *problem)
{
    if (row->kind == SIZE && (!parse_size(value, field) || *(uint64_t *)field < row->least))
        return PROBLEM(problem, "--%s takes a size%s such as 512M or 1.5G, not '%s'", row->name,
                       row->least ? " above zero," : "", value);
    nanoseconds time;
    if (row->kind == TIME) {
        if (!parse_time(value, &time) || (uint64_t)time < row->least)
            return PROBLEM(problem,
                           "--%s takes a time above zero, such as 10, 1.5m or 500ms, or none; not '%s'",
                           row->name, value);
        *(nanoseconds *)field = time;
    }
    uint64_t count;
    if (row->kind == COUNT) {
        if (!parse_count(value, &count) || count < row->least || count > row->most)
            return PROBLEM(problem, "--%s takes a whole number from %lu to %lu, not '%s'", row->name,
                           row->least, row->most, value);
        *(uint32_t *)field = (uint32_t)count;
    }
    return 0;
}

static int store_platform(const char *value, enum platform_kind *platform, struct problem *problem)
{
    for (enum platform_kind kind = PLATFORM_TRAP; kind <= PLATFORM_PTRACE; kind++) {
        if (!strcmp(value, platform_name(kind))) {
            *platform = kind;
            return 0;
        }
    }
    return PROBLEM(problem, "--platform takes trap or ptrace, not '%s'", value);
}

static int add_word(struct strings *list, const char *word, struct problem *problem)
{
    return strings_add(list, "%s", word) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int store(const struct option_row *row, const char *value, struct request *request,
                 struct problem *problem)
{
    void *field = (char *)request + row->offset;
    request->given |= option_bit(row);
    if (row->kind == SWITCH) {
        *(bool *)field = true;
        return value ? PROBLEM(problem, "--%s takes no value", row->name) : 0;
    }
    if (!value || !value[0])
        return PROBLEM(problem, "--%s needs a value: --%s %s", row->name, row->name, row->placeholder);
    switch (row->kind) {
    case TEXT:
        *(const char **)field = value;
        return 0;
    case ASSIGNMENT:
        if (value[0] == '=' || !strchr(value, '='))
            return PROBLEM(problem, "--%s takes KEY=VALUE, not '%s'", row->name, value);
        return add_word(field, value, problem);
    case LIST:
        return add_word(field, value, problem);
    case PLATFORM:
        return store_platform(value, field, problem);
    default:
        return store_quantity(row, value, field, problem);
    }
}

static const struct option_row *find_row(const char *name, size_t length)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (strlen(row->name) == length && !strncmp(row->name, name, length))
            return row;
    return NULL;
}

int request_set(struct request *request, const char *name, const char *value, struct problem *problem)
{
    const struct option_row *row = find_row(name, strlen(name));
    return row ? store(row, value, request, problem) : PROBLEM(problem, "unknown option --%s", name);
}

char *const *request_parse_option(struct request *request, char *const *words, struct problem *problem)
{
    const char *word = *words++;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const struct option_row *row = starts_with(word, "--") ? find_row(word + 2, length - 2) : NULL;
    if (!row) {
        (void)PROBLEM(problem, "unknown option %.*s; see glovebox --help", (int)length, word);
        return words;
    }
    if (!value && row->kind != SWITCH && *words && !starts_with(*words, "--"))
        value = *words++;
    store(row, value, request, problem);
    return words;
}

bool request_has(const struct request *request, const char *name)
{
    const struct option_row *row = find_row(name, strlen(name));
    return row && request->given & option_bit(row);
}

static const char *misfit(const struct option_row *row, enum option_scope scope)
{
    if (scope == SCOPE_CREATE)
        return "applies to one command; give it to run or exec, not to create";
    if (row->scopes == SCOPE_CREATE)
        return "applies to a lasting sandbox; give it to create";
    if (scope == SCOPE_COMMAND)
        return "is fixed when a sandbox is made; give it to create, not with --sandbox";
    return "needs a lasting sandbox";
}

int request_check_scope(const struct request *request, enum option_scope scope, struct problem *problem)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (request->given & option_bit(row) && !(row->scopes & scope))
            return PROBLEM(problem, "--%s %s", row->name, misfit(row, scope));
    return 0;
}
