/* File operations that wait for their end, and gather what they bring. */
#include "base/scope.h"
#include "host/library/files/session.h"

#include <string.h>

static void transfer_free_scoped(glovebox_transfer **transfer)
{
    glovebox_transfer_free(*transfer);
}

#define AUTO_TRANSFER CLEANUP(transfer_free_scoped) glovebox_transfer *

struct buffer {
    char *bytes;
    size_t size, capacity;
};

static void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
}

static int reserve(struct buffer *buffer, size_t more, glovebox_error *error)
{
    if (buffer->bytes && more <= buffer->capacity - buffer->size)
        return 0;
    size_t capacity = MAX(MAX(buffer->size + more, 2 * buffer->capacity), 1);
    char *bytes = realloc(buffer->bytes, capacity);
    if (!bytes) {
        files_fail(error, -ENOMEM, "out of memory");
        return GLOVEBOX_FAILED;
    }
    *buffer = (struct buffer){bytes, buffer->size, capacity};
    return 0;
}

static int append(struct buffer *buffer, const void *data, size_t size, glovebox_error *error)
{
    TRY(reserve(buffer, size, error));
    if (size)
        memcpy(buffer->bytes + buffer->size, data, size);
    buffer->size += size;
    return 0;
}

int glovebox_files_read(const char *sandbox, const char *path, void **data, size_t *size,
                        glovebox_error *error)
{
    AUTO_TRANSFER transfer = NULL;
    CLEANUP(buffer_free) struct buffer contents = {0};
    TRY(glovebox_transfer_start(sandbox, &(glovebox_file_request){.operation = GLOVEBOX_READ, .path = path},
                                &transfer, error));
    for (int event = 0; event != GLOVEBOX_TRANSFER_ENDED;) {
        const void *piece;
        size_t piece_size;
        event = TRY(glovebox_transfer_next(transfer, -1, &piece, &piece_size, error));
        if (event == GLOVEBOX_TRANSFER_STARTED)
            TRY(reserve(&contents, glovebox_transfer_entry(transfer)->size + 1, error));
        TRY(append(&contents, piece, piece_size, error));
    }
    TRY(append(&contents, "", 1, error));
    *size = contents.size - 1;
    *data = TAKE(contents.bytes);
    return 0;
}

int glovebox_files_write(const char *sandbox, const char *path, const void *data, size_t size,
                         glovebox_error *error)
{
    AUTO_TRANSFER transfer = NULL;
    TRY(glovebox_transfer_start(sandbox, &(glovebox_file_request){.operation = GLOVEBOX_WRITE, .path = path},
                                &transfer, error));
    for (size_t done = 0; done < size;) {
        int64_t taken = glovebox_transfer_write(transfer, -1, (const char *)data + done, size - done, error);
        if (taken < 0)
            return (int)taken;
        done += (size_t)taken;
    }
    glovebox_transfer_close_input(transfer);
    while (TRY(glovebox_transfer_next(transfer, -1, NULL, NULL, error)) != GLOVEBOX_TRANSFER_ENDED)
        continue;
    return 0;
}

/* Puts the strings behind the entries, so that one block holds it all. */
static int join(struct buffer *entries, const struct buffer *strings, glovebox_error *error)
{
    size_t count = entries->size / sizeof(glovebox_entry);
    TRY(append(entries, strings->bytes, strings->size, error));
    glovebox_entry *first = (glovebox_entry *)entries->bytes;
    const char *text = (const char *)(first + count);
    for (glovebox_entry *entry = first; entry < first + count; entry++) {
        entry->path = text;
        entry->target = text + strlen(text) + 1;
        text = entry->target + strlen(entry->target) + 1;
    }
    return 0;
}

int glovebox_files_call(const char *sandbox, const glovebox_file_request *request, glovebox_entry **entries,
                        size_t *count, glovebox_error *error)
{
    int operation = request->operation;
    if (operation == GLOVEBOX_READ || operation == GLOVEBOX_WRITE || operation == GLOVEBOX_WATCH)
        return files_fail(error, -EINVAL, "reading, writing and watching need glovebox_transfer_start");
    AUTO_TRANSFER transfer = NULL;
    CLEANUP(buffer_free) struct buffer found = {0};
    CLEANUP(buffer_free) struct buffer strings = {0};
    TRY(glovebox_transfer_start(sandbox, request, &transfer, error));
    for (int event = 0; event != GLOVEBOX_TRANSFER_ENDED;) {
        event = TRY(glovebox_transfer_next(transfer, -1, NULL, NULL, error));
        if (event != GLOVEBOX_TRANSFER_ENTRY)
            continue;
        const glovebox_entry *entry = glovebox_transfer_entry(transfer);
        TRY(append(&found, entry, sizeof *entry, error));
        TRY(append(&strings, entry->path, strlen(entry->path) + 1, error));
        TRY(append(&strings, entry->target, strlen(entry->target) + 1, error));
    }
    if (count)
        *count = found.size / sizeof(glovebox_entry);
    TRY(join(&found, &strings, error));
    if (entries)
        *entries = (glovebox_entry *)TAKE(found.bytes);
    return 0;
}
