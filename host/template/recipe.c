#include "host/template/recipe.h"

#include "base/scope.h"
#include "host/policy/json.h"
#include "host/template/step.h"

#include <fcntl.h>
#include <string.h>

enum { RECIPE_VERSION = 1 };

int templates_open(struct path *path, struct problem *problem)
{
    return store_open(NULL, TEMPLATES_FOLDER, path, problem);
}

int template_lock(const char *name, const struct template_progress *progress, struct problem *problem)
{
    /* They lie apart, because a template's folder is replaced whole. */
    AUTO_FD locks = TRY(store_open(NULL, TEMPLATE_LOCKS_FOLDER, NULL, problem));
    int lock = store_lock(locks, name, 0);
    if (lock == -ETIMEDOUT) {
        progress_say(progress, "waiting for another build of the template %s", name);
        lock = store_lock(locks, name, NEVER);
    }
    if (lock < 0)
        return FAILURE(problem, lock, "cannot lock the template %s: %s", name, strerror(-lock));
    return lock;
}

static int copy_text(const cJSON *json, const char *key, char **copy)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(json, key));
    if (!text)
        return -EBADMSG;
    *copy = strdup(text);
    return *copy ? 0 : -ENOMEM;
}

static int parse(struct recipe *recipe, const char *text)
{
    AUTO_JSON json = cJSON_Parse(text);
    const cJSON *options = cJSON_GetObjectItemCaseSensitive(json, "options"), *option;
    double version = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(json, "version"));
    if (version != RECIPE_VERSION || !cJSON_IsArray(options))
        return -EBADMSG;
    cJSON_ArrayForEach(option, options)
    {
        TRY(cJSON_IsString(option) ? strings_add(&recipe->options, "%s", option->valuestring) : -EBADMSG);
    }
    if (cJSON_HasObjectItem(json, "python"))
        TRY(copy_text(json, "python", &recipe->python));
    return copy_text(json, "imports", &recipe->imports);
}

const char *built_in_imports(const char *name)
{
    if (!strcmp(name, DATA_TEMPLATE))
        return DATA_IMPORTS;
    return strcmp(name, PLAIN_TEMPLATE) ? NULL : "";
}

int recipe_read(struct recipe *recipe, const char *name, struct problem *problem)
{
    *recipe = (struct recipe){.name = name, .folder = -1};
    TRY(store_check_name("template", name, problem));
    struct path section;
    AUTO_FD templates = TRY(templates_open(&section, problem));
    recipe->path = path_format("%s/%s", section.text, name);
    recipe->folder = openat(templates, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    int result = recipe->folder < 0 ? -errno : store_read(recipe->folder, RECIPE_FILE, &text);
    if (result == -ENOENT && built_in_imports(name))
        return (recipe->imports = strdup(built_in_imports(name))) ? 0 : OUT_OF_MEMORY(problem);
    if (result == -ENOENT)
        return FAILURE(problem, result, "there is no template %s; make it with glovebox template build",
                       name);
    result = result < 0 ? result : parse(recipe, text);
    if (result == -EBADMSG)
        return FAILURE(problem, result,
                       "the recipe of the template %s is damaged, or from a later Glovebox; build it again",
                       name);
    return result < 0 ? FAILURE(problem, result, "cannot read the template %s: %s", name, strerror(-result))
                      : 0;
}

void recipe_free(struct recipe *recipe)
{
    scope_close(&recipe->folder);
    free(recipe->python);
    free(recipe->imports);
    strings_free(&recipe->options);
}

int recipe_write(const struct recipe *recipe)
{
    AUTO_JSON json = cJSON_CreateObject();
    bool whole = cJSON_AddNumberToObject(json, "version", RECIPE_VERSION) &&
                 (!recipe->python || cJSON_AddStringToObject(json, "python", recipe->python)) &&
                 cJSON_AddStringToObject(json, "imports", recipe->imports);
    cJSON *options = cJSON_AddArrayToObject(json, "options");
    for (size_t i = 0; i < recipe->options.count; i++)
        whole = whole && cJSON_AddItemToArray(options, cJSON_CreateString(recipe->options.items[i]));
    AUTO_FREE char *text = whole && options ? cJSON_Print(json) : NULL;
    return text ? store_write(recipe->folder, RECIPE_FILE, text, true) : -ENOMEM;
}

bool recipe_has(const struct recipe *recipe, const char *file)
{
    return recipe->folder >= 0 && !faccessat(recipe->folder, file, F_OK, 0);
}
