#include "tests/unit/support/network.h"

#include "fs/fs.h"

#include <check.h>
#include <stdio.h>

enum { FILE_LIMIT = 1 << 20 };

static void note_denial(void *state, const char *kind, const char *target)
{
    struct network *network = state;
    network->denials++;
    (void)snprintf(network->last_denial, sizeof network->last_denial, "%s %s", kind, target);
}

void network_open(struct network *network)
{
    *network = (struct network){.ledger.limit = GIB, .fake = fake_caller()};
    ck_assert_int_eq(fs_create(&network->ledger, &network->loop, -1, &network->fs), 0);
    ck_assert_int_eq(
        net_create(&network->ledger, &network->loop, network->fs, note_denial, network, &network->net), 0);
    network->files = fdtable_create(&network->ledger);
}

void network_close(struct network *network)
{
    fdtable_put(network->files);
    net_destroy(network->net);
    fs_destroy(network->fs);
    ck_assert_uint_eq(network->ledger.charged, 0);
    ck_assert(loop_next_deadline(&network->loop) == NEVER);
}

int network_install(struct network *network, struct socket *socket)
{
    int fd = fd_install(network->files, &socket->file, false, 0, FILE_LIMIT);
    file_put(&socket->file);
    return fd;
}

struct socket *network_socket(struct network *network, int fd)
{
    AUTO_FILE file = fd_get(network->files, fd);
    return file ? socket_of(file) : NULL;
}

struct message network_message(struct network *network, void *buffer, size_t size)
{
    return (struct message){.io = io_guest(&network->fake.caller, ADDRESS_OF(buffer), size),
                            .flags = MSG_DONTWAIT,
                            .files = network->files,
                            .file_limit = FILE_LIMIT};
}

long network_pass(struct network *network, struct socket *socket, int passed)
{
    struct cmsghdr header = {CMSG_LEN(sizeof passed), SOL_SOCKET, SCM_RIGHTS};
    char control[CMSG_LEN(sizeof passed)];
    memcpy(control, &header, sizeof header);
    memcpy(control + sizeof header, &passed, sizeof passed);
    struct message message = network_message(network, "x", 1);
    message.control_in = control;
    message.control_size = sizeof control;
    return socket_send(socket, &message);
}
