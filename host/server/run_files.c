/* The files of a plain run. */
#include "base/scope.h"
#include "host/server/fields.h"
#include "host/server/run.h"
#include "host/text/base64.h"
#include "host/text/escape.h"
#include "host/text/path.h"

#include <string.h>
#include <sys/stat.h>

enum { FILES_MAX = 1000, DEPTH_MAX = 32, LEFT_LISTED = 100 };

#define FILE_BYTES_MAX (16 * MIB)
#define LISTING_BYTES_MAX (4 * MIB)

bool json_add_base64(cJSON *object, const char *key, const void *data, size_t size)
{
    AUTO_FREE char *text = malloc(BASE64_LENGTH(size) + 1);
    if (text)
        base64_encode(data, size, text);
    return text && cJSON_AddStringToObject(object, key, text);
}

static int put(struct run *run, const char *path, const void *data, size_t size)
{
    glovebox_error error;
    if (glovebox_files_write(run->name, path, data, size, &error) >= 0)
        return 0;
    if (!error.number)
        return exchange_fail_with(run->exchange, &error);
    return exchange_fail(run->exchange, error.number == ENOSPC ? 413 : 400, "%s", error.message);
}

static int put_item(struct run *run, const cJSON *item)
{
    const char *path = item->string;
    if (!path_is_plain(path) || !strcmp(path, RUN_SCRIPT))
        return exchange_fail(
            run->exchange, 400,
            "'%.200s' cannot name a file: it must be a plain relative path, and not " RUN_SCRIPT, path);
    if (cJSON_IsString(item))
        return put(run, path, item->valuestring, strlen(item->valuestring));
    const char *text = cJSON_IsObject(item) ? cJSON_GetStringValue(member_of(item, "base64")) : NULL;
    AUTO_FREE char *bytes = text ? malloc(strlen(text) + 1) : NULL;
    long size = bytes ? base64_decode(text, strlen(text), bytes) : -1;
    if (size < 0)
        return exchange_fail(run->exchange, 400,
                             "the file '%.200s' must be a string, or {\"base64\": TEXT} in valid base64",
                             path);
    return put(run, path, bytes, (size_t)size);
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const glovebox_entry *)left)->path, ((const glovebox_entry *)right)->path);
}

static int list(struct run *run, glovebox_entry **entries, size_t *count, glovebox_error *error)
{
    glovebox_file_request request = {
        .operation = GLOVEBOX_LIST, .path = ".", .depth = DEPTH_MAX, .max_bytes = LISTING_BYTES_MAX};
    TRY(glovebox_files_call(run->name, &request, entries, count, error));
    if (*count)
        qsort(*entries, *count, sizeof **entries, by_path);
    return 0;
}

int run_put_files(struct run *run)
{
    const cJSON *files = member_of(run->body, "files");
    const char *code = text_of(run->body, "code");
    if (cJSON_GetArraySize(files) > FILES_MAX)
        return exchange_fail(run->exchange, 400, "a run takes at most %d files", FILES_MAX);
    TRY(put(run, RUN_SCRIPT, code, strlen(code)));
    for (const cJSON *item = files ? files->child : NULL; item; item = item->next)
        TRY(put_item(run, item));
    glovebox_error error;
    return list(run, &run->before, &run->before_count, &error) < 0 ? exchange_fail_with(run->exchange, &error)
                                                                   : 0;
}

/* As --out chooses. */
static bool is_wanted(const struct run *run, const glovebox_entry *entry)
{
    const char *path = entry->path;
    bool is_folder = S_ISDIR(entry->mode);
    if ((path[0] == '.' && (is_folder || strchr(path, '/'))) || starts_with(path, "__pycache__/") ||
        strstr(path, "/__pycache__/"))
        return false;
    if (is_folder) {
        size_t depth = 1;
        for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
            depth++;
        return entry->error || depth == DEPTH_MAX;
    }
    const glovebox_entry *old =
        run->before_count ? bsearch(entry, run->before, run->before_count, sizeof *entry, by_path) : NULL;
    return !old || old->size != entry->size || old->modified_seconds != entry->modified_seconds ||
           old->modified_nanoseconds != entry->modified_nanoseconds;
}

