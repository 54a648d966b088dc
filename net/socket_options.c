/* The options at SOL_SOCKET. */
#include "net/interface.h"
#include "net/socket.h"

#include <string.h>

enum {
    DEFAULT_BUFFER = 212992,
    MAX_UNPRIVILEGED_PRIORITY = 6,
};

#define FLAG(name, field)                                                               \
    {                                                                                   \
        SOL_SOCKET, name, offsetof(struct socket_settings, field), OPTION_FLAG, 0, 0, 0 \
    }

static const struct option_row flag_rows[] = {
    FLAG(SO_REUSEADDR, reuse_address), FLAG(SO_REUSEPORT, reuse_port),      FLAG(SO_KEEPALIVE, keep_alive),
    FLAG(SO_BROADCAST, broadcast),     FLAG(SO_DONTROUTE, dont_route),      FLAG(SO_OOBINLINE, urgent_inline),
    FLAG(SO_NO_CHECK, no_check),       FLAG(SO_PASSCRED, pass_credentials),
};

const struct option_table socket_flags = {flag_rows, COUNT_OF(flag_rows)};

void socket_settings_reset(struct socket_settings *settings)
{
    *settings = (struct socket_settings){.low_water = 1,
                                         .send_buffer = DEFAULT_BUFFER,
                                         .receive_buffer = DEFAULT_BUFFER,
                                         .send_timeout = NEVER,
                                         .receive_timeout = NEVER};
}

/* Linux doubles the request, to leave room for its own overhead. */
static int buffer_size(int request, int least)
{
    return MAX((int)MIN((unsigned)request, MAX_BUFFER) * 2, least);
}

static int set_timeout(nanoseconds *timeout, const struct option *option)
{
    struct timeval time;
    TRY(option_read(option, &time, sizeof time));
    if (time.tv_usec < 0 || time.tv_usec >= SECOND / MICROSECOND)
        return -EDOM;
    if (time.tv_sec < 0)
        *timeout = 0;
    else if (!time.tv_sec && !time.tv_usec)
        *timeout = NEVER;
    else
        *timeout = from_timespec((struct timespec){time.tv_sec, time.tv_usec * MICROSECOND});
    return 0;
}

static int answer_timeout(struct option *option, nanoseconds timeout)
{
    struct timeval time = {0};
    if (timeout != NEVER)
        time = (struct timeval){timeout / SECOND, timeout % SECOND / MICROSECOND};
    return option_answer(option, &time, sizeof time);
}

static int set_linger(struct socket_settings *settings, const struct option *option)
{
    struct linger linger;
    TRY(option_read(option, &linger, sizeof linger));
    settings->linger.l_onoff = linger.l_onoff != 0;
    if (linger.l_onoff)
        settings->linger.l_linger = linger.l_linger;
    return 0;
}

static int set_device(struct socket_settings *settings, const struct option *option)
{
    char name[IFNAMSIZ] = "";
    memcpy(name, option->bytes, MIN(option->size, sizeof name - 1));
    if (*name && strcmp(name, LOOPBACK_NAME) != 0)
        return -ENODEV;
    if (settings->device)
        return -EPERM;
    settings->device = *name ? LOOPBACK_INDEX : 0;
    return 0;
}

static int set_number(struct socket *socket, const struct option *option)
{
    struct socket_settings *settings = &socket->settings;
    int number = option->number;
    switch (option->name) {
    case SO_SNDBUF:
        settings->send_buffer = buffer_size(number, MIN_SEND_BUFFER);
        settings->send_buffer_chosen = true;
        socket_wake(socket, WRITABLE);
        return 0;
    case SO_RCVBUF:
        settings->receive_buffer = buffer_size(number, MIN_RECEIVE_BUFFER);
        return 0;
    case SO_RCVLOWAT:
        settings->low_water = number < 0 ? INT_MAX : MAX(number, 1);
        socket_wake(socket, READABLE);
        return 0;
    case SO_TIMESTAMP:
    case SO_TIMESTAMPNS:
        settings->timestamp = number ? option->name : 0;
        return 0;
    case SO_PRIORITY:
        if (number < 0 || number > MAX_UNPRIVILEGED_PRIORITY)
            return -EPERM;
        settings->priority = number;
        return 0;
    case SO_DEBUG:
        return number ? -EACCES : 0;
    case SO_SNDBUFFORCE:
    case SO_RCVBUFFORCE:
    case SO_MARK:
        return -EPERM;
    default:
        return option_table_set(&socket_flags, settings, option);
    }
}

int socket_set_option(struct socket *socket, const struct option *option)
{
    if (option->level != SOL_SOCKET)
        return socket->ops->set_option ? socket->ops->set_option(socket, option) : -EOPNOTSUPP;

    switch (option->name) {
    case SO_BINDTODEVICE:
        return set_device(&socket->settings, option);
    case SO_LINGER:
        return set_linger(&socket->settings, option);
    case SO_RCVTIMEO:
        return set_timeout(&socket->settings.receive_timeout, option);
    case SO_SNDTIMEO:
        return set_timeout(&socket->settings.send_timeout, option);
    default:
        return option->size < sizeof(int) ? -EINVAL : set_number(socket, option);
    }
}

static int get_number(struct socket *socket, int name)
{
    const struct socket_settings *settings = &socket->settings;
    switch (name) {
    case SO_TYPE:
        return socket->type;
    case SO_DOMAIN:
        return socket->family;
    case SO_PROTOCOL:
        return socket->protocol;
    case SO_ERROR:
        return -socket_take_error(socket);
    case SO_ACCEPTCONN:
        return socket->state == TCP_LISTEN;
    case SO_SNDBUF:
        return settings->send_buffer;
    case SO_RCVBUF:
        return settings->receive_buffer;
    case SO_RCVLOWAT:
        return settings->low_water;
    case SO_SNDLOWAT:
        return 1;
    case SO_TIMESTAMP:
    case SO_TIMESTAMPNS:
        return settings->timestamp == name;
    case SO_PRIORITY:
        return settings->priority;
    case SO_BINDTOIFINDEX:
        return settings->device;
    case SO_DEBUG: /* only a privileged caller can change these */
    case SO_MARK:
    case SO_INCOMING_NAPI_ID: /* loopback has no device queue */
        return 0;
    default:
        return -ENOPROTOOPT;
    }
}

int socket_get_option(struct socket *socket, struct option *option)
{
    if (option->level != SOL_SOCKET)
        return socket->ops->get_option ? socket->ops->get_option(socket, option) : -EOPNOTSUPP;

    const struct socket_settings *settings = &socket->settings;
    switch (option->name) {
    case SO_BINDTODEVICE:
        if (settings->device && option->size < IFNAMSIZ)
            return -EINVAL;
        return option_answer(option, LOOPBACK_NAME, settings->device ? sizeof LOOPBACK_NAME : 0);
    case SO_LINGER:
        return option_answer(option, &settings->linger, sizeof settings->linger);
    case SO_RCVTIMEO:
        return answer_timeout(option, settings->receive_timeout);
    case SO_SNDTIMEO:
        return answer_timeout(option, settings->send_timeout);
    case SO_PEERCRED:
        return option_answer(option, &socket->peer_credentials, sizeof socket->peer_credentials);
    case SO_COOKIE:
        if (option->size < sizeof socket->inode)
            return -EINVAL;
        return option_answer(option, &socket->inode, sizeof socket->inode);
    default: {
        int number = get_number(socket, option->name);
        return number < 0 ? option_table_get(&socket_flags, settings, option)
                          : option_answer_number(option, number);
    }
    }
}
