/* A job's first program: found as a shell would find it, with a shell's exit statuses when it cannot run. */
#include "sentry/exec.h"
#include "sentry/jobs/job.h"

#include <stdio.h>
#include <string.h>

static const char *search_path(char **environment)
{
    static const char prefix[] = "PATH=";
    for (; *environment; environment++)
        if (!strncmp(*environment, prefix, strlen(prefix)))
            return *environment + strlen(prefix);
    return "/bin:/usr/bin";
}

/* Leaves the file's path in `path`, which `program` borrows. */
static int open_in(const struct program *program, const char *folder, int length, const char *name,
                   char path[PATH_MAX], struct file **file)
{
    if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name) >= PATH_MAX)
        return -ENAMETOOLONG;
    return program->open(program->caller, path, file);
}

static int find_program(const struct program *program, const struct invocation *command, char path[PATH_MAX],
                        struct file **file)
{
    const char *name = command->arguments[0];
    if (!*name || strchr(name, '/'))
        return open_in(program, "", 0, name, path, file);

    int result = -ENOENT;
    for (const char *folder = search_path(command->environment);; folder++) {
        size_t length = strcspn(folder, ":");
        int error = open_in(program, folder, (int)MIN(length, PATH_MAX), name, path, file);
        if (!error)
            return 0;
        if (error != -ENOENT && error != -ENOTDIR)
            result = error;
        folder += length;
        if (!*folder)
            return result;
    }
}

static int append_all(struct strings *strings, struct ledger *ledger, char **texts)
{
    for (; *texts; texts++)
        TRY(strings_append(strings, ledger, *texts));
    return 0;
}

static int start(struct task *task, struct program *program, char path[PATH_MAX])
{
    const struct invocation *command = &task->process->job->invocation;
    AUTO_FILE file = NULL;
    TRY(find_program(program, command, path, &file));
    TRY(append_all(&program->arguments, program->ledger, command->arguments));
    TRY(append_all(&program->environment, program->ledger, command->environment));
    TRY(program_open(program, file));
    return exec_program(task, program, path);
}

static const char *explain(int error, const char *name)
{
    switch (-error) {
    case ENOENT:
    case ENOTDIR:
        return strchr(name, '/') ? "there is no such file in the sandbox; add it with --in or --mount"
                                 : "it was not found on the sandbox's PATH";
    case EACCES:
        return "it is not an executable file";
    case E2BIG:
        return "its arguments and environment are too long";
    case ENOMEM:
        return "there is not enough memory; raise the limit with --memory";
    default:
        return strerrordesc_np(-error) ?: "unknown error";
    }
}

int exec_first_program(struct task *task)
{
    char path[PATH_MAX] = "";
    AUTO_PROGRAM program = exec_describe(task, path);
    int error = start(task, &program, path);
    if (!error || error == -EINTR)
        return error;
    if (error == -EAGAIN) {
        job_fail(task->process->job, STATUS_FAILED,
                 "the host would not give the sandbox a process; check ulimit -u and -n, and that /proc "
                 "is mounted");
        return error;
    }
    const char *name = task->process->job->invocation.arguments[0];
    int status = error == -ENOENT || error == -ENOTDIR ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE;
    job_fail(task->process->job, status, "cannot run %.256s: %s", name,
             *program.problem ? program.problem : explain(error, name));
    return error;
}
