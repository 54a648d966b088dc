#include "base/scope.h"
#include "host/keeper/process/keeper.h"
#include "host/store/entries.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

static void put_list(FILE *stream, const struct strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        fprintf(stream, "%s%c", list->items[i], 0);
}

/* In a file, because an environment can be larger than any message. */
static int write_strings(const struct keeper *keeper)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return -ENOMEM;
    fprintf(stream, "%s%c", keeper->request.python ? keeper->request.python : "", 0);
    put_list(stream, &keeper->job.environment);
    put_list(stream, &keeper->settings.options);
    put_list(stream, &keeper->notices);
    bool failed = ferror(stream);
    if (fclose(stream) || failed)
        return -ENOMEM;
    AUTO_FD file = TRY((int)host_result(memfd_create("visit", MFD_CLOEXEC)));
    TRY(write_whole(file, text, size));
    return take_fd(&file);
}

int visit_open(struct keeper *keeper, struct client *client, struct keeper_answer *answer,
               struct channel_fds *fds)
{
    CLEANUP(channel_close_fds) struct channel_fds theirs = {0};
    while (fds->count < VISIT_FD_STRINGS) {
        int pair[2];
        TRY((int)host_result(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair)));
        fds->fds[fds->count++] = pair[0];
        theirs.fds[theirs.count++] = pair[1];
    }
    fds->fds[VISIT_FD_STRINGS] = TRY(write_strings(keeper));
    fds->count++;
    free(TAKE(client->mark));
    client->mark = network_mark(keeper);
    TRY(order(keeper, ORDER_VISIT, 0, &theirs));

    answer->limits = keeper->job.limits;
    answer->environment_count = (uint32_t)keeper->job.environment.count;
    answer->option_count = (uint32_t)keeper->settings.options.count;
    notices_clear(keeper);
    life_stir(keeper);
    return 0;
}
