/* A packet is one datagram, or a run of a stream's bytes, waiting to be received. It is charged to the
 * ledger, and belongs to the queue that it is on. */
#pragma once

#include "net/inet/address.h"

struct rights;
struct socket;

/* What a packet counts against a buffer's size besides its data, so that empty ones fill it too. */
enum { PACKET_OVERHEAD = 768 };

struct packet {
    struct list link;
    size_t size, capacity, consumed;
    nanoseconds arrived; /* by the real-time clock */
    union {
        struct {
            struct socket *sender; /* one reference; the packet counts against its send buffer */
            struct rights *rights;
            struct ucred credentials;
        } local;
        struct {
            struct endpoint source, destination;
            int hop_limit, traffic_class;
            int coverage; /* the bytes, header included, under UDP-Lite's checksum; 0 for all */
        } inet;
        struct {
            size_t absent; /* the last bytes of the packet, which are still in `pipe` */
            int pipe;      /* its link's */
        } stream;
    };
    char data[];
};

struct packet_queue {
    struct list packets;
    size_t count;
    size_t bytes; /* not yet consumed */
};

/* An empty packet, or NULL when memory is short. It goes back through ledger_free. */
struct packet *packet_create(struct ledger *ledger, size_t capacity);

/* Appends exactly `size` bytes, for which the packet has room, or gives -EFAULT and appends none. */
int packet_fill(struct packet *packet, struct io *io, size_t size);

/* Receives a whole datagram, dropping what does not fit. Returns what the call returns. */
long packet_give(const struct packet *packet, struct message *message);

/* For a run of a stream. A pipe gives its bytes in order, so call these on a queue's packets in order. */

/* Fetches absent bytes until `data` holds at least the first `size`. -EIO if the pipe lacks them. */
int packet_fetch(struct packet *packet, size_t size);

/* Receives `size` bytes from `start` on, as a call with these flags does, and returns how many. Without
 * MSG_PEEK the caller must consume them. */
long packet_give_run(struct packet *packet, size_t start, size_t size, struct message *message);

void packet_queue_add(struct packet_queue *queue, struct packet *packet);
void packet_queue_remove(struct packet_queue *queue, struct packet *packet);

/* Fetches all that is absent from a stream's queue. On failure it ends the queue at the gap. */
int packet_queue_fetch(struct packet_queue *queue, struct ledger *ledger);

/* For packets that own nothing but their memory. */
void packet_queue_drop(struct packet_queue *queue, struct packet *packet, struct ledger *ledger);
void packet_queue_clear(struct packet_queue *queue, struct ledger *ledger);

static inline struct packet *packet_queue_first(const struct packet_queue *queue)
{
    return LIST_FIRST_OF(&queue->packets, struct packet, link);
}

static inline size_t packet_queue_next_size(const struct packet_queue *queue)
{
    return queue->count ? packet_queue_first(queue)->size : 0;
}

static inline size_t packet_queue_cost(const struct packet_queue *queue)
{
    return queue->bytes + queue->count * PACKET_OVERHEAD;
}

static inline size_t packet_unread(const struct packet *packet)
{
    return packet->size - packet->consumed;
}
