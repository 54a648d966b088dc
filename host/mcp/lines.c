#include "host/mcp/lines.h"

#include "host/mcp/memory.h"

#include <string.h>

static void refuse(struct line *line, enum line_fault fault)
{
    line->fault = line->fault ? line->fault : fault;
    free(TAKE(line->text));
}

static void scan(struct line *line, char byte)
{
    size_t before = line->depth;
    if (line->in_string) {
        line->in_string = line->escaped || byte != '"';
        line->escaped = !line->escaped && byte == '\\';
    } else if (byte == '"') {
        line->in_string = true;
    } else if (byte == '{' || byte == '[') {
        line->depth++;
        line->values++;
    } else if ((byte == '}' || byte == ']') && line->depth) {
        line->depth--;
    } else if (byte == ',') {
        line->values++;
    }
    if (MIN(before, line->depth) <= 1 && line->outline_size < sizeof line->outline - 1)
        line->outline[line->outline_size++] = byte;

    if (++line->size > LINE_MAX_BYTES)
        refuse(line, LINE_TOO_LONG);
    else if (line->depth > LINE_MAX_DEPTH)
        refuse(line, LINE_TOO_DEEP);
    else if (line->values > LINE_MAX_VALUES)
        refuse(line, LINE_TOO_MANY_VALUES);
}

size_t line_add(struct line *line, const char *data, size_t size)
{
    const char *end = memchr(data, '\n', size);
    size_t length = end ? (size_t)(end - data) : size, start = line->size;
    for (size_t i = 0; i < length; i++)
        scan(line, data[i]);
    if (length && !line->fault) {
        if (line->size >= line->capacity) {
            line->capacity = MIN(2 * line->size, (size_t)LINE_MAX_BYTES) + 1;
            line->text = must_have(realloc(line->text, line->capacity));
        }
        *(char *)mempcpy(line->text + start, data, length) = '\0';
    }
    line->complete = end;
    return length + line->complete;
}

void line_free(struct line *line)
{
    free(line->text);
    *line = (struct line){0};
}
