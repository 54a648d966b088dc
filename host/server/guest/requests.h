/* Checks what a request says. A member that is missing or null has its default, as in protobuf's JSON. Each
 * function gives -1 after an error that names the member. */
#pragma once

#include "host/server/fields.h"
#include "host/text/path.h"

#define USER_HOME "/home/user"

int field_text(struct exchange *exchange, const cJSON *object, const char *key,
               const char **text);                                                 /* or "" */
int field_switch(struct exchange *exchange, const cJSON *object, const char *key); /* 0 or 1 */
long field_count(struct exchange *exchange, const cJSON *object, const char *key, uint32_t least,
                 uint32_t most);

/* Absolute in the guest. One that is relative, or starts with ~, is from the user's home. None is empty. */
int guest_path(struct exchange *exchange, const char *what, const char *text, struct path *path);
int field_path(struct exchange *exchange, const cJSON *object, const char *key, struct path *path);

/* Refuses a request that asks to act as anyone but the guest's one user. */
int check_user(struct exchange *exchange);

bool has_content_type(const struct exchange *exchange, const char *type);
