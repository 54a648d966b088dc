/* The parts that several protocols' records have. */
#include "net/record.h"

#include <string.h>

void save_packet(struct saver *saver, const struct packet *packet, size_t start)
{
    save_bytes(saver, packet->data + start, packet->size - start);
    save_number(saver, (uint64_t)MAX(packet->arrived, 0));
}

struct packet *restore_packet(struct restorer *restorer, size_t most)
{
    size_t size = 0;
    const void *bytes = restore_bytes(restorer, most, &size);
    struct packet *packet = restore_made(restorer, packet_create(restorer->ledger, size));
    memcpy(packet->data, bytes, size);
    packet->size = size;
    packet->arrived = (nanoseconds)restore_number(restorer, NEVER);
    return packet;
}

void packet_queue_put_back(struct packet_queue *queue, struct packet *packet)
{
    nanoseconds arrived = packet->arrived;
    packet_queue_add(queue, packet);
    packet->arrived = arrived;
}

void save_plain_queue(struct saver *saver, const struct packet_queue *queue)
{
    save_number(saver, queue->count);
    LIST_FOR_EACH(packet, &queue->packets, struct packet, link)
        save_packet(saver, packet, packet->consumed);
}

void restore_plain_queue(struct restorer *restorer, struct packet_queue *queue)
{
    for (size_t count = restore_count(restorer, SIZE_MAX); count; count--) {
        struct packet *packet = restore_packet(restorer, INT32_MAX);
        restore_require(restorer, packet->size);
        packet_queue_put_back(queue, packet);
    }
}

void save_options(struct saver *saver, const struct option_table *table, const void *settings)
{
    for (const struct option_row *row = table->rows; row < table->rows + table->count; row++) {
        struct option option = {.level = row->level, .name = row->name, .size = sizeof(int)};
        option_table_get(table, settings, &option);
        if (option.number == row->initial)
            continue;
        save_number(saver, (unsigned)option.name);
        save_number(saver, (unsigned)option.level);
        save_signed(saver, option.number);
    }
    save_number(saver, 0);
}

void restore_options(struct restorer *restorer, const struct option_table *table, void *settings)
{
    for (struct option option = {.size = sizeof(int)};
         (option.name = (int)restore_number(restorer, INT_MAX));) {
        option.level = (int)restore_number(restorer, INT_MAX);
        option.number = (int)restore_signed(restorer, INT_MIN, INT_MAX);
        restore_try(restorer, option_table_set(table, settings, &option));
    }
}

static const struct field credential_fields[] = {FIELD_WITHIN(struct ucred, pid, 0, INT_MAX),
                                                 FIELD_ANY(struct ucred, uid), FIELD_ANY(struct ucred, gid)};

void save_credentials(struct saver *saver, const struct ucred *credentials)
{
    save_fields(saver, credentials, credential_fields);
}

void restore_credentials(struct restorer *restorer, struct ucred *credentials)
{
    restore_fields(restorer, credentials, credential_fields);
}
