#include "host/connector/worker/session.h"

#include "base/channel.h"
#include "base/scope.h"
#include "host/connector/worker/transfer.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"

struct session {
    const struct binding *binding;
    struct transfer *transfer;
    struct guest guest;
    struct http_request request;
    struct reply reply;
    char head[HEAD_BYTES];
};

/* The broker hears first, so the report has the denial even if the guest exits on reading it. */
static void deny(struct session *session, const char *subject, const char *cause)
{
    const struct http_request *request = &session->request;
    char denial[DENIAL_BYTES];
    snprintf(denial, sizeof denial, "%.32s %s" CONNECTOR_DOMAIN "%.*s", request->method,
             session->binding->name, (int)MIN(strcspn(request->target, "?"), 128), request->target);
    channel_send(CONNECTOR_CHANNEL, denial, strlen(denial), NULL, MSG_DONTWAIT);
    reply_refuse(&session->reply, "403 Forbidden", "refused %s: the %s %s", denial, subject, cause);
}

static bool permit(struct session *session)
{
    const struct http_request *request = &session->request;
    const char *fault = target_fault(request->target);
    if (!binding_allows_method(session->binding, request->method))
        deny(session, "method", "is not one that this connector allows");
    else if (fault)
        deny(session, "path", fault);
    else if (!binding_allows_path(session->binding, request->target))
        deny(session, "path", "is not one that this connector allows");
    else
        return true;
    return false;
}

/* True if the connection can carry another request. */
static bool serve_request(struct session *session)
{
    struct http_request *request = &session->request;
    struct reply *reply = &session->reply;
    request->method = NULL;
    reply_begin(reply, &session->guest, request, session->binding->secret);
    long size = guest_take_head(&session->guest, session->head);
    if (size == -EMSGSIZE)
        reply_refuse(reply, "431 Request Header Fields Too Large", "the request's head is over %d bytes",
                     HEAD_BYTES);
    if (size < 0)
        return false;
    const char *fault = http_request_parse(request, session->head, (size_t)size);
    if (fault) {
        reply_refuse(reply, "400 Bad Request", "%s", fault);
        return false;
    }
    if (!permit(session))
        return false;
    if (request->expects_continue && guest_send(&session->guest, CONTINUE, strlen(CONTINUE)) < 0)
        return false;
    return transfer_perform(session->transfer, &session->guest, request, reply) && !reply->last;
}

void session_serve(const struct briefing *briefing, int connection)
{
    AUTO_FREE struct session *session = calloc(1, sizeof *session);
    if (!session)
        return;
    session->binding = &briefing->binding;
    session->guest.fd = connection;
    session->guest.at = session->guest.end = session->guest.input;
    session->transfer = transfer_create(briefing);
    while (session->transfer && serve_request(session))
        continue;
    transfer_free(session->transfer);
    guest_finish(&session->guest);
}
