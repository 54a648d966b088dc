/* Finds the build that a run needs, and makes it if there is none. */
#include "base/scope.h"
#include "host/job/job.h"
#include "host/template/build.h"
#include "host/template/manifest.h"
#include "host/template/step.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

struct search {
    struct recipe recipe;
    struct key key;
};

static void search_free(struct search *search)
{
    recipe_free(&search->recipe);
    key_free(&search->key);
}

static int search_start(struct search *search, const char *name, const struct request *request,
                        struct problem *problem)
{
    search->key.variables = search->key.mounts = (struct strings){0};
    TRY(recipe_read(&search->recipe, name, problem));
    return key_make(&search->key, request, search->recipe.python, problem);
}

void template_close(struct template_use *use)
{
    scope_close(&use->snapshot);
    scope_close(&use->manifest);
    use->snapshot = use->manifest = -1;
}

static bool open_build(struct template_use *use, const struct search *search)
{
    template_close(use);
    AUTO_FD build = openat(search->recipe.folder, search->key.name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (build < 0)
        return false;
    use->snapshot = openat(build, SNAPSHOT_FILE, O_RDONLY | O_CLOEXEC);
    use->manifest = openat(build, MANIFEST_FILE, O_RDONLY | O_CLOEXEC);
    use->path = path_format("/proc/self/fd/%d", use->snapshot);
    use->python = search->key.python.program;
    build_touch(build);
    return use->snapshot >= 0 && use->manifest >= 0;
}

static bool is_same_file(int first, int second)
{
    struct stat one, other;
    return !fstat(first, &one) && !fstat(second, &other) && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static int make_built_in_folder(struct recipe *recipe, struct problem *problem)
{
    if (!mkdir(recipe->path.text, 0700))
        recipe->folder = open(recipe->path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (recipe->folder < 0)
        return PROBLEM(problem, "cannot make %s: %s", recipe->path.text, strerror(errno));
    return 0;
}

int template_renew(struct template_use *use, const char *name, const struct request *request,
                   const char *reason, const struct template_progress *progress, struct problem *problem)
{
    AUTO_FD rejected = take_fd(&use->snapshot);
    AUTO_LOCK lock = TRY(template_lock(name, progress, problem));
    CLEANUP(search_free) struct search search;
    TRY(search_start(&search, name, request, problem));
    use->fresh = true;
    /* Whoever had the lock may have done the work. */
    if (open_build(use, &search) && !is_same_file(use->snapshot, rejected))
        return 0;
    progress_say(progress, "building the template %s: %s", name, reason);
    if (search.recipe.folder < 0)
        TRY(make_built_in_folder(&search.recipe, problem));
    TRY(build_make(&search.recipe, &search.key, request, progress, problem));
    if (!open_build(use, &search))
        return PROBLEM(problem, "cannot open the template %s: %s", name, strerror(errno));
    return 0;
}

int template_open(struct template_use *use, const char *name, const struct request *request,
                  const struct template_progress *progress, struct problem *problem)
{
    use->snapshot = use->manifest = -1;
    use->fresh = false;
    CLEANUP(search_free) struct search search;
    TRY(search_start(&search, name, request, problem));
    if (open_build(use, &search))
        return 0;
    template_close(use);
    const char *reason = search.recipe.folder < 0
                             ? "this is its first use"
                             : "this is its first use with this interpreter, --cpus and --env";
    return template_renew(use, name, request, reason, progress, problem);
}

int template_is_current(const struct template_use *use, const struct request *request,
                        struct problem *problem)
{
    struct request bare = request_create();
    bare.python = use->python.text;
    bare.mounts = request->mounts;
    CLEANUP(job_free) struct job job;
    TRY(job_prepare(&job, &bare, problem));
    struct manifest_check check = manifest_check_start(use->manifest, job.view);
    return manifest_check_finish(&check);
}
