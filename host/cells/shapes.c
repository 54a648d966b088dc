#include "host/cells/shapes.h"

#include "host/cells/frames.h"
#include "host/text/strings.h"

#include <cJSON.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ANY = 0xff, BOOLEAN = cJSON_True | cJSON_False, REQUIRED = 0x100 };

static const struct member {
    enum frame_kind kind;
    const char *name;
    int types;
} members[] = {
    {FRAME_BEGIN, "execution_count", cJSON_Number | REQUIRED},
    {FRAME_CALL, "call", cJSON_Number | REQUIRED},
    {FRAME_CALL, "name", cJSON_String | REQUIRED},
    {FRAME_CALL, "args", cJSON_Array | REQUIRED},
    {FRAME_CALL, "kwargs", cJSON_Object | REQUIRED},
    {FRAME_END, "interrupts", cJSON_Number | REQUIRED},
    {FRAME_ERROR, "name", cJSON_String | REQUIRED},
    {FRAME_ERROR, "value", cJSON_String | REQUIRED},
    {FRAME_ERROR, "traceback", cJSON_String | REQUIRED},
    {FRAME_RESULT, "is_main_result", BOOLEAN | REQUIRED},
    {FRAME_RESULT, "text", cJSON_String},
    {FRAME_RESULT, "html", cJSON_String},
    {FRAME_RESULT, "markdown", cJSON_String},
    {FRAME_RESULT, "svg", cJSON_String},
    {FRAME_RESULT, "png", cJSON_String},
    {FRAME_RESULT, "jpeg", cJSON_String},
    {FRAME_RESULT, "pdf", cJSON_String},
    {FRAME_RESULT, "latex", cJSON_String},
    {FRAME_RESULT, "javascript", cJSON_String},
    {FRAME_RESULT, "json", ANY},
    {FRAME_RESULT, "extra", cJSON_Object},
};

/* A parser spends a hundred bytes on each value, and a guest needs two to write one. Parsers also recurse,
 * and cJSON reads no longer a number than this. */
enum { MAX_VALUES = 1 << 20, MAX_DEPTH = 128, MAX_NUMBER_BYTES = 63 };

/* The check builds no tree, since a process may be checking the messages of many guests at once. */
struct scan {
    const char *at;
    size_t values;
    char kind;
    uint32_t found; /* a bit for each row of `members` */
};

_Static_assert(COUNT_OF(members) <= 32, "a row has no bit");

static bool take(struct scan *scan, const char *text)
{
    bool there = starts_with(scan->at, text);
    scan->at += there ? strlen(text) : 0;
    return there;
}

static bool take_mark(struct scan *scan, char mark)
{
    scan->at += strspn(scan->at, " ");
    bool there = *scan->at == mark;
    scan->at += there;
    return there;
}

static bool take_digits(struct scan *scan)
{
    size_t count = strspn(scan->at, "0123456789");
    scan->at += count;
    return count;
}

static bool take_number(struct scan *scan)
{
    const char *start = scan->at;
    take(scan, "-");
    if (!(take(scan, "0") || take_digits(scan)) || (take(scan, ".") && !take_digits(scan)))
        return false;
    if (take(scan, "e") || take(scan, "E")) {
        scan->at += *scan->at == '+' || *scan->at == '-';
        if (!take_digits(scan))
            return false;
    }
    return scan->at - start <= MAX_NUMBER_BYTES;
}

/* The value of a \uNNNN, or -1. */
static long take_unit(struct scan *scan)
{
    char digits[5] = "";
    if (!take(scan, "\\u"))
        return -1;
    for (size_t i = 0; i < 4; i++) {
        if (!isxdigit((unsigned char)*scan->at))
            return -1;
        digits[i] = *scan->at++;
    }
    return strtol(digits, NULL, 16);
}

static bool take_escape(struct scan *scan)
{
    enum { HALF_MASK = 0xfc00, FIRST_HALF = 0xd800, SECOND_HALF = 0xdc00 };
    if (scan->at[1] && strchr("\"\\/bfnrt", scan->at[1])) {
        scan->at += 2;
        return true;
    }
    long unit = take_unit(scan);
    if ((unit & HALF_MASK) == FIRST_HALF)
        return (take_unit(scan) & HALF_MASK) == SECOND_HALF;
    return unit >= 0 && (unit & HALF_MASK) != SECOND_HALF;
}

/* From after the opening quote. */
static bool take_string(struct scan *scan)
{
    while (*(scan->at += strcspn(scan->at, "\"\\")) == '\\')
        if (!take_escape(scan))
            return false;
    return take_mark(scan, '"');
}

/* `name` ends with its quote. One with an escape matches no row, since parsers differ on a NUL in a name. */
static bool note_member(struct scan *scan, const char *name, int type)
{
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        const struct member *member = &members[i];
        if ((char)member->kind != scan->kind || !starts_with(name, member->name) ||
            name[strlen(member->name)] != '"')
            continue;
        bool repeated = scan->found & 1U << i;
        scan->found |= 1U << i;
        return !repeated && type & member->types;
    }
    return false;
}

static int take_value(struct scan *scan, int depth);

static bool take_member(struct scan *scan, int depth)
{
    if (!take_mark(scan, '"'))
        return false;
    const char *name = scan->at;
    int type = take_string(scan) && take_mark(scan, ':') ? take_value(scan, depth) : 0;
    return type && (depth > 1 || note_member(scan, name, type));
}

static bool take_items(struct scan *scan, char closing, int depth)
{
    if (depth > MAX_DEPTH)
        return false;
    do {
        bool may_close = scan->at[-1] != ',';
        if (++scan->values > MAX_VALUES)
            return false;
        if (may_close && take_mark(scan, closing))
            return true;
        if (closing == '}' ? !take_member(scan, depth) : !take_value(scan, depth))
            return false;
    } while (take_mark(scan, ','));
    return take_mark(scan, closing);
}

/* Gives its type, or 0 if it is malformed. */
static int take_value(struct scan *scan, int depth)
{
    if (take_mark(scan, '"'))
        return take_string(scan) ? cJSON_String : 0;
    if (take_mark(scan, '{'))
        return take_items(scan, '}', depth + 1) ? cJSON_Object : 0;
    if (take_mark(scan, '['))
        return take_items(scan, ']', depth + 1) ? cJSON_Array : 0;
    if (*scan->at == '-' || isdigit((unsigned char)*scan->at))
        return take_number(scan) ? cJSON_Number : 0;
    return take(scan, "true") || take(scan, "false") ? BOOLEAN : take(scan, "null") ? cJSON_NULL : 0;
}

bool message_has_shape(char kind, const char *text, size_t size, size_t *values)
{
    for (size_t i = 0; i < size; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    struct scan scan = {.at = text, .kind = kind};
    bool fits = text[0] == '{' && take_value(&scan, 0) && take_mark(&scan, '\0') && scan.found;
    *values = scan.values;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        fits &= (char)members[i].kind != kind || !(members[i].types & REQUIRED) || scan.found & 1U << i;
    return fits;
}
