/* Hands JSON to the library's caller. */
#pragma once

#include "host/library/glovebox.h"
#include "host/text/escape.h"
#include "host/text/json.h"

/* Deletes `tree`. It fails if the tree is NULL or not `whole`, which means that memory was short. */
int json_give(cJSON *tree, bool whole, char **json, glovebox_error *error);
