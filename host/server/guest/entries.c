#include "host/server/guest/entries.h"

#include "host/server/guest/requests.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

/* The years 1 to 9999. A guest may set any date, and a client refuses a whole reply for one outside them. */
#define EARLIEST (-62135596800L)
#define LATEST 253402300799L

static bool add_date(cJSON *item, const glovebox_entry *entry)
{
    time_t seconds = MAX(EARLIEST, MIN(entry->modified_seconds, LATEST));
    struct tm date;
    gmtime_r(&seconds, &date);
    char text[96];
    snprintf(text, sizeof text, "%04d-%02d-%02dT%02d:%02d:%02d.%09uZ", date.tm_year + 1900, date.tm_mon + 1,
             date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
             MIN(entry->modified_nanoseconds, 999999999));
    return json_add_text(item, "modifiedTime", text);
}

static bool add_owner(cJSON *item, const char *key, uint32_t id)
{
    char digits[16];
    snprintf(digits, sizeof digits, "%u", id);
    return json_add_text(item, key, id == 1000 ? "user" : id ? digits : "root");
}

static bool add_permissions(cJSON *item, uint32_t mode)
{
    char text[] = "?rwxrwxrwx";
    text[0] = "?pc?d?b?-?l?s???"[(mode & S_IFMT) >> 12];
    for (size_t i = 1; text[i]; i++)
        if (!(mode & 01000U >> i))
            text[i] = '-';
    return json_add_text(item, "permissions", text);
}

static const char *type_of(uint32_t mode)
{
    if (S_ISDIR(mode))
        return "FILE_TYPE_DIRECTORY";
    if (S_ISLNK(mode))
        return "FILE_TYPE_SYMLINK";
    return S_ISREG(mode) ? "FILE_TYPE_FILE" : "FILE_TYPE_UNSPECIFIED";
}

cJSON *describe_entry(const glovebox_entry *entry, const char *path)
{
    char size[24];
    snprintf(size, sizeof size, "%lu", MIN(entry->size, INT64_MAX));
    AUTO_JSON item = cJSON_CreateObject();
    bool whole = json_add_text(item, "path", path) && json_add_text(item, "name", path_name(path)) &&
                 json_add_text(item, "type", type_of(entry->mode)) && json_add_text(item, "size", size) &&
                 json_add_count(item, "mode", entry->mode & ALLPERMS) && add_permissions(item, entry->mode) &&
                 add_owner(item, "owner", entry->uid) && add_owner(item, "group", entry->gid) &&
                 add_date(item, entry) &&
                 (!entry->target[0] || json_add_text(item, "symlinkTarget", entry->target));
    return whole ? TAKE(item) : NULL;
}
