#include "host/connector/file.h"

#include "base/scope.h"
#include "host/policy/json.h"
#include "host/policy/policy.h"
#include "host/text/path.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SCHEME "https://"

/* One connector of the file, while it is read. */
struct entry {
    const char *path;
    size_t index;
    const cJSON *json;
    struct bindings *bindings;
    struct binding *binding;
    struct problem *problem;
};

static int refuse(const struct entry *entry, const char *key, const char *cause)
{
    return PROBLEM(entry->problem, "%s: connectors[%zu].%s: %s", entry->path, entry->index, key, cause);
}

/* Pipes work too, so that a secret need never be on a disk. Returns the length, without a byte order mark. */
static long read_whole(const char *path, char *text, size_t capacity)
{
    AUTO_FD fd = (int)TRY(host_result(open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY)));
    size_t length = 0;
    for (long got = 1; got; length += (size_t)got) {
        if (length == capacity)
            return -EFBIG;
        got = TRY(host_result(TEMP_FAILURE_RETRY(read(fd, text + length, capacity - length))));
    }
    text[length] = '\0';
    size_t mark = starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    memmove(text, text + mark, length - mark + 1);
    return (long)(length - mark);
}

static bool has_key(const struct entry *entry, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(entry->json, key) != NULL;
}

static int read_string(const struct entry *entry, const char *key, char *text, size_t capacity)
{
    const char *value = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(entry->json, key));
    if (!value)
        return refuse(entry, key, has_key(entry, key) ? "must be a string" : "is missing");
    if (strlen(value) >= capacity)
        return refuse(entry, key, "is too long");
    memcpy(text, value, strlen(value) + 1);
    return 0;
}

static int read_path(const struct entry *entry, const char *key, struct path *path)
{
    TRY(read_string(entry, key, path->text, sizeof path->text));
    if (path->text[0] != '/')
        *path = path_format("%s/%s", path_parent(path_absolute(entry->path).text).text, path->text);
    return 0;
}

static int check_keys(const struct entry *entry)
{
    static const char *const keys[] = {"name",        "origin",  "header", "prefix", "secret_env",
                                       "secret_file", "methods", "paths",  "ca_file"};
    if (!cJSON_IsObject(entry->json))
        return PROBLEM(entry->problem, "%s: connectors[%zu]: must be an object", entry->path, entry->index);
    for (const cJSON *item = entry->json->child; item; item = item->next) {
        bool known = false;
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            known |= !strcmp(item->string, keys[i]);
        if (!known)
            return refuse(entry, item->string,
                          "unknown key; use name, origin, header, prefix, secret_env, secret_file, methods, "
                          "paths or ca_file");
        if (cJSON_GetObjectItemCaseSensitive(entry->json, item->string) != item)
            return refuse(entry, item->string, "is given twice");
    }
    return 0;
}

