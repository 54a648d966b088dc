#include "host/server/guest/requests.h"

#include "host/text/base64.h"

#include <string.h>

int field_text(struct exchange *exchange, const cJSON *object, const char *key, const char **text)
{
    *text = text_of(object, key);
    const cJSON *value = member_of(object, key);
    return !value || cJSON_IsString(value) ? 0 : exchange_fail(exchange, 400, "%s must be a string", key);
}

int field_switch(struct exchange *exchange, const cJSON *object, const char *key)
{
    const cJSON *value = member_of(object, key);
    return !value || cJSON_IsBool(value) ? cJSON_IsTrue(value)
                                         : exchange_fail(exchange, 400, "%s must be true or false", key);
}

long field_count(struct exchange *exchange, const cJSON *object, const char *key, uint32_t least,
                 uint32_t most)
{
    const cJSON *value = member_of(object, key);
    double number = value ? cJSON_GetNumberValue(value) : 0;
    if (number >= least && number <= most && number == (uint32_t)number)
        return (long)number;
    return exchange_fail(exchange, 400, "%s must be a whole number from %u to %u", key, least, most);
}

int guest_path(struct exchange *exchange, const char *what, const char *text, struct path *path)
{
    if (!text || !text[0])
        return exchange_fail(exchange, 400, "%s is needed", what);
    bool from_home = text[0] == '~' && (!text[1] || text[1] == '/');
    *path = path_resolve(USER_HOME, from_home ? text + 1 + strspn(text + 1, "/") : text);
    return path->text[0] ? 0 : exchange_fail(exchange, 400, "%s is too long", what);
}

int field_path(struct exchange *exchange, const cJSON *object, const char *key, struct path *path)
{
    const char *text;
    TRY(field_text(exchange, object, key, &text));
    return guest_path(exchange, key, text, path);
}

int check_user(struct exchange *exchange)
{
    const char *name = exchange_query(exchange, "username");
    const char *header = exchange_header(exchange, "Authorization");
    char credentials[256] = "";
    if (header && !strncasecmp(header, "Basic ", strlen("Basic "))) {
        const char *text = header + strlen("Basic ");
        if (strlen(text) >= sizeof credentials || base64_decode(text, strlen(text), credentials) < 0)
            return exchange_fail(exchange, 400, "Authorization does not hold a user's name in base64");
        credentials[strcspn(credentials, ":")] = '\0';
    }
    const char *const names[] = {name ? name : "", credentials};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i][0] && strcmp(names[i], "user") != 0)
            return exchange_fail(exchange, 400, "a sandbox's only user is 'user', not '%.100s'", names[i]);
    return 0;
}

bool has_content_type(const struct exchange *exchange, const char *type)
{
    const char *given = exchange_header(exchange, "Content-Type");
    return given && strcspn(given, "; ") == strlen(type) && !strncasecmp(given, type, strlen(type));
}
