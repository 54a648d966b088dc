/* The tools that read, write and list files. */
#include "host/mcp/memory.h"
#include "host/mcp/tools.h"
#include "host/text/base64.h"
#include "host/text/escape.h"
#include "host/text/units.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_ENTRIES = 2000 };

struct operation {
    const struct tool_use *use;
    glovebox_transfer *transfer;
    glovebox_error error;
    int event; /* the latest, or a failure */
    const void *data;
    size_t size;
};

/* It puts a failure in the reply. */
static void finish(struct operation *operation)
{
    if (operation->event < 0)
        REPLY_FAIL(operation->use->reply, "%s", operation->error.message);
    glovebox_transfer_free(operation->transfer);
}

#define AUTO_OPERATION CLEANUP(finish) struct operation

static struct operation start(const struct tool_use *use, glovebox_file_request request)
{
    struct operation operation = {.use = use};
    nanoseconds timeout = use->reply->settings->timeout;
    request.path = text_member(use->arguments, "path") ?: ".";
    request.timeout = timeout == NEVER ? 0 : (double)timeout / SECOND;
    operation.event =
        glovebox_transfer_start(use->workspace->name, &request, &operation.transfer, &operation.error);
    if (operation.event == 0 && operation.error.message[0])
        reply_note(use->reply, "%s", operation.error.message);
    return operation;
}

static bool goes_on(const struct operation *operation)
{
    return operation->event >= 0 && operation->event != GLOVEBOX_TRANSFER_ENDED &&
           !*operation->use->cancelled;
}

static int next_event(struct operation *operation)
{
    return operation->event = glovebox_transfer_next(operation->transfer, TOOL_PATIENCE_MS, &operation->data,
                                                     &operation->size, &operation->error);
}

static uint64_t count_argument(const struct tool_use *use, const char *name)
{
    const cJSON *value = member_of(use->arguments, name);
    return cJSON_IsNumber(value) ? (uint64_t)value->valuedouble : 0;
}

static bool wants_base64(const struct tool_use *use)
{
    return !strcmp(text_member(use->arguments, "encoding") ?: "", "base64");
}

/* Some of a file, from `offset`. */
struct part {
    char *bytes;
    uint64_t offset, size, file_size;
};

static void show_part(const struct tool_use *use, const struct part *part)
{
    struct reply *reply = use->reply;
    bool base64 = wants_base64(use);
    size_t shown = MIN(part->size, base64 ? reply->settings->max_text / 4 * 3 : reply->settings->max_text);
    if (base64) {
        AUTO_FREE char *text = must_allocate(BASE64_LENGTH(shown) + 1);
        base64_encode(part->bytes, shown, text);
        excerpt_add_line(&reply->output, text);
    } else if (!part->offset && image_type(part->bytes, part->size)) {
        if (part->file_size <= reply->settings->max_images)
            reply_add_image(reply, part->bytes, part->size);
        else
            REPLY_FAIL(reply, "the image has %lu bytes, and the limit is %s; make a smaller one",
                       part->file_size, format_size(reply->settings->max_images).text);
        return;
    } else if (memchr(part->bytes, '\0', shown)) {
        REPLY_FAIL(reply, "this is a binary file of %lu bytes; open it with run_python, or ask for base64",
                   part->file_size);
        return;
    } else {
        shown = part->offset + shown < part->file_size ? whole_characters(part->bytes, shown) : shown;
        excerpt_add(&reply->output, part->bytes, shown);
    }
    if (part->offset + shown < part->file_size)
        reply_note(reply, "the file was cut: it has %lu bytes; read on with offset %lu", part->file_size,
                   part->offset + shown);
    else if (!shown)
        reply_note(reply, "the file has %lu bytes", part->file_size);
}

