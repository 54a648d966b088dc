/* From a job's first message to its first process. */
#include "sentry/jobs/inputs.h"
#include "sentry/jobs/job.h"
#include "sentry/jobs/originals.h"
#include "sentry/jobs/pressure.h"
#include "sentry/jobs/standby.h"
#include "sentry/jobs/streams.h"
#include "sentry/tasks/clone.h"

static int receive_command(struct job *job)
{
    int error = invocation_receive(&job->invocation, job->visit, &job->kernel->job_table.inherited);
    if (!error && !job->invocation.counts.argument_count)
        error = -EPROTO;
    if (error)
        job_fail(job, STATUS_FAILED, "cannot receive the command: %s", strerrordesc_np(-error));
    return error;
}

static int fill_folder(struct job *job, struct fs_context *folder)
{
    const char *path = invocation_folder(&job->invocation);
    /* The context is at GUEST_HOME already, even if the guest has closed that to itself. */
    struct path_request request = {&job->visit->caller, folder, NULL, path};
    int error = strcmp(path, GUEST_HOME) != 0 ? fs_chdir(&request) : 0;
    if (error) {
        job_fail(job, STATUS_FAILED, "cannot use %.512s as the working folder: %s", path,
                 strerrordesc_np(-error));
        return error;
    }
    char problem[INPUT_PROBLEM_BYTES];
    error = inputs_take(job->visit, folder, problem);
    if (error) {
        job_fail(job, STATUS_FAILED, "%s", problem);
        return error;
    }
    return job->config.collect ? originals_survey(job) : 0;
}

static int start(struct job *job, struct fs_context *folder)
{
    struct file *files[3] = {0};
    if (!job_is_main(job))
        pressure_make_room(job->kernel);
    int error = streams_create(job, files);
    if (!error)
        error = (standby_offer(job) ? standby_adopt : task_start_command)(job, files, folder);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        file_put(files[i]);
    return error;
}

int job_launch(struct job *job)
{
    TRY(receive_command(job));
    struct fs_context *folder = fs_context_copy(job->visit->context);
    if (!folder)
        return -ENOMEM;
    int error = fill_folder(job, folder);
    if (!error)
        error = start(job, folder);
    fs_context_put(folder);
    if (job->command) {
        job->pid = job->command->pid;
        job->state = JOB_RUNNING;
    }
    const struct limits *limits = &job->config.limits;
    if (!error && !job_is_main(job))
        allowance_arm(job, limits->timeout, limits->cpu_time);
    return error;
}
