/* Sending and receiving on sockets. */
#include "sentry/syscalls/sockets.h"

enum { MAX_CONTROL_BYTES = 128 * KIB, MAX_MESSAGES = 1024 };

/* Laid out as struct msghdr, and with `moved` as struct mmsghdr. */
struct message_header {
    guest_addr name;
    int name_size;
    guest_addr segments;
    uint64_t segment_count;
    guest_addr control;
    uint64_t control_size;
    int flags;
};

struct batch_entry {
    struct message_header header;
    unsigned moved;
};

_Static_assert(sizeof(struct batch_entry) == sizeof(struct mmsghdr), "struct mmsghdr's layout");

#define FIELD(address, field) ((address) + offsetof(struct message_header, field))

static struct message message_for(struct task *task, struct io io, int flags)
{
    return (struct message){.io = io,
                            .flags = flags,
                            .context = task->fs,
                            .files = task->files,
                            .file_limit = task->process->limits[RLIMIT_NOFILE].rlim_cur};
}

static long send_message(struct task *task, struct socket *socket, struct message *message)
{
    io_begin(&message->io);
    if (message->io.earlier)
        message->control_size = 0; /* it went with the first byte */
    long result = io_end(&message->io, socket_send(socket, message));
    return result == -EOPNOTSUPP && socket->type == SOCK_STREAM && message->flags & (MSG_OOB | MSG_FASTOPEN)
               ? syscall_unsupported(task, result)
               : result;
}

static long receive_message(struct socket *socket, struct message *message)
{
    if (message->flags & MSG_PEEK) /* which can start again from the top */
        return socket_receive(socket, message);
    io_begin(&message->io);
    return io_end(&message->io, socket_receive(socket, message));
}

long sys_sendto(struct task *task, int fd, guest_addr buffer, size_t size, int flags, guest_addr address,
                int address_size)
{
    TRY(io_check_range(buffer, MIN(size, IO_MAX)));
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    struct message message = message_for(task, io_guest(&task->caller, buffer, size), flags);
    if (address)
        TRY(socket_address_in(task, address, address_size, &message.address));
    return send_message(task, socket, &message);
}

long sys_recvfrom(struct task *task, int fd, guest_addr buffer, size_t size, int flags, guest_addr address,
                  guest_addr address_size)
{
    TRY(io_check_range(buffer, MIN(size, IO_MAX)));
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    struct message message = message_for(task, io_guest(&task->caller, buffer, size), flags);
    long received = TRY(receive_message(socket, &message));
    if (address)
        TRY(socket_address_out(task, &message.address, address, address_size));
    return address || flags ? received : read_ahead_note(task, fd, received);
}

/* A guest's struct msghdr with its segments, which `message.io` points into. */
struct imported {
    struct message_header header;
    struct message message;
    struct io_segment segments[IO_MAX_SEGMENTS];
};

static int import(struct task *task, guest_addr from, int flags, struct imported *imported)
{
    struct message_header *header = &imported->header;
    TRY(copy_in(&task->caller, header, from, sizeof *header));
    if (!header->name)
        header->name_size = 0;
    if (header->name_size < 0)
        return -EINVAL;
    header->name_size = MIN(header->name_size, (int)sizeof(struct sockaddr_storage));
    if (header->segment_count > IO_MAX_SEGMENTS)
        return -EMSGSIZE;
    TRY(io_import_segments(&task->caller, imported->segments, header->segments, header->segment_count));
    imported->message =
        message_for(task, io_vector(&task->caller, imported->segments, header->segment_count), flags);
    imported->message.control_size = header->control_size;
    return 0;
}

static long send_with_control(struct task *task, struct socket *socket, struct message *message,
                              guest_addr from)
{
    struct ledger *ledger = &task->kernel->ledger;
    size_t size = message->control_size;
    if (!size)
        return send_message(task, socket, message);
    char *control = size < MAX_CONTROL_BYTES ? ledger_alloc_raw(ledger, size) : NULL;
    if (!control)
        return -ENOBUFS;
    message->control_in = control;
    long result = copy_in(&task->caller, control, from, size);
    if (!result)
        result = send_message(task, socket, message);
    ledger_free(ledger, control);
    return result;
}