static int read_name(const struct entry *entry)
{
    char text[sizeof entry->binding->name];
    TRY(read_string(entry, "name", text, sizeof text));
    const char *given = trim(text);
    char *name = entry->binding->name;
    for (size_t i = 0; given[i]; i++)
        name[i] = (char)tolower((unsigned char)given[i]);
    if (!*name || *name == '-' || ends_with(name, "-") ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-")])
        return refuse(entry, "name", "must be letters and digits, with hyphens between them");
    for (size_t i = 0; i < entry->index; i++)
        if (!strcmp(entry->bindings->items[i].name, name))
            return refuse(entry, "name", "an earlier connector has this name");
    return 0;
}

static int read_origin(const struct entry *entry)
{
    char text[1024];
    TRY(read_string(entry, "origin", text, sizeof text));
    char *host = trim(text);
    if (strncasecmp(host, SCHEME, strlen(SCHEME)) != 0)
        return refuse(entry, "origin", "must start with " SCHEME ", as in https://api.example.com");
    host += strlen(SCHEME);
    size_t length = strcspn(host, ":/");
    if (strchr(host, '@') || !name_normalise(host, length, entry->binding->host))
        return refuse(entry, "origin", "must have a host name alone; reach an address with --resolve");
    char *rest = host + length;
    unsigned long port = 443;
    if (*rest == ':')
        port = isdigit((unsigned char)rest[1]) ? strtoul(rest + 1, &rest, 10) : 0;
    if (!port || port > UINT16_MAX)
        return refuse(entry, "origin", "the port must be from 1 to 65535");
    if (*rest && strcmp(rest, "/") != 0)
        return refuse(entry, "origin", "must end after the host and port; list paths under \"paths\"");
    entry->binding->port = (uint16_t)port;
    return 0;
}

static bool is_printable(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (text[i] < ' ' || text[i] > '~')
            return false;
    return true;
}

static int read_header(const struct entry *entry)
{
    struct binding *binding = entry->binding;
    TRY(read_string(entry, "header", binding->header, sizeof binding->header));
    if (!is_http_token(binding->header))
        return refuse(entry, "header", "must be a header's name alone, such as Authorization");
    if (header_is_reserved(binding->header))
        return refuse(entry, "header", "frames or routes the request, so it cannot carry a secret");
    if (has_key(entry, "prefix"))
        TRY(read_string(entry, "prefix", binding->prefix, sizeof binding->prefix));
    if (!is_printable(binding->prefix, strlen(binding->prefix)))
        return refuse(entry, "prefix", "must be one line of printable ASCII");
    return 0;
}

static long read_secret_variable(const struct entry *entry)
{
    char name[256];
    TRY(read_string(entry, "secret_env", name, sizeof name));
    const char *value = getenv(name);
    if (!value)
        return refuse(entry, "secret_env", "the variable that it names is not set");
    if (strlen(value) >= SECRET_BYTES)
        return refuse(entry, "secret_env", "the secret is too long");
    return snprintf(entry->binding->secret, SECRET_BYTES, "%s", value);
}

static int note_secret_file(const struct entry *entry)
{
    struct path path;
    TRY(read_path(entry, "secret_file", &path));
    path = path_real(path.text);
    if (*path.text && strings_add(&entry->bindings->secret_files, "%s", path.text) < 0)
        return OUT_OF_MEMORY(entry->problem);
    return 0;
}

static long read_secret_file(const struct entry *entry)
{
    struct path path;
    TRY(read_path(entry, "secret_file", &path));
    long length = read_whole(path.text, entry->binding->secret, SECRET_BYTES);
    if (length < 0)
        return refuse(entry, "secret_file", strerror((int)-length));
    TRY(note_secret_file(entry));
    return length;
}

/* A server would strip spaces from the ends, and an echo of the rest would not be masked. */
static int read_secret(const struct entry *entry)
{
    bool from_file = has_key(entry, "secret_file");
    const char *key = from_file ? "secret_file" : "secret_env";
    if (from_file == has_key(entry, "secret_env"))
        return refuse(entry, key, "give exactly one of secret_env and secret_file");
    size_t length = (size_t)TRY(from_file ? read_secret_file(entry) : read_secret_variable(entry));
    char *secret = entry->binding->secret;
    while (length && (secret[length - 1] == '\n' || secret[length - 1] == '\r'))
        secret[--length] = '\0';
    if (!length)
        return refuse(entry, key, "the secret is empty");
    if (!is_printable(secret, length) || *secret == ' ' || ends_with(secret, " "))
        return refuse(entry, key, "the secret must be one line of printable ASCII, with no space at an end");
    return 0;
}

static const char *check_method(char *method)
{
    for (char *at = method; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return method_is_usable(method) ? NULL : "must be a method such as POST, and not TRACE or CONNECT";
}

static const char *check_path(char *path)
{
    const char *special = strpbrk(path, "*?");
    if (special && strcmp(special, "*") != 0)
        return "may have a * only at its end, and no query";
    return target_fault(path);
}

static int read_list(const struct entry *entry, const char *key, const char *(*check)(char *), char *list,
                     size_t capacity)
{
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(entry->json, key);
    if (array && (!cJSON_IsArray(array) || !array->child))
        return refuse(entry, key, "must be a list of one string or more; leave it out to allow any");
    size_t used = 0, index = 0;
    for (const cJSON *item = array ? array->child : NULL; item; item = item->next) {
        char place[32];
        snprintf(place, sizeof place, "%s[%zu]", key, index++);
        char *text = cJSON_IsString(item) ? trim(item->valuestring) : NULL;
        const char *fault = text ? check(text) : "must be a string";
        if (fault)
            return refuse(entry, place, fault);
        used += (size_t)snprintf(list + used, capacity - used, "%s ", text);
        if (used >= capacity)
            return refuse(entry, key, "the list is too long");
    }
    return 0;
}

static int read_authorities(const struct entry *entry)
{
    struct path path;
    TRY(read_path(entry, "ca_file", &path));
    path = path_real(path.text);
    if (!*path.text || access(path.text, R_OK) < 0)
        return refuse(entry, "ca_file", strerror(errno));
    char start[64 * KIB];
    if (!path_read_text(path.text, start, sizeof start) || !strstr(start, "CERTIFICATE-----"))
        return refuse(entry, "ca_file", "must be a regular file of PEM certificates");
    memcpy(entry->binding->ca_file, path.text, sizeof path.text);
    return 0;
}

static int read_entry(const struct entry *entry)
{
    struct binding *binding = entry->binding;
    if (entry->bindings->paths_only)
        return has_key(entry, "secret_file") ? note_secret_file(entry) : 0;
    TRY(check_keys(entry));
    TRY(read_name(entry));
    TRY(read_origin(entry));
    TRY(read_header(entry));
    TRY(read_list(entry, "methods", check_method, binding->methods, sizeof binding->methods));
    TRY(read_list(entry, "paths", check_path, binding->paths, sizeof binding->paths));
    if (has_key(entry, "ca_file"))
        TRY(read_authorities(entry));
    return read_secret(entry);
}

static int read_entries(struct bindings *bindings, const cJSON *root, const char *path,
                        struct problem *problem)
{
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(root, "connectors");
    if (!cJSON_IsArray(array) || cJSON_GetArraySize(root) != 1)
        return PROBLEM(problem, "%s: must have the form {\"connectors\": [...]}, with no other key", path);
    size_t count = (size_t)cJSON_GetArraySize(array);
    if (count > CONNECTORS_MAX)
        return PROBLEM(problem, "%s: has more than %d connectors", path, CONNECTORS_MAX);
    bindings->items = calloc(MAX(count, 1), sizeof *bindings->items);
    if (!bindings->items)
        return OUT_OF_MEMORY(problem);
    for (const cJSON *item = array->child; item; item = item->next) {
        size_t index = bindings->count++;
        TRY(read_entry(&(struct entry){path, index, item, bindings, &bindings->items[index], problem}));
    }
    return 0;
}

int bindings_load(struct bindings *bindings, const char *path, struct problem *problem)
{
    AUTO_JSON root = NULL;
    TRY(json_read_file(path, "connectors", "{\"connectors\": []}", &root, problem));
    return read_entries(bindings, root, path, problem);
}

void bindings_free(struct bindings *bindings)
{
    if (bindings->items)
        explicit_bzero(bindings->items, bindings->count * sizeof *bindings->items);
    free(bindings->items);
    strings_free(&bindings->secret_files);
    *bindings = (struct bindings){0};
}
