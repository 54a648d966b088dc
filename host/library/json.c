#include "host/library/json.h"

#include "host/library/error.h"

int json_give(cJSON *tree, bool whole, char **json, glovebox_error *error)
{
    *json = tree && whole ? json_print_line(tree) : NULL;
    cJSON_Delete(tree);
    return *json ? 0 : error_set(error, GLOVEBOX_FAILED, "out of memory");
}
