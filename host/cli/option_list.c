#include "host/cli/option_list.h"

#include "base/scope.h"
#include "host/cli/messages.h"

#include <cjson/cJSON.h>

const char about_glovebox[] = "Runs untrusted Python, or any program, on a kernel of its own. It has no\n"
                              "network but the names that you allow.";

const char about_values[] = "A SIZE is like 512M or 0.5G. A TIME is like 10, 1.5m, 500ms or none.";

const char about_exit_status[] =
    "The guest's own; 128+N after signal N; 124 at a time or output\n"
    "limit; 137 at the memory limit; 125 if Glovebox fails or is misused; 126 if the\n"
    "program cannot be run; 127 if it is not found.";

static const char *text_of(const cJSON *item, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItem(item, key));
}

static bool holds(const cJSON *item, const char *key)
{
    return cJSON_IsTrue(cJSON_GetObjectItem(item, key));
}

const struct listed_option *list_options(void)
{
    static cJSON *table;
    static struct listed_option *options;
    if (options)
        return options;
    AUTO_FREE char *json = glovebox_describe_options();
    table = cJSON_Parse(json);
    options = table ? calloc((size_t)cJSON_GetArraySize(table) + 1, sizeof *options) : NULL;
    if (!options) {
        say("out of memory");
        exit(STATUS_FAILED);
    }
    struct listed_option *next = options;
    for (const cJSON *item = table->child; item; item = item->next)
        *next++ = (struct listed_option){
            text_of(item, "name"), text_of(item, "value"),  text_of(item, "help"), holds(item, "repeats"),
            holds(item, "path"),   holds(item, "one_shot"), holds(item, "create"), holds(item, "command")};
    return options;
}
