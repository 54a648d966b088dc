#include "net/packet.h"

#include <string.h>

struct packet *packet_create(struct ledger *ledger, size_t capacity)
{
    struct packet *packet = ledger_alloc_raw(ledger, sizeof *packet + capacity);
    if (packet) {
        memset(packet, 0, sizeof *packet);
        packet->capacity = capacity;
    }
    return packet;
}

int packet_fill(struct packet *packet, struct io *io, size_t size)
{
    ASSERT(size <= packet->capacity - packet->size);
    if (io_take(io, packet->data + packet->size, size) != (long)size)
        return -EFAULT;
    packet->size += size;
    return 0;
}

long packet_give(const struct packet *packet, struct message *message)
{
    size_t size = MIN(packet->size, message->io.remaining);
    if (io_give(&message->io, packet->data, size) != (long)size)
        return -EFAULT;
    if (size < packet->size)
        message->result_flags |= MSG_TRUNC;
    return (long)(message->flags & MSG_TRUNC ? packet->size : size);
}

void packet_queue_add(struct packet_queue *queue, struct packet *packet)
{
    packet->arrived = clock_read(CLOCK_REALTIME);
    list_append(&queue->packets, &packet->link);
    queue->count++;
    queue->bytes += packet_unread(packet);
}

void packet_queue_remove(struct packet_queue *queue, struct packet *packet)
{
    list_remove(&packet->link);
    queue->count--;
    queue->bytes -= packet_unread(packet);
}

void packet_queue_drop(struct packet_queue *queue, struct packet *packet, struct ledger *ledger)
{
    packet_queue_remove(queue, packet);
    ledger_free(ledger, packet);
}

void packet_queue_clear(struct packet_queue *queue, struct ledger *ledger)
{
    LIST_FOR_EACH(packet, &queue->packets, struct packet, link)
        packet_queue_drop(queue, packet, ledger);
}
