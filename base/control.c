#include "base/control.h"

#include "base/panic.h"

#include <string.h>

struct config config_from_body(const struct config_body *body)
{
    return (struct config){.limits = body->limits,
                           .platform = body->platform,
                           .console = body->console,
                           .trace = body->trace,
                           .summary = body->summary,
                           .collect = body->collect,
                           .flags = body->flags,
                           .mode = body->mode,
                           .files_only = body->files_only};
}

int control_send_fds(int channel, const struct control_message *message, const struct channel_fds *fds,
                     int flags)
{
    return channel_send(channel, message, sizeof message->header + message->body_size, fds, flags);
}

int control_send(int channel, const struct control_message *message, int flags)
{
    return control_send_fds(channel, message, NULL, flags);
}

int control_receive(int channel, struct control_message *message, int flags)
{
    return control_receive_fds(channel, message, NULL, flags);
}

int control_receive_fds(int channel, struct control_message *message, struct channel_fds *fds, int flags)
{
    long size = channel_receive(channel, message, offsetof(struct control_message, spare), fds, flags);
    if (size == 0)
        return -EPIPE;
    if (size < 0)
        return size == -EMSGSIZE ? -EPROTO : (int)size;
    if ((size_t)size < sizeof message->header) {
        if (fds)
            channel_close_fds(fds);
        return -EPROTO;
    }
    message->body_size = (size_t)size - sizeof message->header;
    ((char *)message)[size] = '\0';
    return 0;
}

void control_fill(struct control_message *message, struct control_header header, const void *body,
                  size_t body_size)
{
    ASSERT(body_size <= CONTROL_BODY_MAX);
    message->header = header;
    message->body_size = body_size;
    if (body_size)
        memcpy(message->body, body, body_size);
}
