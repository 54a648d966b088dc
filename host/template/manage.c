/* Makes, lists and removes whole templates. */
#include "base/scope.h"
#include "host/job/options.h"
#include "host/template/build.h"
#include "host/template/step.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* A build has no command, and a later one could not bring back the caller's files. */
static const char *const unfit_options[] = {"template", "sandbox", "in",     "out",   "mount",
                                            "stdin",    "cwd",     "report", "trace", "summary",
                                            "lifetime", "idle",    "publish"};

static bool belongs_to_key(const char *word)
{
    return starts_with(word, "--python=") || starts_with(word, "--cpus=") ||
           starts_with(word, "--platform=") ||
           (starts_with(word, "--env=") && variable_is_keyed(word + strlen("--env=")));
}

static int take_options(struct recipe *recipe, const struct request *request, struct problem *problem)
{
    for (size_t i = 0; i < COUNT_OF(unfit_options); i++)
        if (request_has(request, unfit_options[i]))
            return FAILURE(problem, -EINVAL, "--%s does not apply to building a template", unfit_options[i]);
    TRY(request_to_words(request, &recipe->options, problem));
    for (size_t i = recipe->options.count; i--;)
        if (belongs_to_key(recipe->options.items[i]))
            strings_remove(&recipe->options, i);
    return 0;
}

/* The source may be a pipe. */
static int copy_file(const char *source, int folder, const char *name)
{
    AUTO_FD from = TRY((int)host_result(open(source, O_RDONLY | O_NOCTTY | O_CLOEXEC)));
    AUTO_FD to = TRY((int)host_result(openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
    char buffer[16 * KIB];
    for (size_t total = 0; total <= 16 * MIB;) {
        long size = TRY((int)host_result(read(from, buffer, sizeof buffer)));
        if (!size)
            return (int)host_result(fsync(to));
        if (TRY((int)host_result(write(to, buffer, (size_t)size))) != size)
            return -ENOSPC;
        total += (size_t)size;
    }
    return -EFBIG;
}

static int keep_copy(const char *option, const char *source, int folder, const char *name,
                     struct problem *problem)
{
    int result = source ? copy_file(source, folder, name) : 0;
    return result < 0
               ? FAILURE(problem, -EINVAL, "cannot copy --%s %s: %s", option, source, strerror(-result))
               : 0;
}

static int cannot_store(const char *name, int error, struct problem *problem)
{
    return FAILURE(problem, error, "cannot store the template %s: %s", name, strerror(-error));
}

/* After an exchange the draft's name has the old template, which goes with the draft. */
static int publish(struct draft *draft, const char *name)
{
    TRY((int)host_result(fsync(draft->fd)));
    if (!renameat2(draft->folder, draft->name, draft->folder, name, RENAME_EXCHANGE))
        return (int)host_result(fsync(draft->folder));
    if (errno != ENOENT)
        TRY(store_remove_folder(draft->folder, name, false));
    return draft_commit_folder(draft, name, true);
}

static int describe(struct recipe *recipe, const struct template_recipe *wish, const struct key *key,
                    bool names_python)
{
    const char *built_in = built_in_imports(recipe->name);
    recipe->imports = strdup(wish->imports ? wish->imports : built_in ? built_in : "");
    /* A built-in template goes on following PATH. */
    bool pinned = names_python || !built_in;
    recipe->python = pinned ? strdup(key->python.program.text) : NULL;
    return recipe->imports && (recipe->python || !pinned) ? recipe_write(recipe) : -ENOMEM;
}

int template_build(const char *name, const struct template_recipe *wish, const struct request *request,
                   const struct template_progress *progress, struct problem *problem)
{
    TRY(store_check_name("template", name, problem));
    CLEANUP(recipe_free) struct recipe recipe = {.name = name, .folder = -1};
    TRY(take_options(&recipe, request, problem));
    CLEANUP(key_free) struct key key;
    TRY(key_make(&key, request, NULL, problem));
    struct path section;
    AUTO_FD templates = TRY(templates_open(&section, problem));
    AUTO_LOCK lock = TRY(template_lock(name, progress, problem));

    store_sweep(templates);
    CLEANUP(draft_discard) struct draft draft = {.fd = -1};
    int result = draft_open_folder(&draft, templates);
    if (result >= 0)
        result = recipe.folder = (int)host_result(openat(draft.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (result < 0 || (result = describe(&recipe, wish, &key, request->python)) < 0)
        return cannot_store(name, result, problem);
    recipe.path = path_format("%s/%s", section.text, draft.name);
    TRY(keep_copy("setup", wish->setup, recipe.folder, SETUP_FILE, problem));
    TRY(keep_copy("requirements", wish->requirements, recipe.folder, REQUIREMENTS_FILE, problem));
    TRY(build_make(&recipe, &key, request, progress, problem));
    result = publish(&draft, name);
    return result < 0 ? cannot_store(name, result, problem) : 0;
}

int template_remove(const char *name, struct problem *problem)
{
    TRY(store_check_name("template", name, problem));
    AUTO_FD templates = TRY(templates_open(NULL, problem));
    if (faccessat(templates, name, F_OK, 0) && !built_in_imports(name))
        return FAILURE(problem, -ENOENT, "there is no template %s", name);
    AUTO_LOCK lock = TRY(template_lock(name, NULL, problem));
    int result = store_remove_folder(templates, name, true);
    if (result < 0 && result != -ENOENT)
        return FAILURE(problem, result, "cannot remove the template %s: %s", name, strerror(-result));
    return 0;
}

static void count_builds(int folder, struct template_summary *summary)
{
    CLEANUP(strings_free) struct strings builds = {0};
    builds_list(folder, &builds);
    for (size_t i = 0; i < builds.count; i++) {
        struct stat status;
        if (fstatat(folder, path_format("%s/" SNAPSHOT_FILE, builds.items[i]).text, &status, 0))
            continue;
        summary->builds++;
        summary->bytes += (uint64_t)status.st_size;
        summary->built = MAX(summary->built, status.st_mtime);
    }
}

int template_list(void (*each)(void *context, const struct template_summary *summary), void *context,
                  struct problem *problem)
{
    AUTO_FD templates = TRY(templates_open(NULL, problem));
    CLEANUP(strings_free) struct strings names = {0};
    int result = store_list(templates, &names);
    static const char *const built_in[] = {DATA_TEMPLATE, PLAIN_TEMPLATE};
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        if (result >= 0 && faccessat(templates, built_in[i], F_OK, 0))
            result = strings_add(&names, "%s", built_in[i]);
    if (result < 0)
        return FAILURE(problem, result, "cannot list the templates: %s", strerror(-result));
    strings_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        CLEANUP(recipe_free) struct recipe recipe;
        struct problem damage = {0};
        if (recipe_read(&recipe, names.items[i], &damage) == -ENOENT)
            continue;
        struct template_summary summary = {.name = recipe.name,
                                           .python = recipe.python ? recipe.python : "",
                                           .imports = recipe.imports ? recipe.imports : "",
                                           .folder = recipe.path.text,
                                           .damage = damage.message,
                                           .has_setup = recipe_has(&recipe, SETUP_FILE),
                                           .has_requirements = recipe_has(&recipe, REQUIREMENTS_FILE)};
        count_builds(recipe.folder, &summary);
        each(context, &summary);
    }
    return 0;
}
