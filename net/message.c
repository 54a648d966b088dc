#include "net/message.h"

#include <string.h>

static size_t control_left(const struct message *message)
{
    return message->control_size - message->control_used;
}

int control_next(struct message *message, struct control *control)
{
    struct cmsghdr header;
    size_t left = control_left(message);
    if (left < sizeof header)
        return 0;
    const char *start = message->control_in + message->control_used;
    memcpy(&header, start, sizeof header);
    if (header.cmsg_len < sizeof header || header.cmsg_len > left)
        return -EINVAL;

    *control = (struct control){.level = header.cmsg_level,
                                .type = header.cmsg_type,
                                .data = start + sizeof header,
                                .size = header.cmsg_len - sizeof header};
    message->control_used += MIN(CMSG_ALIGN(header.cmsg_len), left);
    return 1;
}

int control_read(const struct control *control, void *value, size_t size)
{
    if (control->size != size)
        return -EINVAL;
    memcpy(value, control->data, size);
    return 0;
}

size_t control_room(const struct message *message)
{
    size_t left = message->control_out ? control_left(message) : 0;
    return left - MIN(left, sizeof(struct cmsghdr));
}

int control_put(struct message *message, int level, int type, const void *data, size_t size)
{
    size_t left = control_left(message);
    if (!message->control_out || left < sizeof(struct cmsghdr)) {
        message->result_flags |= MSG_CTRUNC;
        return 0;
    }
    size_t kept = MIN(size, control_room(message));
    if (kept < size)
        message->result_flags |= MSG_CTRUNC;

    struct cmsghdr header = {.cmsg_len = CMSG_LEN(kept), .cmsg_level = level, .cmsg_type = type};
    guest_addr place = message->control_out + message->control_used;
    TRY(copy_out(message->io.caller, place, &header, sizeof header));
    TRY(copy_out(message->io.caller, place + sizeof header, data, kept));
    message->control_used += MIN(CMSG_SPACE(size), left);
    return 0;
}

int control_put_number(struct message *message, int level, int type, int number)
{
    return control_put(message, level, type, &number, sizeof number);
}