void tool_read_file(const struct tool_use *use)
{
    size_t capacity = MAX(use->reply->settings->max_text, use->reply->settings->max_images);
    AUTO_FREE char *bytes = must_have(calloc(capacity, 1));
    struct part part = {bytes, .offset = count_argument(use, "offset")};
    AUTO_OPERATION read = start(use, (glovebox_file_request){.operation = GLOVEBOX_READ});
    for (uint64_t skip = part.offset; goes_on(&read) && part.size < capacity;) {
        if (next_event(&read) == GLOVEBOX_TRANSFER_STARTED)
            part.file_size = glovebox_transfer_entry(read.transfer)->size;
        if (read.event != GLOVEBOX_TRANSFER_DATA)
            continue;
        size_t skipped = MIN(skip, read.size), taken = MIN(read.size - skipped, capacity - part.size);
        memcpy(bytes + part.size, (const char *)read.data + skipped, taken);
        skip -= skipped;
        part.size += taken;
    }
    /* Files in /proc give their size as 0. */
    if (part.size)
        part.file_size = MAX(part.file_size, part.offset + part.size);
    if (read.event >= 0)
        show_part(use, &part);
}

void tool_write_file(const struct tool_use *use)
{
    const char *content = text_member(use->arguments, "content");
    size_t size = strlen(content);
    AUTO_FREE char *decoded = wants_base64(use) ? must_allocate(size) : NULL;
    long decoded_size = decoded ? base64_decode(content, size, decoded) : (long)size;
    if (decoded_size < 0) {
        REPLY_FAIL(use->reply, "the content is not base64 on one line, so nothing was written");
        return;
    }
    content = decoded ? decoded : content;
    size = (size_t)decoded_size;
    AUTO_OPERATION write = start(use, (glovebox_file_request){.operation = GLOVEBOX_WRITE});
    for (size_t sent = 0; goes_on(&write) && sent < size;) {
        int64_t taken = glovebox_transfer_write(write.transfer, TOOL_PATIENCE_MS, content + sent, size - sent,
                                                &write.error);
        write.event = (int)MIN(taken, 0);
        sent += (size_t)MAX(taken, 0);
    }
    if (goes_on(&write))
        glovebox_transfer_close_input(write.transfer);
    while (goes_on(&write))
        next_event(&write);
    if (write.event == GLOVEBOX_TRANSFER_ENDED)
        reply_note(use->reply, "wrote %zu bytes", size);
}

/* Names are escaped, so that each entry is one line. */
static void add_entry(struct strings *lines, const glovebox_entry *entry)
{
    AUTO_FREE char *path = must_have(escape_text(entry->path, ESCAPE_FOR_TERMINAL));
    AUTO_FREE char *target = must_have(escape_text(entry->target, ESCAPE_FOR_TERMINAL));
    int result = entry->error ? strings_add(lines, "%s%s\t%s", path, S_ISDIR(entry->mode) ? "/" : "",
                                            strerror(entry->error))
                 : S_ISDIR(entry->mode) ? strings_add(lines, "%s/", path)
                 : S_ISLNK(entry->mode) ? strings_add(lines, "%s\t-> %s", path, target)
                 : S_ISREG(entry->mode) ? strings_add(lines, "%s\t%lu", path, entry->size)
                                        : strings_add(lines, "%s\tspecial file", path);
    if (result < 0)
        must_have(NULL);
}

void tool_list_files(const struct tool_use *use)
{
    CLEANUP(strings_free) struct strings lines = {0};
    uint32_t depth = (uint32_t)MIN(count_argument(use, "depth"), (uint64_t)MOST_ENTRIES);
    AUTO_OPERATION list = start(use, (glovebox_file_request){GLOVEBOX_LIST, .depth = depth});
    while (goes_on(&list)) {
        if (next_event(&list) != GLOVEBOX_TRANSFER_ENTRY)
            continue;
        if (lines.count == MOST_ENTRIES) {
            reply_note(use->reply, "the listing stopped after %d entries; use run_command to search",
                       MOST_ENTRIES);
            break;
        }
        add_entry(&lines, glovebox_transfer_entry(list.transfer));
    }
    if (lines.count)
        strings_sort(&lines);
    for (size_t i = 0; i < lines.count; i++)
        excerpt_add_line(&use->reply->output, lines.items[i]);
    if (!lines.count && list.event == GLOVEBOX_TRANSFER_ENDED)
        reply_note(use->reply, "the folder is empty");
}
