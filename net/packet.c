#include "net/packet.h"

#include <string.h>
#include <unistd.h>

/* Less than this is not worth a trip to a pipe. */
enum { FETCH_STEP = 128 * KIB };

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

static size_t present(const struct packet *packet)
{
    return packet->size - packet->stream.absent;
}

int packet_fetch(struct packet *packet, size_t size)
{
    if (size <= present(packet))
        return 0;
    size_t step = MIN(MAX(size - present(packet), FETCH_STEP), packet->stream.absent);
    long got = read(packet->stream.pipe, packet->data + present(packet), step);
    packet->stream.absent -= (size_t)MAX(got, 0);
    return size <= present(packet) ? 0 : -EIO;
}

static long give_fetched(struct packet *packet, size_t start, size_t size, struct message *message)
{
    TRY(packet_fetch(packet, start + size));
    if (message->flags & MSG_TRUNC)
        io_skip(&message->io, size);
    else if (io_give(&message->io, packet->data + start, size) != (long)size)
        return -EFAULT;
    return (long)size;
}

long packet_give_run(struct packet *packet, size_t start, size_t size, struct message *message)
{
    size_t done = 0;
    if (!(message->flags & (MSG_PEEK | MSG_TRUNC)) && start + size >= present(packet) + FETCH_STEP) {
        done = (size_t)TRY(give_fetched(packet, start, present(packet) - start, message));
        size_t moved = io_fill(&message->io, packet->stream.pipe, size - done);
        packet->stream.absent -= moved;
        done += moved;
    }
    long rest = give_fetched(packet, start + done, size - done, message);
    return rest < 0 && !done ? rest : (long)done + MAX(rest, 0);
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

int packet_queue_fetch(struct packet_queue *queue, struct ledger *ledger)
{
    int error = 0;
    LIST_FOR_EACH(packet, &queue->packets, struct packet, link) {
        error = error ? error : packet_fetch(packet, packet->size);
        if (error)
            packet_queue_drop(queue, packet, ledger);
    }
    return error;
}
