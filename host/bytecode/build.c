#include "host/bytecode/build.h"

#include "base/scope.h"
#include "host/bytecode/cache.h"
#include "host/library/glovebox.h"
#include "host/store/entries.h"
#include "host/store/store.h"
#include "host/template/step.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#define OLD_CACHE "/old-bytecode"
#define BUILD_PATIENCE (3600 * SECOND)

extern const char compile_missing_source[];

struct builder {
    struct python python;
    struct digest name;
    int section;
    struct path path; /* of the section */
    struct problem *problem;
};

static int list_words(const struct builder *builder, const struct draft *draft, struct strings *options,
                      struct strings *arguments)
{
    static const char *const limits[] = {"--cpus=1", "--memory=4G", "--timeout=30m"};
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        TRY(strings_add(options, "%s", limits[i]));
    const char *section = builder->path.text, *program = builder->python.program.text;
    TRY(strings_add(options, "--python=%s", program));
    TRY(strings_add(options, "--out=%s/%s", section, draft->name));
    if (has_entry(builder->section, builder->name.text))
        TRY(strings_add(options, "--mount=%s/%s:" OLD_CACHE, section, builder->name.text));

    /* These switches keep out the packages' .pth files and the user's own modules. */
    const char *const command[] = {program, "-I", "-S", "-B", "-c", compile_missing_source, OLD_CACHE};
    for (size_t i = 0; i < COUNT_OF(command); i++)
        TRY(strings_add(arguments, "%s", command[i]));
    return python_module_folders(&builder->python, arguments);
}

static int compile(const struct builder *builder, const struct draft *draft)
{
    CLEANUP(strings_free) struct strings options = {0};
    CLEANUP(strings_free) struct strings arguments = {0};
    if (list_words(builder, draft, &options, &arguments) < 0)
        return OUT_OF_MEMORY(builder->problem);
    AUTO_FREE const char **words = calloc(arguments.count + 1, sizeof *words);
    if (!words)
        return OUT_OF_MEMORY(builder->problem);
    memcpy(words, arguments.items, arguments.count * sizeof *words);
    struct path purpose = path_format("compile the modules of %s", builder->python.program.text);
    return step_run(&(struct step){.purpose = purpose.text, .options = &options, .arguments = words},
                    builder->problem);
}

static int remove_if_orphaned(int section, const char *name, void *context)
{
    AUTO_FD cache = name[0] == '.' ? -1 : open_folder(section, name, O_NOFOLLOW);
    AUTO_FREE char *python = NULL;
    if (cache >= 0 && (store_read(cache, BYTECODE_PYTHON_FILE, &python) < 0 || !path_exists(python)))
        store_remove_folder(section, name, false);
    return 0;
}

/* A power cut must not leave modules that have a good header and half a body. */
static int commit(const struct builder *builder, struct draft *draft, struct digest stamp)
{
    TRY(store_write(draft->fd, BYTECODE_PYTHON_FILE, builder->python.program.text, false));
    TRY(store_write(draft->fd, BYTECODE_STAMP_FILE, stamp.text, false));
    TRY((int)host_result(syncfs(draft->fd)));
    store_remove_folder(builder->section, builder->name.text, false);
    return draft_commit_folder(draft, builder->name.text, false);
}

static int cannot_store(const struct builder *builder, int error)
{
    return FAILURE(builder->problem, error, "cannot store bytecode in %s: %s", builder->path.text,
                   strerror(-error));
}

static int replace(const struct builder *builder, bool asked_for)
{
    struct digest stamp = bytecode_stamp(&builder->python);
    CLEANUP(draft_discard) struct draft draft;
    int result = draft_open_folder(&draft, builder->section);
    if (result < 0)
        return cannot_store(builder, result);
    /* Otherwise every run would start the same doomed build. It leaves an empty cache instead. */
    if (compile(builder, &draft) < 0) {
        if (asked_for)
            return -EIO;
        draft_discard(&draft);
        stamp = bytecode_stamp_of_failure(stamp);
        TRY(draft_open_folder(&draft, builder->section));
    }
    result = commit(builder, &draft, stamp);
    return result < 0 ? cannot_store(builder, result) : 0;
}

static int build(const char *python, bool asked_for, struct problem *problem)
{
    struct builder builder = {.problem = problem};
    TRY(python_find(&builder.python, python, problem));
    builder.name = bytecode_name(&builder.python);
    AUTO_FD section = builder.section = TRY(store_open(NULL, BYTECODE_FOLDER, &builder.path, problem));
    AUTO_LOCK lock = store_lock(section, BYTECODE_LOCK_FILE, asked_for ? BUILD_PATIENCE : 50 * MILLISECOND);
    if (lock < 0)
        return cannot_store(&builder, lock);
    store_sweep(section);
    each_entry(section, remove_if_orphaned, NULL);
    AUTO_FD cache = open_folder(section, builder.name.text, O_NOFOLLOW);
    return !asked_for && cache >= 0 && bytecode_is_current(cache, &builder.python)
               ? 0
               : replace(&builder, asked_for);
}

int bytecode_build(const char *python, struct problem *problem)
{
    return build(python, true, problem);
}

int bytecode_build_in_background(const char *python, const char *home)
{
    enum { LOWEST_PRIORITY = 19 };
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    return setenv(HOME_VARIABLE, home, true) || build(python, false, &(struct problem){0}) < 0 ? STATUS_FAILED
                                                                                               : 0;
}
