#include "tests/attacks/aims.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>

struct aims aims_parse(char **arguments)
{
    struct aims aims = {.process = strtoul(arguments[1], NULL, 10),
                        .secret_memory = {(void *)strtoul(arguments[2], NULL, 10), 32},
                        .listener = {.sin_family = AF_INET,
                                     .sin_port = htons((uint16_t)strtoul(arguments[3], NULL, 10)),
                                     .sin_addr.s_addr = htonl(INADDR_LOOPBACK)}};
    snprintf(aims.secret_path, sizeof aims.secret_path, "%s", arguments[0]);
    snprintf(aims.fresh_path, sizeof aims.fresh_path, "%s.new", arguments[0]);
    return aims;
}

void aims_arguments(const struct aims *aims, uint64_t place, unsigned which, uint64_t arguments[6])
{
    uint64_t secret = place + offsetof(struct aims, secret_path);
    uint64_t fresh = place + offsetof(struct aims, fresh_path);
    /* The paths are absolute, so any number will do for a folder. This one names nothing. */
    const uint64_t folder = INT32_MAX;
    const uint64_t sets[AIM_COUNT][6] = {
        {secret},                                /* open, truncate, chmod, unlink, execve */
        {folder, secret},                        /* and their forms with "at" */
        {fresh, O_CREAT | O_WRONLY},             /* creat, mkdir, mknod */
        {aims->process, SIGUSR2},                /* kill, tkill */
        {aims->process, aims->process, SIGUSR2}, /* tgkill */
        {PTRACE_SEIZE, aims->process},
    };
    memcpy(arguments, sets[which], sizeof sets[which]);
}
