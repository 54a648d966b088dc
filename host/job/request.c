#include "host/job/request.h"

#include <sched.h>
#include <string.h>

enum { DEFAULT_CPUS = 2, DEFAULT_PIDS = 256, DEFAULT_SECONDS = 30, DEFAULT_IDLE_SECONDS = 60 };

struct request request_create(void)
{
    cpu_set_t cores;
    int available = sched_getaffinity(0, sizeof cores, &cores) ? DEFAULT_CPUS : CPU_COUNT(&cores);
    return (struct request){.platform = PLATFORM_TRAP,
                            .lifetime = NEVER,
                            .idle = DEFAULT_IDLE_SECONDS * SECOND,
                            .network = {.max_connections = UNLIMITED_CONNECTIONS, .max_sent = UINT64_MAX},
                            .limits = {.memory = GIB,
                                       .output = 64 * MIB,
                                       .files = (uint64_t)LIMIT_DERIVED,
                                       .cpu_time = LIMIT_DERIVED,
                                       .timeout = LIMIT_DERIVED,
                                       .cpus = (uint32_t)MIN(available, DEFAULT_CPUS),
                                       .pids = DEFAULT_PIDS}};
}

void request_free(struct request *request)
{
    strings_free(&request->arguments);
    strings_free(&request->inputs);
    strings_free(&request->mounts);
    strings_free(&request->environment);
    strings_free(&request->network.rules);
    strings_free(&request->network.pins);
    strings_free(&request->network.published);
}

struct limits request_limits(const struct request *request)
{
    struct limits limits = request->limits;
    if (limits.files == (uint64_t)LIMIT_DERIVED)
        limits.files = limits.memory;
    if (limits.timeout == LIMIT_DERIVED)
        limits.timeout = request->interaction == INTERACTION_NONE ? DEFAULT_SECONDS * SECOND : NEVER;
    if (limits.cpu_time == LIMIT_DERIVED &&
        __builtin_mul_overflow(limits.timeout, limits.cpus, &limits.cpu_time))
        limits.cpu_time = NEVER;
    return limits;
}

/* The two names mean the sandbox's interpreter, unless PATH is the caller's. */
static bool runs_python(const struct request *request)
{
    if (request->source != SOURCE_PROGRAM)
        return true;
    for (size_t i = 0; i < request->environment.count; i++)
        if (starts_with(request->environment.items[i], "PATH="))
            return false;
    const char *program = request->arguments.count ? request->arguments.items[0] : "";
    return !strcmp(program, "python") || !strcmp(program, "python3");
}

struct config_body request_config(const struct request *request, const struct console_setup *console)
{
    return (struct config_body){.limits = request_limits(request),
                                .platform = request->platform,
                                .console = *console,
                                .trace = request->trace != NULL,
                                .summary = request->summary,
                                .collect = request->out != NULL,
                                .flags = runs_python(request) ? JOB_PYTHON : 0};
}

const char *platform_name(enum platform_kind platform)
{
    return platform == PLATFORM_PTRACE ? "ptrace" : "trap";
}
