/* Making, naming, connecting and configuring sockets. */
#include "sentry/syscalls/sockets.h"

#include <fcntl.h>

enum { TYPE_MASK = 0xf, CREATION_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

int socket_behind(struct file *file, struct socket **socket)
{
    if (!file)
        return -EBADF;
    *socket = socket_of(file);
    return *socket ? 0 : -ENOTSOCK;
}

int socket_address_in(struct task *task, guest_addr from, int size, struct socket_address *address)
{
    if (size < 0 || (size_t)size > sizeof address->storage)
        return -EINVAL;
    *address = (struct socket_address){.size = (size_t)size, .storage = {0}};
    return size ? copy_in(&task->caller, &address->storage, from, address->size) : 0;
}

int socket_address_give(struct task *task, const struct socket_address *address, guest_addr to, int capacity,
                        guest_addr size_out)
{
    int size = (int)address->size;
    if (capacity < 0)
        return -EINVAL;
    if (capacity && size)
        TRY(copy_out(&task->caller, to, &address->storage, (size_t)MIN(capacity, size)));
    return copy_out(&task->caller, size_out, &size, sizeof size);
}

int socket_address_out(struct task *task, const struct socket_address *address, guest_addr to,
                       guest_addr size)
{
    int capacity = 0;
    TRY(copy_in(&task->caller, &capacity, size, sizeof capacity));
    return socket_address_give(task, address, to, capacity, size);
}

static int install(struct task *task, struct socket *socket, int flags)
{
    int fd = TRY(task_install_file(task, &socket->file, flags & SOCK_CLOEXEC));
    socket->file.flags |= flags & SOCK_NONBLOCK ? O_NONBLOCK : 0;
    return fd;
}

long sys_socket(struct task *task, int family, int type, int protocol)
{
    if (type & ~(TYPE_MASK | CREATION_FLAGS))
        return -EINVAL;
    struct socket *socket = NULL;
    int result = socket_create(task->kernel->net, &task->caller, family, type & TYPE_MASK, protocol, &socket);
    if (result < 0)
        return result == -EAFNOSUPPORT || result == -EPROTONOSUPPORT ? syscall_unsupported(task, result)
                                                                     : result;
    int fd = install(task, socket, type);
    file_put(&socket->file);
    return fd;
}

static int install_pair(struct task *task, struct socket *pair[2], int flags, guest_addr out)
{
    int fds[2] = {TRY(install(task, pair[0], flags))};
    fds[1] = install(task, pair[1], flags);
    int result = fds[1] < 0 ? fds[1] : copy_out(&task->caller, out, fds, sizeof fds);
    for (size_t i = 0; result < 0 && i < COUNT_OF(fds) && fds[i] >= 0; i++)
        fd_close(task->files, fds[i]);
    return result;
}

long sys_socketpair(struct task *task, int family, int type, int protocol, guest_addr out)
{
    if (type & ~(TYPE_MASK | CREATION_FLAGS))
        return -EINVAL;
    struct socket *pair[2];
    TRY(socket_create_pair(task->kernel->net, &task->caller, family, type & TYPE_MASK, protocol, pair));
    int result = install_pair(task, pair, type, out);
    file_put(&pair[0]->file);
    file_put(&pair[1]->file);
    return result;
}

static int read_request(struct task *task, guest_addr address, int size, struct address_request *request)
{
    request->caller = &task->caller;
    request->context = task->fs;
    return socket_address_in(task, address, size, &request->address);
}

long sys_bind(struct task *task, int fd, guest_addr address, int size)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    struct address_request request;
    TRY(socket_behind(file, &socket));
    TRY(read_request(task, address, size, &request));
    return socket->ops->bind(socket, &request);
}

long sys_connect(struct task *task, int fd, guest_addr address, int size)
{
    AUTO_FILE file = call_file(task, fd);
    if (!file)
        return -EBADF;
    struct socket *socket = NULL;
    struct address_request request;
    TRY(read_request(task, address, size, &request));
    TRY(socket_behind(file, &socket));
    return socket->ops->connect(socket, &request);
}

long sys_listen(struct task *task, int fd, int backlog)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    return socket_listen(socket, &task->caller, backlog);
}

static int give_name(struct task *task, struct socket *socket, bool peer, guest_addr out, guest_addr size)
{
    struct socket_address address;
    TRY(socket->ops->name(socket, peer, &address));
    return socket_address_out(task, &address, out, size);
}

long sys_accept4(struct task *task, int fd, guest_addr out, guest_addr size, int flags)
{
    AUTO_FILE file = call_file(task, fd);
    if (!file)
        return -EBADF;
    if (flags & ~CREATION_FLAGS)
        return -EINVAL;
    struct socket *listener = NULL;
    struct socket *connection = NULL;
    TRY(fd_lowest_free(task->files, 0, task->process->limits[RLIMIT_NOFILE].rlim_cur));
    TRY(socket_behind(file, &listener));
    TRY(socket_await_connection(listener, &task->caller, &connection));

    int accepted = TRY(install(task, connection, flags));
    int result = out ? give_name(task, connection, true, out, size) : 0;
    if (result < 0)
        fd_close(task->files, accepted);
    socket_accept(listener, connection);
    return result < 0 ? result : accepted;
}

long sys_accept(struct task *task, int fd, guest_addr out, guest_addr size)
{
    return sys_accept4(task, fd, out, size, 0);
}

static int get_name(struct task *task, int fd, bool peer, guest_addr out, guest_addr size)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    return give_name(task, socket, peer, out, size);
}

long sys_getsockname(struct task *task, int fd, guest_addr out, guest_addr size)
{
    return get_name(task, fd, false, out, size);
}

long sys_getpeername(struct task *task, int fd, guest_addr out, guest_addr size)
{
    return get_name(task, fd, true, out, size);
}

long sys_shutdown(struct task *task, int fd, int how)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    return socket->ops->shutdown ? socket->ops->shutdown(socket, how) : -EOPNOTSUPP;
}

static long option_result(struct task *task, int result)
{
    return result == -ENOPROTOOPT ? syscall_unsupported(task, result) : result;
}

long sys_setsockopt(struct task *task, int fd, int level, int name, guest_addr value, int size)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    if (size < 0)
        return -EINVAL;
    struct option option = {.level = level, .name = name, .size = (size_t)MIN(size, OPTION_MAX_BYTES)};
    if (size)
        TRY(copy_in(&task->caller, option.bytes, value, option.size));
    return option_result(task, socket_set_option(socket, &option));
}

long sys_getsockopt(struct task *task, int fd, int level, int name, guest_addr out, guest_addr size_in_out)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    int size = 0;
    TRY(socket_behind(file, &socket));
    TRY(copy_in(&task->caller, &size, size_in_out, sizeof size));
    if (size < 0)
        return -EINVAL;

    struct option option = {.level = level, .name = name, .size = (size_t)MIN(size, OPTION_MAX_BYTES)};
    TRY(option_result(task, socket_get_option(socket, &option)));
    size = (int)option.size;
    if (size)
        TRY(copy_out(&task->caller, out, option.bytes, option.size));
    return copy_out(&task->caller, size_in_out, &size, sizeof size);
}