/* A process that the script left may still be changing the file, so the listed size is the limit. */
static bool read_file(struct run *run, const glovebox_entry *entry, char *bytes, size_t *size)
{
    glovebox_file_request request = {
        .operation = GLOVEBOX_READ, .path = entry->path, .max_bytes = MAX(entry->size, 1)};
    glovebox_transfer *transfer;
    if (glovebox_transfer_start(run->name, &request, &transfer, NULL) < 0)
        return false;
    int event;
    do {
        const void *data;
        size_t count;
        event = glovebox_transfer_next(transfer, -1, &data, &count, NULL);
        if (event == GLOVEBOX_TRANSFER_DATA && count > entry->size - *size)
            break;
        if (event == GLOVEBOX_TRANSFER_DATA)
            *size = (size_t)((char *)mempcpy(bytes + *size, data, count) - bytes);
    } while (event >= 0 && event != GLOVEBOX_TRANSFER_ENDED);
    glovebox_transfer_free(transfer);
    return event == GLOVEBOX_TRANSFER_ENDED;
}

/* NULL, or the reason that the file stays behind. */
static const char *take(struct run *run, const glovebox_entry *entry, cJSON *files, uint64_t *room)
{
    if (!S_ISREG(entry->mode))
        return entry->error ? "unreadable" : S_ISDIR(entry->mode) ? "path_too_long" : "not_regular";
    if (entry->size > *room || cJSON_GetArraySize(files) >= FILES_MAX)
        return "max_files";
    size_t size = 0;
    AUTO_FREE char *bytes = malloc(entry->size + 1);
    AUTO_FREE char *name = escape_text(entry->path, ESCAPE_FOR_JSON);
    if (!bytes || !name || !read_file(run, entry, bytes, &size))
        return "unreadable";
    *room -= size;
    cJSON *file = member_of(files, name) ? NULL : cJSON_AddObjectToObject(files, name);
    return json_add_count(file, "size", size) && json_add_base64(file, "base64", bytes, size) ? NULL
                                                                                              : "unwritable";
}

static void leave(cJSON *left, const char *path, uint64_t size, const char *reason)
{
    cJSON *item = json_append_object(left);
    json_add_text(item, "path", path);
    json_add_count(item, "bytes", size);
    json_add_text(item, "reason", reason);
}

int run_take_files(struct run *run)
{
    cJSON *files = cJSON_AddObjectToObject(run->reply, "files");
    cJSON *report = cJSON_GetObjectItemCaseSensitive(run->reply, "report");
    cJSON_DeleteItemFromObjectCaseSensitive(report, "files_left");
    cJSON_DeleteItemFromObjectCaseSensitive(report, "files_left_count");
    cJSON *left = cJSON_AddArrayToObject(report, "files_left");
    AUTO_FREE glovebox_entry *entries = NULL;
    size_t count = 0, left_count = 0;
    glovebox_error error;
    if (list(run, &entries, &count, &error) < 0) {
        leave(left, ".", 0, error.number == EFBIG ? "max_files" : "unreadable");
        left_count++;
        count = 0;
    }
    uint64_t room = MIN(run->server->settings.limits.max_files, FILE_BYTES_MAX);
    for (const glovebox_entry *entry = entries; count--; entry++) {
        if (!is_wanted(run, entry))
            continue;
        if (exchange_wait(run->exchange, -1, 0) >= WAIT_HUNG_UP)
            return -1;
        const char *reason = take(run, entry, files, &room);
        if (reason && left_count++ < LEFT_LISTED)
            leave(left, entry->path, entry->size, reason);
    }
    return files && json_add_count(report, "files_left_count", left_count)
               ? 0
               : exchange_reply_json(run->exchange, 500, NULL);
}
