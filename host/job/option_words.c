#include "host/job/option_table.h"
#include "host/text/path.h"
#include "host/text/units.h"

#include <string.h>
#include <unistd.h>

/* Unlike path_absolute it keeps "..", whose meaning depends on links. */
static struct path anchored(const char *path)
{
    char current[PATH_MAX];
    if (path[0] == '/')
        return path_format("%s", path);
    if (!getcwd(current, sizeof current))
        return (struct path){""};
    return path_format("%s/%s", strcmp(current, "/") ? current : "", path);
}

static int add_text(struct strings *words, const struct option_row *row, const char *value,
                    struct problem *problem)
{
    struct path absolute;
    if (row->path != NO_PATH && (row->path != PATH_OR_COMMAND || strchr(value, '/'))) {
        absolute = anchored(value);
        if (!absolute.text[0])
            return PROBLEM(problem, "--%s %s: cannot make the path absolute", row->name, value);
        value = absolute.text;
    }
    if (row->offset == offsetof(struct request, network.proxy) && strchr(value, '@'))
        return PROBLEM(problem, "a password in --proxy would be stored; put the URL in GLOVEBOX_PROXY");
    return strings_add(words, "--%s=%s", row->name, value) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int add_row(struct strings *words, const struct option_row *row, const void *field,
                   struct problem *problem)
{
    const struct strings *list = field;
    switch (row->kind) {
    case SWITCH:
        return strings_add(words, "--%s", row->name) < 0 ? OUT_OF_MEMORY(problem) : 0;
    case TEXT:
        return *(const char *const *)field ? add_text(words, row, *(const char *const *)field, problem) : 0;
    case SIZE:
        return add_text(words, row, format_size(*(const uint64_t *)field).text, problem);
    case TIME:
        return add_text(words, row, format_time(*(const nanoseconds *)field).text, problem);
    case COUNT:
        return add_text(words, row, path_format("%u", *(const uint32_t *)field).text, problem);
    case PLATFORM:
        return add_text(words, row, platform_name(*(const enum platform_kind *)field), problem);
    default:
        for (size_t i = 0; i < list->count; i++)
            TRY(add_text(words, row, list->items[i], problem));
        return 0;
    }
}

int request_to_words(const struct request *request, struct strings *words, struct problem *problem)
{
    for (const struct option_row *row = option_rows; row->name; row++)
        if (request->given & option_bit(row))
            TRY(add_row(words, row, (const char *)request + row->offset, problem));
    return 0;
}

int request_from_words(struct request *request, const struct strings *words, struct problem *problem)
{
    for (size_t i = 0; i < words->count && !problem->status; i++)
        request_parse_option(request, (char *[]){words->items[i], NULL}, problem);
    return problem->status ? -1 : 0;
}
