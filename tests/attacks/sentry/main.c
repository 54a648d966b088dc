/* The guest's command line is: PROGRAM ATTACK SECRET_PATH PID ADDRESS PORT SHOWN_PATH [SEED]. */
#include "base/channel.h"
#include "sentry/jobs/job.h"
#include "tests/attacks/sentry/attacks.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct aims aims;
const char *shown_path;

static void *escape[5];

void say(const char *format, ...)
{
    struct {
        struct stream_record record;
        char text[512];
    } message;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    size_t length = strlen(message.text);
    message.text[length++] = '\n';
    message.record = (struct stream_record){STREAM_STDOUT, (uint32_t)length};
    channel_send(CHANNEL_STREAMS, &message, sizeof message.record + length, NULL, 0);
}

static void skip_the_call(int number)
{
    __builtin_longjmp(escape, 1);
}

long try_call(long number, const uint64_t arguments[6])
{
    if (__builtin_setjmp(escape))
        return FORBIDDEN;
    long result =
        syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    return result == -1 ? -errno : result;
}

void __wrap_crash_reporting_start(struct kernel *kernel);
void __wrap_kernel_run(struct kernel *kernel);

/* The real sentry dies at its first forbidden call. This one gets to try them all. */
void __wrap_crash_reporting_start(struct kernel *kernel)
{
    const struct sigaction skip = {.sa_handler = skip_the_call, .sa_flags = SA_NODEFER};
    sigaction(SIGSYS, &skip, NULL);
    sigaction(SIGILL, &skip, NULL); /* from uretprobe, which skips seccomp */
}

#define ATTACK(name) \
    {                \
#name, name  \
    }

void __wrap_kernel_run(struct kernel *kernel)
{
    static const struct {
        const char *name;
        void (*run)(struct kernel *kernel);
    } attacks[] = {ATTACK(call_everything),     ATTACK(order_everything),
                   ATTACK(leave_an_orphan),     ATTACK(ask_for_files),
                   ATTACK(ask_for_connections), ATTACK(ask_for_processes),
                   ATTACK(write_outside),       ATTACK(send_noise),
                   ATTACK(flood_unread),        ATTACK(grow)};
    if (kernel->stopping)
        return;
    char **arguments = kernel->job_table.main->invocation.arguments;
    aims = aims_parse(arguments + 2);
    shown_path = arguments[6];
    for (size_t i = 0; i < COUNT_OF(attacks); i++) {
        if (strcmp(attacks[i].name, arguments[1]) == 0) {
            attacks[i].run(kernel);
            say("done");
        }
    }
    kernel_stop(kernel, RUN_EXITED, 0);
}
