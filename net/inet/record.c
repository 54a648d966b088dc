#include "net/inet/inet.h"

static const struct field fields[] = {
    FIELD_BYTES(struct inet_socket, local.address),  FIELD_ANY(struct inet_socket, local.port),
    FIELD_BYTES(struct inet_socket, remote.address), FIELD_ANY(struct inet_socket, remote.port),
    FIELD_BYTES(struct inet_socket, chosen.address), FIELD_ANY(struct inet_socket, chosen.port),
};

void save_inet(struct saver *saver, const struct inet_socket *self)
{
    save_fields(saver, self, fields);
    save_options(saver, &inet_options, &self->settings);
}

void restore_inet(struct restorer *restorer, struct inet_socket *self)
{
    restore_fields(restorer, self, fields);
    restore_options(restorer, &inet_options, &self->settings);
}
