/* What every kind of socket has in common: its file, its lifetime, its backlog and its way of waiting. */
#include "net/socket.h"

#include "fs/fs.h"
#include "net/interface.h"
#include "net/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/sysmacros.h>

enum { SOCKET_DEVICE_MINOR = 9 };

static long read_socket(struct file *file, struct io *io, int64_t *position)
{
    if (!io->remaining)
        return 0;
    struct message message = {.flags = io->nonblocking ? MSG_DONTWAIT : 0};
    io_hand_over(&message.io, io);
    long result = socket_receive(socket_of(file), &message);
    io_hand_over(io, &message.io);
    return result;
}

static long write_socket(struct file *file, struct io *io, int64_t *position)
{
    struct message message = {.flags = io->nonblocking ? MSG_DONTWAIT : 0};
    io_hand_over(&message.io, io);
    long result = socket_send(socket_of(file), &message);
    io_hand_over(io, &message.io);
    return result;
}

static size_t peek_socket(struct file *file, void *to, size_t capacity)
{
    struct socket *socket = socket_of(file);
    return socket->ops->peek ? socket->ops->peek(socket, to, capacity) : 0;
}

static void consume_socket(struct file *file, size_t size)
{
    socket_of(file)->ops->consume(socket_of(file), size);
}

static long ioctl_socket(struct file *file, struct caller *caller, unsigned request, guest_addr argument)
{
    struct socket *socket = socket_of(file);
    long count = socket->ops->count ? socket->ops->count(socket, request) : -ENOTTY;
    if (count == -ENOTTY)
        return interface_ioctl(caller, socket->family, request, argument);
    int answer = (int)TRY(count);
    return copy_out(caller, argument, &answer, sizeof answer);
}

static int stat_socket(struct file *file, struct stat *stat)
{
    struct socket *socket = socket_of(file);
    *stat = (struct stat){.st_dev = makedev(0, SOCKET_DEVICE_MINOR),
                          .st_ino = socket->inode,
                          .st_mode = S_IFSOCK | ACCESSPERMS,
                          .st_nlink = 1,
                          .st_uid = socket->uid,
                          .st_gid = socket->gid,
                          .st_blksize = PAGE_BYTES};
    return 0;
}

static unsigned poll_socket(struct file *file)
{
    struct socket *socket = socket_of(file);
    return socket->ops->poll(socket);
}

static void describe_socket(struct file *file, char *text, size_t capacity)
{
    (void)snprintf(text, capacity, "socket:[%" PRIu64 "]", socket_of(file)->inode);
}

static void release_socket(struct file *file)
{
    struct socket *socket = socket_of(file);
    socket->closed = true;
    socket->ops->close(socket);
    socket_put(socket);
}

static const struct file_ops socket_file_ops = {
    .kind = &open_socket_kind,
    .read = read_socket,
    .write = write_socket,
    .peek = peek_socket,
    .consume = consume_socket,
    .ioctl = ioctl_socket,
    .stat = stat_socket,
    .poll = poll_socket,
    .describe = describe_socket,
    .release = release_socket,
};

struct socket *socket_of(struct file *file)
{
    return file->ops == &socket_file_ops ? CONTAINER_OF(file, struct socket, file) : NULL;
}

struct socket *socket_allocate(struct net *net, const struct socket_ops *ops, struct socket_kind kind)
{
    struct socket *socket = ledger_alloc(net->ledger, ops->size);
    if (!socket)
        return NULL;
    *socket = (struct socket){.refs = REFCOUNT_ONE,
                              .ops = ops,
                              .net = net,
                              .family = kind.family,
                              .type = kind.type,
                              .protocol = kind.protocol,
                              .inode = kind.inode ? kind.inode : fs_next_inode_number(net->fs),
                              .uid = kind.uid,
                              .gid = kind.gid,
                              .state = TCP_CLOSE,
                              .peer_credentials = {.uid = (uid_t)-1, .gid = (gid_t)-1}};
    file_init(&socket->file, &socket_file_ops, O_RDWR);
    socket->file.queue = &socket->queue;
    socket_settings_reset(&socket->settings);
    list_append(&net->sockets, &socket->link);
    return socket;
}

struct socket *socket_allocate_like(const struct socket *model)
{
    struct socket_kind kind = {model->family, model->type, model->protocol, model->uid, model->gid, 0};
    return socket_allocate(model->net, model->ops, kind);
}

struct socket *socket_get(struct socket *socket)
{
    refcount_get(&socket->refs);
    return socket;
}

void socket_put(struct socket *socket)
{
    if (!socket || !refcount_put(&socket->refs))
        return;
    list_remove(&socket->link);
    ledger_free(socket->net->ledger, socket);
}

