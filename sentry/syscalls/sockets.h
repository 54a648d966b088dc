/* What the two files of socket handlers share. */
#pragma once

#include "net/socket.h"
#include "sentry/syscalls/syscalls.h"

/* The socket behind the result of fd_get: -EBADF for NULL, and -ENOTSOCK for another kind of file. */
int socket_behind(struct file *file, struct socket **socket);

int socket_address_in(struct task *task, guest_addr from, int size, struct socket_address *address);

/* Writes as much as `capacity` allows, and the address's full size to `size_out`. */
int socket_address_give(struct task *task, const struct socket_address *address, guest_addr to, int capacity,
                        guest_addr size_out);

/* The same, with the capacity read from `size`. */
int socket_address_out(struct task *task, const struct socket_address *address, guest_addr to,
                       guest_addr size);
