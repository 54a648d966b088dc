#include "host/job/job.h"

#include "base/scope.h"
#include "host/bytecode/cache.h"
#include "host/job/terminal.h"
#include "host/python/python.h"
#include "host/python/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* With --stdin, the script cannot come through the guest's standard input too. */
#define STDIN_SCRIPT "stdin.py"

/* Splits HOST[:GUEST] at the last colon, unless the whole is a path. Gives GUEST, or NULL. */
static const char *split_pair(const char *pair, struct path *host)
{
    struct stat status;
    const char *colon = lstat(pair, &status) ? strrchr(pair, ':') : NULL;
    *host = path_format("%.*s", (int)(colon ? (size_t)(colon - pair) : strlen(pair)), pair);
    if (colon && !path_exists(host->text)) {
        /* Either reading may have been meant, so the error quotes all of it. */
        *host = path_format("%s", pair);
        return NULL;
    }
    return colon && colon[1] ? colon + 1 : NULL;
}

static int add_script(struct job *job, const struct request *request, struct path *name,
                      struct problem *problem)
{
    const char *script = request->arguments.items[0];
    if (!strcmp(script, "-")) {
        *name = path_format("%s", request->stdin_path ? STDIN_SCRIPT : "-");
        return request->stdin_path ? inputs_add_stdin(&job->inputs, STDIN_SCRIPT, problem) : 0;
    }
    if (path_is_folder(script))
        return PROBLEM(problem, "%s is a folder, not a script; copy it with --in, and run it with -m",
                       script);
    const char *own = request->script_name ? request->script_name : path_name(script);
    /* The interpreter must not take the name for an option. */
    *name = path_format("%s%s", own[0] == '-' ? "./" : "", own);
    return inputs_add(&job->inputs, script, request->script_name, problem);
}

