#include "host/template/build.h"

#include "base/scope.h"
#include "base/standby.h"
#include "host/cells/bundle.h"
#include "host/job/job.h"
#include "host/job/options.h"
#include "host/keeper/sandboxes.h"
#include "host/template/manifest.h"
#include "host/template/sources.h"
#include "host/template/step.h"
#include "host/text/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#define LOG_FILE "log"
#define SOURCES_FOLDER "sources"

/* The standby removes it before the snapshot. */
#define GUEST_SOURCES GUEST_HOME "/.glovebox-template"

#define DEFAULT_TIMEOUT "--timeout=10m"

enum { MAX_BUILDS = 8, TOUCH_SECONDS = 60 };

struct builder {
    const struct recipe *recipe;
    const struct key *key;
    const struct template_progress *progress;
    struct problem *problem;
    struct draft draft;
    struct path path; /* of the draft */
    char sandbox[STORE_NAME_BYTES];
};

static int add_all(struct strings *words, const char *prefix, const struct strings *values)
{
    for (size_t i = 0; i < values->count; i++)
        TRY(strings_add(words, "%s%s", prefix, values->items[i]));
    return 0;
}

static int add_options(struct strings *words, const struct builder *builder, const struct request *request)
{
    TRY(strings_add(words, DEFAULT_TIMEOUT));
    TRY(strings_add(words, "--memory=%s", format_size(MAX(request->limits.memory, GIB)).text));
    TRY(add_all(words, "", &builder->recipe->options));
    TRY(strings_add(words, "--python=%s", builder->key->python.program.text));
    TRY(strings_add(words, "--cpus=%u", builder->key->cpus));
    TRY(strings_add(words, "--platform=%s", platform_name(request->platform)));
    TRY(add_all(words, "--env=", &builder->key->variables));
    return add_all(words, "--mount=", &builder->key->mounts);
}

