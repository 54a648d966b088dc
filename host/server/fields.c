#include "host/server/fields.h"

#include <string.h>

const cJSON *member_of(const cJSON *object, const char *key)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

const char *text_of(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(member_of(object, key));
    return text ? text : "";
}

double number_of(const cJSON *object, const char *key)
{
    const cJSON *item = member_of(object, key);
    return cJSON_IsNumber(item) ? item->valuedouble : 0;
}

uint64_t count_of(const cJSON *object, const char *key)
{
    double number = number_of(object, key);
    return number >= 0 && number < 0x1p63 ? (uint64_t)number : 0;
}

bool add_copy(cJSON *object, const char *key, const cJSON *item)
{
    cJSON *copy = cJSON_Duplicate(item, true);
    if (cJSON_AddItemToObject(object, key, copy))
        return true;
    cJSON_Delete(copy);
    return false;
}

static bool holds_only_text(const cJSON *container)
{
    for (const cJSON *item = container->child; item; item = item->next)
        if (!cJSON_IsString(item))
            return false;
    return true;
}

static bool is_empty(const cJSON *item)
{
    return cJSON_IsString(item) ? !item->valuestring[0]
                                : !item->child && !cJSON_IsNumber(item) && !cJSON_IsTrue(item);
}

static const char *find_fault(const cJSON *item, enum field_kind kind)
{
    switch (kind) {
    case FIELD_TEXT:
        return cJSON_IsString(item) ? NULL : "must be a string";
    case FIELD_NUMBER:
        return cJSON_IsNumber(item) ? NULL : "must be a number";
    case FIELD_FLAG:
        return cJSON_IsBool(item) ? NULL : "must be true or false";
    case FIELD_OBJECT:
        return cJSON_IsObject(item) ? NULL : "must be an object";
    case FIELD_TEXT_LIST:
        return cJSON_IsArray(item) && holds_only_text(item) ? NULL : "must be an array of strings";
    case FIELD_TEXT_MAP:
        return cJSON_IsObject(item) && holds_only_text(item) ? NULL : "must be an object of strings";
    case FIELD_TEXT_OR_NUMBER:
        return cJSON_IsString(item) || cJSON_IsNumber(item) ? NULL : "must be a string or a number";
    case FIELD_ONLY_TRUE:
        return cJSON_IsTrue(item) ? NULL : "can only be true here";
    default:
        return is_empty(item) ? NULL : "is not supported";
    }
}

int check_fields(struct exchange *exchange, const cJSON *object, const struct field *fields)
{
    for (const cJSON *item = object ? object->child : NULL; item; item = item->next) {
        const struct field *field = fields;
        while (field->key && strcmp(field->key, item->string) != 0)
            field++;
        const char *fault = field->key ? find_fault(item, field->kind) : "is not a known field";
        if (field->key && item != cJSON_GetObjectItemCaseSensitive(object, field->key))
            return exchange_fail(exchange, 400, "'%s' is given twice", field->key);
        if (fault && !cJSON_IsNull(item))
            return exchange_fail(exchange, 400, "'%.100s' %s", item->string, fault);
    }
    return 0;
}

const cJSON *read_fields(struct exchange *exchange, size_t most, const struct field *fields)
{
    const cJSON *body = exchange_read_json(exchange, most);
    return body && check_fields(exchange, body, fields) == 0 ? body : NULL;
}

int field_variables(struct exchange *exchange, const cJSON *object, const char *key,
                    struct strings *variables)
{
    const cJSON *all = member_of(object, key);
    const char *fault = all ? find_fault(all, FIELD_TEXT_MAP) : NULL;
    if (fault)
        return exchange_fail(exchange, 400, "%s %s", key, fault);
    for (const cJSON *item = all ? all->child : NULL; item; item = item->next) {
        if (!item->string[0] || strchr(item->string, '='))
            return exchange_fail(exchange, 400, "in %s, '%.100s' cannot be the name of a variable", key,
                                 item->string);
        if (strings_add(variables, "%s=%s", item->string, item->valuestring) < 0)
            return exchange_fail(exchange, 503, "the server is out of memory");
    }
    return 0;
}
