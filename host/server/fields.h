/* Reads the members of a JSON object. A member that is null counts as absent. */
#pragma once

#include "host/server/exchange.h"

/* NULL, "" and 0 if it is absent or of another kind, or if `object` is NULL. */
const cJSON *member_of(const cJSON *object, const char *key);
const char *text_of(const cJSON *object, const char *key);
double number_of(const cJSON *object, const char *key);
uint64_t count_of(const cJSON *object, const char *key);

bool add_copy(cJSON *object, const char *key, const cJSON *item);

enum field_kind {
    FIELD_TEXT,
    FIELD_NUMBER,
    FIELD_FLAG,
    FIELD_OBJECT,
    FIELD_TEXT_LIST,
    FIELD_TEXT_MAP,
    FIELD_TEXT_OR_NUMBER,
    FIELD_ONLY_TRUE,   /* false would ask for something that is not supported */
    FIELD_UNSUPPORTED, /* unless it is empty */
};

/* A list of them ends with one that has no key. */
struct field {
    const char *key;
    enum field_kind kind;
};

/* Replies 400 to a member of the wrong kind, and to one that is not listed: to ignore it would be to report
 * success for something that was not done. */
int check_fields(struct exchange *exchange, const cJSON *object, const struct field *fields);

/* exchange_read_json, and that check. */
const cJSON *read_fields(struct exchange *exchange, size_t most, const struct field *fields);

/* Adds an object of strings as KEY=VALUE, or replies 400. */
int field_variables(struct exchange *exchange, const cJSON *object, const char *key,
                    struct strings *variables);
