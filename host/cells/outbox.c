#include "host/cells/outbox.h"

#include "base/utf8.h"
#include "host/cells/frames.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void outbox_add(struct outbox *outbox, const char *data, size_t size)
{
    if (outbox->error || !size)
        return;
    if (size > outbox->capacity - outbox->size) {
        size_t capacity = MAX(2 * outbox->capacity, outbox->size + size + 256);
        char *larger = realloc(outbox->data, capacity);
        if (!larger) {
            outbox->error = -ENOMEM;
            return;
        }
        outbox->data = larger;
        outbox->capacity = capacity;
    }
    memcpy(outbox->data + outbox->size, data, size);
    outbox->size += size;
}

static void add_text(struct outbox *outbox, const char *text)
{
    outbox_add(outbox, text, strlen(text));
}

/* cJSON would stop at a NUL. */
static void add_string(struct outbox *outbox, const char *text, size_t size)
{
    add_text(outbox, "\"");
    for (size_t at = 0, length; at < size && !outbox->error; at += length) {
        uint32_t point = 0;
        char escape[8];
        length = utf8_decode(text + at, size - at, &point);
        if (!length)
            outbox->error = -EILSEQ;
        else if (point < ' ' || point == '"' || point == '\\')
            outbox_add(outbox, escape, (size_t)snprintf(escape, sizeof escape, "\\u%04x", point));
        else
            outbox_add(outbox, text + at, length);
    }
    add_text(outbox, "\"");
}

void outbox_add_cell(struct outbox *outbox, const char *id, const char *sandbox, const glovebox_cell *cell)
{
    /* An earlier client may have left a line unfinished. */
    add_text(outbox, "\n{\"cell\":");
    add_string(outbox, id, CELL_ID_DIGITS);
    add_text(outbox, ",\"sandbox\":");
    add_string(outbox, sandbox, strlen(sandbox));
    add_text(outbox, ",\"code\":");
    add_string(outbox, cell->code, cell->size);
    add_text(outbox, ",\"env\":{");
    for (const char *const *variable = cell->environment; variable && *variable; variable++) {
        size_t length = strcspn(*variable, "=");
        const char *value = *variable + length + ((*variable)[length] == '=');
        add_text(outbox, variable == cell->environment ? "" : ",");
        add_string(outbox, *variable, length);
        add_text(outbox, ":");
        add_string(outbox, value, strlen(value));
    }
    add_text(outbox, "},\"functions\":[");
    for (const char *const *name = cell->functions; name && *name; name++) {
        add_text(outbox, name == cell->functions ? "" : ",");
        add_string(outbox, *name, strlen(*name));
    }
    add_text(outbox, "]}\n");
}

void outbox_send(struct outbox *outbox, glovebox_command *runner)
{
    for (size_t taken = 1; taken && outbox->sent < outbox->size; outbox->sent += taken)
        taken = glovebox_command_write(runner, outbox->data + outbox->sent, outbox->size - outbox->sent);
    if (outbox->sent == outbox->size)
        outbox_free(outbox);
}

void outbox_free(struct outbox *outbox)
{
    free(outbox->data);
    *outbox = (struct outbox){0};
}