/* Sets `*whole` if nothing of the message was left unsent. */
static long send_one(struct task *task, struct socket *socket, guest_addr from, int flags, bool *whole)
{
    UNZEROED struct imported imported;
    TRY(import(task, from, flags, &imported));
    TRY(socket_address_in(task, imported.header.name, imported.header.name_size, &imported.message.address));
    long sent = send_with_control(task, socket, &imported.message, imported.header.control);
    *whole = !imported.message.io.remaining;
    return sent;
}

static long receive_one(struct task *task, struct socket *socket, guest_addr at, int flags, int *result_flags)
{
    UNZEROED struct imported imported;
    TRY(import(task, at, flags, &imported));
    const struct message_header *header = &imported.header;
    struct message *message = &imported.message;
    message->control_out = header->control;
    long received = TRY(receive_message(socket, message));

    *result_flags = message->result_flags;
    if (header->name)
        TRY(socket_address_give(task, &message->address, header->name, header->name_size,
                                FIELD(at, name_size)));
    TRY(copy_out(&task->caller, FIELD(at, flags), result_flags, sizeof *result_flags));
    TRY(copy_out(&task->caller, FIELD(at, control_size), &message->control_used,
                 sizeof message->control_used));
    return received;
}

long sys_sendmsg(struct task *task, int fd, guest_addr header, int flags)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    return send_one(task, socket, header, flags, &(bool){false});
}

long sys_recvmsg(struct task *task, int fd, guest_addr header, int flags)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    return receive_one(task, socket, header, flags, &(int){0});
}

static int finish_entry(struct task *task, guest_addr entry, long result)
{
    unsigned moved = (unsigned)TRY(result);
    TRY(copy_out(&task->caller, entry + offsetof(struct batch_entry, moved), &moved, sizeof moved));
    return caller_yield(&task->caller);
}

long sys_sendmmsg(struct task *task, int fd, guest_addr entries, unsigned count, int flags)
{
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    long done = (long)task->caller.progress.steps;
    for (bool whole = true; whole && done < MIN(count, MAX_MESSAGES); done++) {
        guest_addr entry = entries + (uint64_t)done * sizeof(struct batch_entry);
        task->caller.progress.steps = (uint64_t)done;
        int result = finish_entry(task, entry, send_one(task, socket, entry, flags, &whole));
        if (result < 0)
            return done ? done : result;
    }
    return done;
}

/* As in Linux, the deadline is looked at only after each message, and an error that follows a message is
 * kept for the next call. */
static long receive_batch(struct task *task, struct socket *socket, guest_addr entries, unsigned count,
                          int flags, nanoseconds deadline)
{
    long done = (long)task->caller.progress.steps;
    while (done < MIN(count, INT_MAX)) {
        guest_addr entry = entries + (uint64_t)done * sizeof(struct batch_entry);
        task->caller.progress.steps = (uint64_t)done;
        int result_flags = 0;
        int result = finish_entry(task, entry, receive_one(task, socket, entry, flags, &result_flags));
        if (result < 0 && done && result != -EAGAIN && result != -ERESTARTSYS && result != -EINTR)
            socket->error = -result;
        if (result < 0)
            return done ? done : result;
        done++;
        if (flags & MSG_WAITFORONE)
            flags |= MSG_DONTWAIT;
        if (result_flags & MSG_OOB || monotonic_now() >= deadline)
            break;
    }
    return done;
}

long sys_recvmmsg(struct task *task, int fd, guest_addr entries, unsigned count, int flags,
                  guest_addr timeout)
{
    nanoseconds deadline = NEVER;
    struct timespec time;
    if (timeout) {
        TRY(copy_in(&task->caller, &time, timeout, sizeof time));
        if (!timespec_valid(time))
            return -EINVAL;
        deadline = task_deadline(task, from_timespec(time));
    }
    AUTO_FILE file = call_file(task, fd);
    struct socket *socket = NULL;
    TRY(socket_behind(file, &socket));
    if (!(flags & MSG_ERRQUEUE))
        TRY(socket_take_error(socket));

    long done = TRY(receive_batch(task, socket, entries, count, flags, deadline));
    if (done && timeout) {
        nanoseconds left = deadline - monotonic_now();
        time = to_timespec(MAX(left, 0));
        TRY(copy_out(&task->caller, timeout, &time, sizeof time));
    }
    return done;
}
