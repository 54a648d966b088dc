#include "host/bytecode/build.h"
#include "host/library/error.h"
#include "host/library/json.h"
#include "host/library/options.h"

int glovebox_template_build(const char *name, const char *imports, const char *setup,
                            const char *requirements, const glovebox_options *options, glovebox_error *error)
{
    options = options_or_none(options);
    struct problem problem = {0};
    CLEANUP(request_free) struct request request = request_create();
    if (request_from_words(&request, &options->words, &problem) < 0 ||
        options_refuse_extras(options, 0, &problem) < 0)
        return error_from(error, -EINVAL, &problem);
    struct template_recipe recipe = {imports, setup, requirements};
    struct template_progress progress = options_progress(options);
    return error_from(error, template_build(name, &recipe, &request, &progress, &problem), &problem);
}

int glovebox_template_remove(const char *name, glovebox_error *error)
{
    struct problem problem = {0};
    return error_from(error, template_remove(name, &problem), &problem);
}

struct listing {
    cJSON *array;
    bool whole;
};

static void describe(void *context, const struct template_summary *summary)
{
    struct listing *listing = context;
    cJSON *item = json_append_object(listing->array);
    listing->whole &= json_add_text(item, "name", summary->name) &&
                      json_add_text(item, "folder", summary->folder) &&
                      (!summary->damage[0] || json_add_text(item, "error", summary->damage)) &&
                      json_add_text_or_null(item, "python", summary->python) &&
                      json_add_text(item, "imports", summary->imports) &&
                      cJSON_AddBoolToObject(item, "setup", summary->has_setup) &&
                      cJSON_AddBoolToObject(item, "requirements", summary->has_requirements) &&
                      json_add_count(item, "builds", summary->builds) &&
                      json_add_count(item, "stored_bytes", summary->bytes) &&
                      (summary->built ? json_add_count(item, "built", (uint64_t)summary->built)
                                      : cJSON_AddNullToObject(item, "built") != NULL);
}

int glovebox_template_list(char **json, glovebox_error *error)
{
    *json = NULL;
    struct problem problem = {0};
    struct listing listing = {cJSON_CreateArray(), true};
    int result = template_list(describe, &listing, &problem);
    if (result >= 0)
        return json_give(listing.array, listing.whole, json, error);
    cJSON_Delete(listing.array);
    return error_from(error, result, &problem);
}

int glovebox_bytecode_build(const char *python, glovebox_error *error)
{
    struct problem problem = {0};
    return error_from(error, bytecode_build(python ? python : "python3", &problem), &problem);
}
