/* The policy file's format, in both directions. */
#pragma once

#include "host/policy/rule.h"

/* Adds the file's rules, or those of `text` if that is not NULL. After a problem, the list may hold some of
 * them. */
int policy_file_read(const char *path, const char *text, struct rules *rules, struct problem *problem);

/* The caller frees it. NULL when memory is short. */
char *policy_file_text(const struct rules *rules);