static int write_sources(const struct builder *builder)
{
    int draft = builder->draft.fd;
    if (mkdirat(draft, SOURCES_FOLDER, 0700) || mkdirat(draft, SOURCES_FOLDER "/standby", 0700))
        return -errno;
    AUTO_FD folder = TRY((int)host_result(openat(draft, SOURCES_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
    for (const struct standby_source *source = standby_sources; source->name; source++)
        TRY(store_write(folder, source->name, source->text, false));
    AUTO_FD bundle = TRY((int)host_result(openat(folder, "runner", O_WRONLY | O_CREAT | O_CLOEXEC, 0600)));
    if (TRY(host_result(write(bundle, runner_bundle, runner_bundle_size()))) != (long)runner_bundle_size())
        return -ENOSPC;
    static const char *const own[] = {SETUP_FILE, REQUIREMENTS_FILE};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (recipe_has(builder->recipe, own[i]))
            TRY(store_link(builder->recipe->folder, own[i], folder, own[i], false));
    return 0;
}

static int run_steps(const struct builder *builder)
{
    const struct recipe *recipe = builder->recipe;
    CLEANUP(strings_free) struct strings options = {0};
    if (strings_add(&options, "--sandbox=%s", builder->sandbox) < 0 ||
        strings_add(&options, "--in=%s/" SOURCES_FOLDER ":%s", builder->path.text, path_name(GUEST_SOURCES)) <
            0)
        return OUT_OF_MEMORY(builder->problem);
    struct path purpose;
    struct step step = {purpose.text, &options, .progress = builder->progress};
    const char *const install[] = {"pip",
                                   "install",
                                   "--no-cache-dir",
                                   "--disable-pip-version-check",
                                   "-r",
                                   (GUEST_SOURCES "/" REQUIREMENTS_FILE),
                                   NULL};
    if (recipe_has(recipe, REQUIREMENTS_FILE)) {
        progress_say(builder->progress, "installing the requirements");
        purpose = path_format("install the requirements of the template %s", recipe->name);
        step.arguments = install;
        TRY(step_run(&step, builder->problem));
        strings_remove(&options, 1); /* the sources are in */
    }
    bool setup = recipe_has(recipe, SETUP_FILE);
    if (!strcmp(recipe->imports, DATA_IMPORTS))
        progress_say(builder->progress, "loading whichever of numpy, pandas and matplotlib are installed");
    else if (recipe->imports[0])
        progress_say(builder->progress, "importing %s", recipe->imports);
    struct path script = path_format(GUEST_SOURCES "/%s", standby_sources[0].name);
    purpose = path_format("run the imports%s of the template %s", setup ? " and set-up" : "", recipe->name);
    step.arguments = (const char *const[]){builder->key->python.program.text,
                                           script.text,
                                           STANDBY_PATH,
                                           keyed_variables,
                                           recipe->imports,
                                           setup ? GUEST_SOURCES "/" SETUP_FILE : NULL,
                                           NULL};
    return step_run(&step, builder->problem);
}

static int save(const struct builder *builder)
{
    struct sandbox_name name = {.name = builder->sandbox};
    struct sandbox_info info;
    TRY(sandbox_inspect(name, &info, builder->problem));
    bool ready = info.has_standby;
    sandbox_info_free(&info);
    if (!ready)
        return PROBLEM(builder->problem, "an import or the set-up of the template %s ended its Python",
                       builder->recipe->name);
    return sandbox_export(name, path_format("%s/" SNAPSHOT_FILE, builder->path.text).text, builder->problem);
}

static int take_snapshot(struct builder *builder, const struct request *request)
{
    uint64_t noise;
    if (getrandom(&noise, sizeof noise, 0) != sizeof noise)
        return PROBLEM(builder->problem, "cannot name the template's sandbox: %s", strerror(errno));
    snprintf(builder->sandbox, sizeof builder->sandbox, BUILD_SANDBOX_PREFIX "%016" PRIx64, noise);
    struct sandbox_name name = {.name = builder->sandbox};
    struct path log = path_format("%s/" LOG_FILE, builder->path.text);
    struct sandbox_plan plan = {.request = request, .ownership = OWNER_REMOVES, .view_log = log.text};
    AUTO_FD owner = -1;
    TRY(sandbox_create(name, &plan, &owner, NULL, builder->problem));
    int result = run_steps(builder);
    result = result < 0 ? result : save(builder);
    sandbox_remove(name, &(struct problem){0});
    return result;
}

static int cannot_store(const struct builder *builder, int error)
{
    return FAILURE(builder->problem, error, "cannot store the template %s: %s", builder->recipe->name,
                   strerror(-error));
}

static int write_manifest(const struct builder *builder, int log, nanoseconds began)
{
    struct request request = request_create();
    request.python = builder->key->python.program.text;
    request.mounts = builder->key->mounts;
    CLEANUP(job_free) struct job job;
    TRY(job_prepare(&job, &request, builder->problem));
    AUTO_FD fd = openat(builder->draft.fd, MANIFEST_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    int result = fd < 0 ? -errno : manifest_write(fd, log, job.view, began);
    return result < 0 ? cannot_store(builder, result) : 0;
}

static int fill(struct builder *builder, const struct request *request)
{
    nanoseconds began = clock_read(CLOCK_REALTIME);
    CLEANUP(strings_free) struct strings words = {0};
    if (add_options(&words, builder, request) < 0)
        return OUT_OF_MEMORY(builder->problem);
    CLEANUP(request_free) struct request own = request_create();
    TRY(request_from_words(&own, &words, builder->problem));

    AUTO_FD log = openat(builder->draft.fd, LOG_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
    int result = log < 0 ? -errno : write_sources(builder);
    if (result < 0)
        return cannot_store(builder, result);
    TRY(take_snapshot(builder, &own));
    unlinkat(builder->draft.fd, LOG_FILE, 0);
    store_remove_folder(builder->draft.fd, SOURCES_FOLDER, false);
    return write_manifest(builder, log, began);
}

int builds_list(int folder, struct strings *names)
{
    TRY(store_list(folder, names));
    for (size_t i = names->count; i--;)
        if (strchr(names->items[i], '.'))
            strings_remove(names, i);
    return 0;
}

void build_touch(int build)
{
    struct stat status;
    if (!fstat(build, &status) && time(NULL) - status.st_mtime > TOUCH_SECONDS)
        futimens(build, NULL);
}

/* Leaves room for one more. */
static void drop_least_used(int folder)
{
    CLEANUP(strings_free) struct strings names = {0};
    builds_list(folder, &names);
    while (names.count >= MAX_BUILDS) {
        size_t oldest = 0;
        nanoseconds earliest = NEVER;
        for (size_t i = 0; i < names.count; i++) {
            struct stat status = {0};
            fstatat(folder, names.items[i], &status, 0);
            nanoseconds used = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
            oldest = used < earliest ? i : oldest;
            earliest = MIN(used, earliest);
        }
        store_remove_folder(folder, names.items[oldest], false);
        strings_remove(&names, oldest);
    }
}

int build_make(const struct recipe *recipe, const struct key *key, const struct request *request,
               const struct template_progress *progress, struct problem *problem)
{
    nanoseconds started = monotonic_now();
    struct builder builder = {.recipe = recipe, .key = key, .progress = progress, .problem = problem};
    store_sweep(recipe->folder);
    int result = draft_open_folder(&builder.draft, recipe->folder);
    if (result < 0)
        return cannot_store(&builder, result);
    builder.path = path_format("%s/%s", recipe->path.text, builder.draft.name);
    result = fill(&builder, request);
    if (result < 0) {
        draft_discard(&builder.draft);
        return result;
    }
    store_remove_folder(recipe->folder, key->name, false);
    drop_least_used(recipe->folder);
    result = draft_commit_folder(&builder.draft, key->name, true);
    if (result < 0)
        return cannot_store(&builder, result);
    progress_say(progress, "built the template %s in %.1f s", recipe->name,
                 (double)(monotonic_now() - started) / SECOND);
    return 0;
}