static int set_arguments(struct job *job, const struct request *request, const char *python,
                         struct problem *problem)
{
    struct path script;
    if (request->source == SOURCE_SCRIPT)
        TRY(add_script(job, request, &script, problem));
    if (request->source != SOURCE_PROGRAM && strings_add(&job->arguments, "%s", python) < 0)
        return OUT_OF_MEMORY(problem);
    for (size_t i = 0; i < request->arguments.count; i++) {
        bool is_script = i == 0 && request->source == SOURCE_SCRIPT;
        if (strings_add(&job->arguments, "%s", is_script ? script.text : request->arguments.items[i]) < 0)
            return OUT_OF_MEMORY(problem);
    }
    return request->cwd && strings_add(&job->folder, "%s", request->cwd) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int add_inputs(struct job *job, const struct request *request, const struct connectors *connectors,
                      struct problem *problem)
{
    for (size_t i = 0; i < request->inputs.count; i++) {
        struct path source;
        const char *name = split_pair(request->inputs.items[i], &source);
        TRY(connectors_check_exposure(connectors, source.text, problem));
        TRY(inputs_add(&job->inputs, source.text, name, problem));
    }
    return inputs_settle(&job->inputs, problem);
}

static int set_variable(struct strings *environment, const char *assignment)
{
    size_t key_length = strcspn(assignment, "=") + 1;
    for (size_t i = environment->count; i--;)
        if (!strncmp(environment->items[i], assignment, key_length))
            strings_remove(environment, i);
    return strings_add(environment, "%s", assignment);
}

static int add_python_variables(struct strings *environment, const struct python *python)
{
    TRY(strings_add(environment, "PATH=" COMMANDS_FOLDER ":%s:" SYSTEM_PATH,
                    path_parent(python->program.text).text));
    /* Either one tells uv where to install. */
    return python->venv ? strings_add(environment, "VIRTUAL_ENV=%s", python->prefix.text)
                        : strings_add(environment, "UV_SYSTEM_PYTHON=1");
}

static int set_environment(struct strings *environment, const struct request *request,
                           const struct python *python, const struct connectors *connectors)
{
    static const char *const fixed[] = {("HOME=" GUEST_HOME), "USER=user", "LOGNAME=user", "LANG=C.UTF-8",
                                        "PYTHONUNBUFFERED=1"};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        TRY(strings_add(environment, "%s", fixed[i]));
    TRY(python ? add_python_variables(environment, python) : strings_add(environment, "PATH=" SYSTEM_PATH));
    if (request->terminal)
        TRY(strings_add(environment, "TERM=%s", terminal_type()));
    TRY(connectors_add_environment(connectors, environment));
    for (size_t i = 0; i < request->environment.count; i++)
        TRY(set_variable(environment, request->environment.items[i]));
    return 0;
}

static const char *mount_error(int error)
{
    if (error == -EPERM)
        return "the kernel's own file systems are never shown";
    return error == -ENODEV ? "it is neither a folder nor a regular file" : strerror(-error);
}

struct path job_mount_place(const char *pair, struct path *host)
{
    const char *name = split_pair(pair, host);
    return name ? path_resolve(GUEST_HOME, name) : path_absolute(host->text);
}

static int add_mount(struct job *job, const char *pair, struct strings *shown, struct problem *problem)
{
    struct path host;
    struct path guest = job_mount_place(pair, &host);
    TRY(connectors_check_exposure(job->network->connectors, host.text, problem));
    if (path_exists(host.text) && path_within(GUEST_HOME, guest.text))
        return PROBLEM(problem,
                       "cannot mount %s at %s, over the working folder; choose a place with HOST:GUEST",
                       host.text, guest.text);
    int result = view_expose(job->view, host.text, guest.text, VIEW_ON_DEMAND);
    if (result < 0)
        return PROBLEM(problem, "cannot mount %s: %s", host.text, mount_error(result));
    return strings_add(shown, "%s", guest.text) < 0 ? OUT_OF_MEMORY(problem) : 0;
}

static int warn_of_editable_installs(struct job *job, const struct python *python,
                                     const struct strings *shown)
{
    CLEANUP(strings_free) struct strings projects = {0};
    TRY(python_editable_projects(python, &projects));
    for (size_t i = 0; i < projects.count; i++) {
        const char *project = projects.items[i];
        bool visible = false;
        for (size_t j = 0; j < shown->count; j++)
            visible |= path_within(project, shown->items[j]) != NULL;
        if (!visible)
            TRY(strings_add(&job->warnings,
                            "an editable install lies outside the sandbox; add it with --mount %s", project));
    }
    return 0;
}

static int list_exposed(struct job *job, const struct strings *shown)
{
    for (size_t i = 0; i < shown->count; i++) {
        const char *name = path_within(shown->items[i], GUEST_HOME);
        if (name)
            TRY(strings_add(&job->exposed, "%s", name));
    }
    return 0;
}

/* Python lists these as it starts. */
static int foresee_start(struct view *view, const struct python *python)
{
    CLEANUP(strings_free) struct strings folders = {0};
    TRY(python_module_folders(python, &folders));
    TRY(strings_add(&folders, "%s/%s/encodings", python->base.text, python->library));
    /* The standard library comes first. */
    for (size_t i = folders.count; i--;)
        TRY(view_foresee(view, folders.items[i]));
    return 0;
}

static int build_view(struct job *job, const struct request *request, const struct python *python,
                      struct problem *problem)
{
    CLEANUP(strings_free) struct strings shown = {0};
    job->view = view_create();
    int result = job->view ? system_expose(job->view) : -ENOMEM;
    if (result < 0)
        return PROBLEM(problem, "cannot show the system's programs to the sandbox: %s", strerror(-result));
    result = python ? python_expose(python, job->view, &shown) : 0;
    if (result < 0)
        return PROBLEM(problem, "cannot show %s to the sandbox: %s", python->program.text, strerror(-result));
    if (python && request->source != SOURCE_PROGRAM && !request->template_name &&
        foresee_start(job->view, python) < 0)
        return OUT_OF_MEMORY(problem);
    if (python) {
        job->python = python->program;
        TRY(bytecode_show(python, job->view, problem));
    }
    for (size_t i = 0; i < request->mounts.count; i++)
        TRY(add_mount(job, request->mounts.items[i], &shown, problem));
    if (list_exposed(job, &shown) < 0 || (python && warn_of_editable_installs(job, python, &shown) < 0))
        return OUT_OF_MEMORY(problem);
    return 0;
}

/* Makes the folder and its parents where they are missing. */
static int open_out_folder(const char *path)
{
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        struct path part = path_format("%.*s", (int)(end - path), path);
        if (!path_exists(part.text) && mkdir(part.text, 0777) && errno != EEXIST)
            return -1;
    }
    AUTO_FD folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 || access(path, W_OK | X_OK) ? -1 : take_fd(&folder);
}

