#include "net/egress/broker.h"

#include "base/channel.h"

#include <stdio.h>
#include <string.h>

/* Returns how much text came. */
static long ask(struct net *net, const struct egress_request *request, struct egress_answer *answer,
                struct channel_fds *fds)
{
    const long header = offsetof(struct egress_answer, text);
    if (channel_send(net->requests, request, sizeof *request, NULL, 0) < 0)
        return -ENETUNREACH;
    long size = channel_receive(net->requests, answer, sizeof *answer, fds, 0);
    return size < header ? -ENETUNREACH : size - header;
}

/* The padding is cleared too, because all of it is sent. */
static void prepare(struct egress_request *request, enum egress_operation operation, const char *name)
{
    memset(request, 0, sizeof *request);
    request->operation = operation;
    (void)snprintf(request->name, sizeof request->name, "%s", name);
}

int broker_allows(struct net *net, const char *name)
{
    struct egress_request request;
    struct egress_answer answer;
    prepare(&request, EGRESS_LOOKUP, name);
    TRY(ask(net, &request, &answer, NULL));
    return !answer.error;
}

int broker_dial(struct net *net, const char *name, uint16_t port)
{
    struct egress_request request;
    struct egress_answer answer;
    CLEANUP(channel_close_fds) struct channel_fds fds = {0};
    prepare(&request, EGRESS_CONNECT, name);
    request.port = port;
    TRY(ask(net, &request, &answer, &fds));
    TRY(answer.error);
    return fds.count ? fds.fds[--fds.count] : -ENOBUFS;
}

long net_read_policy(struct net *net, uint64_t offset, struct egress_answer *answer)
{
    struct egress_request request;
    prepare(&request, EGRESS_POLICY, "");
    request.offset = offset;
    long size = TRY(ask(net, &request, answer, NULL));
    return answer->error < 0 ? answer->error : size;
}
