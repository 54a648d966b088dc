#include "host/broker/broker.h"

#include "base/scope.h"
#include "host/broker/services.h"

struct broker {
    struct loop loop;
    struct services services;
    struct command command;
};

void sentry_configure(const struct launched_sentry *sentry, const struct config_body *config, int snapshot)
{
    struct control_message message;
    control_fill(&message, (struct control_header){.kind = CONTROL_CONFIG}, config, sizeof *config);
    control_send_fds(sentry_channel(sentry, CHANNEL_CONTROL), &message,
                     &(struct channel_fds){{snapshot}, snapshot >= 0}, 0);
}

void broker_run(struct launched_sentry *sentry, const struct job *job, const struct caller_fds *caller,
                struct run_result *result)
{
    AUTO_FREE struct broker *broker = calloc(1, sizeof *broker);
    if (!broker) {
        sentry_finish(sentry);
        (void)OUT_OF_MEMORY(&result->problem);
        return;
    }
    struct command *command = &broker->command;
    command->loop = &broker->loop;
    command->job = job;
    command->result = result;
    command->control = sentry_channel(sentry, CHANNEL_CONTROL);
    command->streams = sentry_channel(sentry, CHANNEL_STREAMS);
    command_start(command, caller);

    struct services *services = &broker->services;
    *services = (struct services){.loop = &broker->loop,
                                  .sentry = sentry,
                                  .job = job,
                                  .record = &result->network,
                                  .denied = &result->notes[NOTE_DENIED],
                                  .warn = caller->warn};
    services_start(services);

    command_serve(command);
    services_detach(services);
    int wait_status = sentry_finish(sentry);
    services_finish(services, &command->impatient);
    if (!command_finish(command))
        sentry_explain_end(wait_status, &result->problem);
}