static int open_files(struct job *job, const struct request *request, struct problem *problem)
{
    const char *path = request->stdin_path;
    if (path && path_is_folder(path))
        return PROBLEM(problem, "cannot read --stdin %s: %s", path, strerror(EISDIR));
    if (path && (job->stdin_fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0)
        return PROBLEM(problem, "cannot read --stdin %s: %s", path, strerror(errno));
    path = job->out_path = request->out;
    if (path && (job->out_fd = open_out_folder(path)) < 0)
        return PROBLEM(problem, "cannot write to --out %s: %s", path, strerror(errno));
    path = request->trace;
    if (path && (job->trace_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY | O_CLOEXEC, 0666)) < 0)
        return PROBLEM(problem, "cannot write --trace %s: %s", path, strerror(errno));
    return 0;
}

int job_prepare(struct job *job, const struct request *request, struct problem *problem)
{
    *job = (struct job){.limits = request_limits(request), .stdin_fd = -1, .out_fd = -1, .trace_fd = -1};
    struct python found;
    struct problem ignored = {0};
    bool needed = request->python || request->source != SOURCE_PROGRAM;
    int result =
        python_find(&found, request->python ? request->python : "python3", needed ? problem : &ignored);
    if (result < 0 && needed)
        return result;
    const struct python *python = result < 0 ? NULL : &found;

    TRY(set_arguments(job, request, found.program.text, problem));
    TRY(egress_setup_create(&request->network, &job->network, &job->warnings, problem));
    TRY(add_inputs(job, request, job->network->connectors, problem));
    if (set_environment(&job->environment, request, python, job->network->connectors) < 0)
        return OUT_OF_MEMORY(problem);
    TRY(build_view(job, request, python, problem));
    return open_files(job, request, problem);
}

static int add_visit_inputs(struct job *job, const struct request *request, const char *connectors_file,
                            struct problem *problem)
{
    struct connectors *connectors = NULL;
    int result = 0;
    if (request->inputs.count)
        result = connectors_load_paths(connectors_file, &connectors, problem);
    if (result >= 0)
        result = add_inputs(job, request, connectors, problem);
    connectors_free(connectors);
    return result;
}

int job_prepare_visit(struct job *job, const struct request *request, const char *python,
                      const char *connectors, struct problem *problem)
{
    *job = (struct job){
        .limits = request_limits(request), .in_visit = true, .stdin_fd = -1, .out_fd = -1, .trace_fd = -1};
    if (!python && request->source != SOURCE_PROGRAM)
        return problem_with_status(problem, STATUS_NOT_FOUND, "%s has no Python; create it with --python",
                                   request->sandbox);
    TRY(set_arguments(job, request, python, problem));
    TRY(add_visit_inputs(job, request, connectors, problem));
    int result = request->terminal ? strings_add(&job->environment, "TERM=%s", terminal_type()) : 0;
    for (size_t i = 0; i < request->environment.count && result >= 0; i++)
        result = set_variable(&job->environment, request->environment.items[i]);
    return result < 0 ? OUT_OF_MEMORY(problem) : open_files(job, request, problem);
}

void job_free(struct job *job)
{
    strings_free(&job->folder);
    strings_free(&job->arguments);
    strings_free(&job->environment);
    strings_free(&job->exposed);
    strings_free(&job->warnings);
    view_destroy(job->view);
    egress_setup_free(job->network);
    inputs_free(&job->inputs);
    scope_close(&job->stdin_fd);
    scope_close(&job->out_fd);
    scope_close(&job->trace_fd);
}
