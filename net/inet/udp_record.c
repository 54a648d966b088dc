#include "net/inet/udp.h"

static const struct field fields[] = {
    FIELD_ANY(struct udp_socket, corked),
    FIELD_WITHIN(struct udp_socket, send_coverage, 0, UINT16_MAX),
    FIELD_WITHIN(struct udp_socket, receive_coverage, 0, UINT16_MAX),
    FIELD_ANY(struct udp_socket, checks_coverage),
};

static const struct field header_fields[] = {
    FIELD_BYTES(struct packet, inet.source.address),
    FIELD_ANY(struct packet, inet.source.port),
    FIELD_BYTES(struct packet, inet.destination.address),
    FIELD_ANY(struct packet, inet.destination.port),
    FIELD_WITHIN(struct packet, inet.hop_limit, 0, UINT8_MAX),
    FIELD_WITHIN(struct packet, inet.traffic_class, 0, UINT8_MAX),
    FIELD_WITHIN(struct packet, inet.coverage, 0, UINT16_MAX),
};

static void save_datagram(struct saver *saver, const struct packet *packet)
{
    save_packet(saver, packet, 0);
    save_fields(saver, packet, header_fields);
}

static struct packet *restore_datagram(struct restorer *restorer)
{
    struct packet *packet = restore_packet(restorer, UINT16_MAX);
    restore_fields(restorer, packet, header_fields);
    return packet;
}

static void save_queue(struct saver *saver, const struct packet_queue *queue)
{
    save_number(saver, queue->count);
    LIST_FOR_EACH(packet, &queue->packets, struct packet, link)
        save_datagram(saver, packet);
}

static void restore_queue(struct restorer *restorer, struct packet_queue *queue)
{
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--)
        packet_queue_put_back(queue, restore_datagram(restorer));
}

static void save_udp(struct saver *saver, struct socket *socket)
{
    const struct udp_socket *self = udp_of(socket);
    save_inet(saver, &self->inet);
    save_fields(saver, self, fields);
    save_queue(saver, &socket->received);
    save_queue(saver, &self->bounced);
    save_number(saver, self->unfinished != NULL);
    if (self->unfinished)
        save_datagram(saver, self->unfinished);
}

static void restore_udp(struct restorer *restorer, struct socket *socket)
{
    struct udp_socket *self = udp_of(socket);
    restore_require(restorer,
                    !socket->closed && (socket->state == TCP_CLOSE || socket->state == TCP_ESTABLISHED));
    restore_inet(restorer, &self->inet);
    restore_fields(restorer, self, fields);
    restore_queue(restorer, &socket->received);
    restore_queue(restorer, &self->bounced);
    if (restore_number(restorer, 1))
        self->unfinished = restore_datagram(restorer);
}

const struct socket_record udp_record = {.save = save_udp, .restore = restore_udp};
