#include "base/scope.h"
#include "host/keeper/process/keeper.h"

#include <string.h>
#include <sys/socket.h>

/* The record has room for only so many names, so it starts again whenever nobody could miss it. */
static void forget_if_unwatched(struct keeper *keeper)
{
    LIST_FOR_EACH(client, &keeper->clients, struct client, node)
        if (client->mark)
            return;
    if (keeper->denied.size)
        memset(&keeper->denied, 0, sizeof keeper->denied);
    if (keeper->record.allowed.size && egress_idle(&keeper->services.egress))
        memset(&keeper->record, 0, sizeof keeper->record);
}

struct network_mark *network_mark(struct keeper *keeper)
{
    egress_update_record(&keeper->services.egress);
    forget_if_unwatched(keeper);
    struct network_mark *mark = calloc(1, sizeof *mark);
    if (!mark)
        return NULL;
    mark->hints = keeper->record.hints;
    for (size_t i = 0; i < keeper->denied.size; i++)
        mark->denied[i] = keeper->denied.entries[i].count;
    for (size_t i = 0; i < keeper->record.allowed.size; i++) {
        mark->allowed[i] = keeper->record.allowed.entries[i].count;
        mark->traffic[i] = keeper->record.traffic[i];
    }
    return mark;
}

int network_tell(struct keeper *keeper, const struct client *client)
{
    static struct network_news news;
    const struct network_mark *mark = client->mark;
    const struct egress_record *record = &keeper->record;
    if (!mark)
        return -EINVAL;
    egress_update_record(&keeper->services.egress);
    news.hint[0] = '\0';
    if (record->hints != mark->hints)
        memcpy(news.hint, record->hint, sizeof news.hint);

    struct network_row *row = news.rows;
    for (size_t i = 0; i < keeper->denied.size; i++) {
        *row = (struct network_row){.entry = keeper->denied.entries[i], .denied = true};
        row->entry.count -= mark->denied[i];
        row += row->entry.count != 0;
    }
    for (size_t i = 0; i < record->allowed.size; i++) {
        const struct traffic *now = &record->traffic[i], *then = &mark->traffic[i];
        *row = (struct network_row){
            .entry = record->allowed.entries[i],
            .traffic = {now->failed - then->failed, now->sent - then->sent, now->received - then->received}};
        row->entry.count -= mark->allowed[i];
        row += row->entry.count || row->traffic.failed || row->traffic.sent || row->traffic.received;
    }
    return channel_send(client->link, &news, (size_t)((char *)row - (char *)&news), NULL, MSG_DONTWAIT);
}

/* The connections made, the bytes sent, and whether that cap was reached. */
void network_load_usage(struct keeper *keeper)
{
    struct gateway *gateway = &keeper->services.egress.gateway;
    AUTO_FREE char *text = NULL;
    if (store_read(keeper->place.folder, USAGE_FILE, &text) < 0)
        return;
    char *next;
    gateway->made = keeper->stored_made = strtoull(text, &next, 10);
    gateway->sent = keeper->stored_sent = strtoull(next, &next, 10);
    gateway->sent_too_much = strtoull(next, NULL, 10);
}

void network_store_usage(struct keeper *keeper, bool last)
{
    const struct egress_options *options = &keeper->request.network;
    const struct gateway *gateway = &keeper->services.egress.gateway;
    bool capped = options->max_connections != UNLIMITED_CONNECTIONS || options->max_sent != UINT64_MAX;
    if (!capped || (!last && gateway->made == keeper->stored_made && gateway->sent == keeper->stored_sent))
        return;
    struct path text = path_format("%lu %lu %d\n", gateway->made, gateway->sent, gateway->sent_too_much);
    if (store_write(keeper->place.folder, USAGE_FILE, text.text, place_is_durable(&keeper->place)) < 0)
        return;
    keeper->stored_made = gateway->made;
    keeper->stored_sent = gateway->sent;
}
