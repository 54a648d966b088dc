/* Sockets in a snapshot. A socket's record has what all have, and then its protocol's own part. */
#pragma once

#include "fs/file_record.h"
#include "net/socket.h"

struct socket_record {
    void (*save)(struct saver *saver, struct socket *socket);
    void (*restore)(struct restorer *restorer, struct socket *socket);

    /* The rest is optional. */
    void (*save_links)(struct saver *saver, struct socket *socket);
    void (*restore_links)(struct restorer *restorer, struct socket *socket);

    /* Whether it agrees with the sockets around it, once all have their links. */
    bool (*consistent)(struct socket *socket);
};

/* The objects of each are a `struct socket`. Only an open one is also a file. */
extern const struct object_kind open_socket_kind, closed_socket_kind;

/* `socket` may be NULL. */
void save_socket(struct saver *saver, struct socket *socket);

/* Each lends a socket, open or closed, or gives NULL. The second requires the family and type of `model`. */
struct socket *restore_socket(struct restorer *restorer);
struct socket *restore_socket_like(struct restorer *restorer, const struct socket *model);

/* A packet's bytes from `start` on, and when it came. A restored one has room for no more, and is on no
 * queue. */
void save_packet(struct saver *saver, const struct packet *packet, size_t start);
struct packet *restore_packet(struct restorer *restorer, size_t most);
void packet_queue_put_back(struct packet_queue *queue, struct packet *packet);

/* The queue of a protocol whose packets are nothing but bytes, and never empty. */
void save_plain_queue(struct saver *saver, const struct packet_queue *queue);
void restore_plain_queue(struct restorer *restorer, struct packet_queue *queue);

/* The options that differ from their defaults, by Linux's numbers. */
void save_options(struct saver *saver, const struct option_table *table, const void *settings);
void restore_options(struct restorer *restorer, const struct option_table *table, void *settings);

void save_credentials(struct saver *saver, const struct ucred *credentials);
void restore_credentials(struct restorer *restorer, struct ucred *credentials);
