#include "host/policy/json.h"

#include "base/scope.h"
#include "host/text/strings.h"

#include <fcntl.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n"

struct source {
    const char *path, *text;
    size_t size;
    struct problem *problem;
};

/* Reads one byte past the limit, to tell a file that fits from one that does not. It may be a pipe. */
static long read_text(const char *path, char *text)
{
    AUTO_FD fd = host_result(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY));
    TRY(fd);
    size_t size = 0;
    while (size <= JSON_FILE_MAX) {
        long got = host_result(read(fd, text + size, JSON_FILE_MAX + 1 - size));
        if (!got)
            break;
        if (got != -EINTR)
            size += TRY(got);
    }
    return (long)size;
}

static int refuse_at(const struct source *source, const char *where, const char *cause)
{
    size_t line = 1, column = 1;
    for (const char *at = source->text; at < where; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xc0) != 0x80);
    }
    return PROBLEM(source->problem, "%s: line %zu, column %zu: %s", source->path, line, column, cause);
}

static bool is_utf16(const char *text, size_t size)
{
    return starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff") ||
           (size >= 4 && ((!text[0] && !text[2] && text[3]) || (text[0] && !text[1] && !text[3])));
}

/* cJSON reads a malformed \u escape as a NUL, ends a string at a NUL, and takes any control byte for space.
 */
static int check_characters(const struct source *source)
{
    const char *end = source->text + source->size;
    for (const char *at = source->text; at < end; at++) {
        if (!*at)
            return refuse_at(source, at, "a NUL byte is not allowed");
        if ((uint8_t)*at < ' ' && !strchr(WHITE_SPACE, *at))
            return refuse_at(source, at, "a control character is not allowed");
        if (starts_with(at, "\\u0000"))
            return refuse_at(source, at, "\\u0000 (NUL) is not allowed");
        if (starts_with(at, "\\u") && strspn(at + 2, "0123456789abcdefABCDEF") < 4)
            return refuse_at(source, at, "\\u needs four hexadecimal digits");
        if (starts_with(at, "\\\\"))
            at++;
    }
    return 0;
}

static const char *cause_at(const char *text, const char *at)
{
    if (*at == '/' || *at == '#')
        return "not valid JSON: it has no comments";
    if (*at == '`')
        return "not valid JSON: remove the Markdown fence around it";
    if (*at == '\'' || starts_with(at, "\xe2\x80"))
        return "not valid JSON: strings take straight double quotes";
    const char *before = at;
    while (before > text && strchr(WHITE_SPACE, before[-1]))
        before--;
    if ((*at == ']' || *at == '}') && before > text && before[-1] == ',')
        return "not valid JSON: remove the comma before this bracket";
    return NULL;
}

static int refuse_syntax(const struct source *source, const char *at)
{
    /* Where a key should start, cJSON points one byte past the fault. */
    if (at > source->text && cause_at(source->text, at - 1))
        at--;
    const char *cause = cause_at(source->text, at);
    if (!cause)
        cause = *at ? "not valid JSON: check the quotes, commas and brackets here"
                    : "not valid JSON: the file ends too soon";
    return refuse_at(source, at, cause);
}

int json_read_file(const char *path, const char *kind, const char *least, cJSON **json,
                   struct problem *problem)
{
    AUTO_FREE char *text = calloc(1, JSON_FILE_MAX + 2);
    if (!text)
        return OUT_OF_MEMORY(problem);
    long size = read_text(path, text);
    if (size < 0)
        return PROBLEM(problem, "%s: cannot read the %s: %s", path, kind, strerror((int)-size));
    return json_parse(text, (size_t)size, path, kind, least, json, problem);
}

int json_parse(const char *text, size_t size, const char *path, const char *kind, const char *least,
               cJSON **json, struct problem *problem)
{
    if (size > JSON_FILE_MAX)
        return PROBLEM(problem, "%s: a %s file may be at most 1M", path, kind);
    if (is_utf16(text, size))
        return PROBLEM(problem, "%s: the file is in UTF-16 or UTF-32; save it as UTF-8", path);

    size_t mark = starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    struct source source = {path, text + mark, size - mark, problem};
    TRY(check_characters(&source));
    if (strspn(source.text, WHITE_SPACE) == source.size)
        return PROBLEM(problem, "%s: the file is empty; to allow nothing, write %s", path, least);

    const char *end = source.text;
    AUTO_JSON parsed = cJSON_ParseWithOpts(source.text, &end, false);
    if (!parsed)
        return refuse_syntax(&source, end);
    end += strspn(end, WHITE_SPACE);
    if (*end)
        return refuse_at(&source, end, "there is text after the end of the JSON");
    *json = TAKE(parsed);
    return 0;
}