int socket_take_error(struct socket *socket)
{
    int error = socket->error;
    socket->error = 0;
    return -error;
}

unsigned socket_state_events(const struct socket *socket)
{
    return (socket->error ? POLLERR : 0) | (socket->shut & SHUT_RECEIVE ? READABLE | POLLRDHUP : 0) |
           (socket->shut == SHUT_BOTH ? POLLHUP : 0);
}

int socket_listen(struct socket *socket, struct caller *caller, int backlog)
{
    if (!socket->ops->listen)
        return -EOPNOTSUPP;
    TRY(socket->ops->listen(socket, caller));
    socket->backlog_limit = MIN((unsigned)backlog, MAX_BACKLOG);
    socket->ops->backlog_shrank(socket);
    return 0;
}

void socket_backlog_add(struct socket *listener, struct socket *connection)
{
    connection->unaccepted = true;
    list_append(&listener->backlog, &connection->backlog_link);
    listener->backlog_count++;
    socket_wake(listener, READABLE);
}

static void backlog_remove(struct socket *listener, struct socket *connection)
{
    list_remove(&connection->backlog_link);
    listener->backlog_count--;
    file_put(&connection->file);
}

static struct socket *backlog_first(const struct socket *listener)
{
    return LIST_FIRST_OF(&listener->backlog, struct socket, backlog_link);
}

void socket_backlog_clear(struct socket *listener)
{
    while (listener->backlog_count)
        backlog_remove(listener, backlog_first(listener));
}

int socket_await_connection(struct socket *listener, struct caller *caller, struct socket **connection)
{
    if (!listener->ops->listen)
        return -EOPNOTSUPP;
    struct patience patience = patience_to_receive(listener, caller, 0);
    while (!listener->backlog_count) {
        if (listener->state != TCP_LISTEN || (patience.timeout && listener->shut & SHUT_RECEIVE))
            return -EINVAL;
        TRY(patience_wait(&patience, &listener->queue, POLLIN));
    }
    *connection = backlog_first(listener);
    return 0;
}

void socket_accept(struct socket *listener, struct socket *connection)
{
    connection->unaccepted = false;
    backlog_remove(listener, connection);
    listener->ops->backlog_shrank(listener);
}

long socket_send(struct socket *socket, struct message *message)
{
    long result = socket->ops->send(socket, message);
    if (result == -EPIPE && socket->type == SOCK_STREAM && !(message->flags & MSG_NOSIGNAL))
        caller_signal(message->io.caller, SIGPIPE);
    return result;
}

long socket_receive(struct socket *socket, struct message *message)
{
    message->result_flags = message->flags & MSG_CMSG_CLOEXEC;
    return socket->ops->receive(socket, message);
}

size_t socket_receive_target(const struct socket *socket, const struct message *message)
{
    size_t size = message->io.remaining;
    size_t low_water = (size_t)socket->settings.low_water;
    low_water -= MIN(low_water, message->io.earlier);
    size_t target = message->flags & MSG_WAITALL ? size : MIN(size, low_water);
    return MAX(target, 1);
}

void socket_put_timestamp(const struct socket *socket, struct message *message, nanoseconds arrived)
{
    int kind = socket->settings.timestamp;
    if (!kind)
        return;
    int64_t time[2] = {arrived / SECOND, arrived % SECOND / (kind == SO_TIMESTAMP ? MICROSECOND : 1)};
    control_put(message, SOL_SOCKET, kind, time, sizeof time);
}

static bool may_block(const struct socket *socket, int flags)
{
    return !(flags & MSG_DONTWAIT) && !(socket->file.flags & O_NONBLOCK);
}

struct patience patience_to_send(const struct socket *socket, struct caller *caller, int flags)
{
    return (struct patience){caller, may_block(socket, flags) ? socket->settings.send_timeout : 0, 0};
}

struct patience patience_to_receive(const struct socket *socket, struct caller *caller, int flags)
{
    return (struct patience){caller, may_block(socket, flags) ? socket->settings.receive_timeout : 0, 0};
}

int patience_wait(struct patience *patience, struct wait_queue *queue, unsigned events)
{
    if (!patience->timeout)
        return -EAGAIN;
    if (!patience->deadline)
        patience->deadline = deadline_after(patience->timeout);

    int result = wait_queue_block(queue, patience->caller, events | POLLERR | POLLHUP, patience->deadline);
    if (result == -ETIMEDOUT)
        return -EAGAIN;
    return result == -ERESTARTSYS && patience->timeout != NEVER ? -EINTR : result;
}
