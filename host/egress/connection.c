#include "host/egress/connection.h"

#include "base/scope.h"
#include "host/egress/dial.h"
#include "host/egress/pump.h"
#include "host/policy/sniff.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

enum { MAX_SNIFFED_NAMES = 16, LINK_BUFFER_BYTES = 4 * EGRESS_DATA_MAX };

struct connection {
    struct gateway *gateway;
    struct list node;
    char name[EGRESS_NAME_BYTES];
    uint16_t port;
    struct sniffer *sniffer; /* NULL if the policy has no say in it */
    struct strings sniffed;  /* the other names that it has used */
    bool sniffed_more;       /* than are listed */
    struct dial dial;
    struct pump pump;
};

static int deny_at_cap(struct gateway *gateway, const char *flag, const char *amount)
{
    tally_add(gateway->denied, "limit", flag, 1);
    record_hint(gateway->record, "the network stopped at its limit of %s; raise it with %s", amount, flag);
    return -EACCES;
}

static int deny_sending(struct gateway *gateway)
{
    char amount[64];
    snprintf(amount, sizeof amount, "%s sent", format_size(gateway->setup->options->max_sent).text);
    gateway->sent_too_much = true;
    return deny_at_cap(gateway, "--max-sent", amount);
}

static int check_caps(struct gateway *gateway)
{
    uint32_t most = gateway->setup->options->max_connections;
    if (gateway->sent_too_much)
        return deny_sending(gateway);
    if (most == UNLIMITED_CONNECTIONS || gateway->made < most)
        return 0;
    char amount[64];
    snprintf(amount, sizeof amount, "%u connection%s", most, most == 1 ? "" : "s");
    return deny_at_cap(gateway, "--max-connections", amount);
}

static void remember_name(struct connection *connection, const char *name)
{
    struct strings *sniffed = &connection->sniffed;
    if (!strcmp(name, connection->name))
        return;
    for (size_t i = 0; i < sniffed->count; i++)
        if (!strcmp(name, sniffed->items[i]))
            return;
    if (sniffed->count == MAX_SNIFFED_NAMES || strings_add(sniffed, "%s", name) < 0)
        connection->sniffed_more = true;
}

static bool judge(void *state, const char *name)
{
    struct connection *connection = state;
    const struct policy *policy = connection->gateway->setup->policy;
    bool allowed = policy_allows(policy, name, connection->port);
    if (allowed)
        remember_name(connection, name);
    else
        record_refusal(connection->gateway->record, policy, name, connection->port);
    return allowed;
}

static int sniff(struct connection *connection, const char **data, size_t *size)
{
    struct sniffer *sniffer = connection->sniffer;
    enum sniff_verdict verdict =
        *size ? sniffer_feed(sniffer, *data, *size, data, size) : sniffer_finish(sniffer, data, size);
    if (verdict == SNIFF_PASS)
        return 0;
    tally_add(connection->gateway->denied, verdict == SNIFF_DENIED_TLS ? "tls" : "http",
              sniffer_offence(sniffer), 1);
    return -EACCES;
}

static int filter(struct pump *pump, const char **data, size_t *size)
{
    struct connection *connection = CONTAINER_OF(pump, struct connection, pump);
    struct gateway *gateway = connection->gateway;
    if (connection->sniffer)
        TRY(sniff(connection, data, size));
    if (*size > gateway->setup->options->max_sent - gateway->sent)
        return deny_sending(gateway);
    gateway->sent += *size;
    return 0;
}

static void ended(struct pump *pump, bool failed)
{
    struct connection *connection = CONTAINER_OF(pump, struct connection, pump);
    pump->traffic->failed += failed;
    dial_cancel(&connection->dial);
    sniffer_free(connection->sniffer);
    strings_free(&connection->sniffed);
    list_remove(&connection->node);
    connection->gateway->open--;
    free(connection);
}

static void dialled(struct dial *dial, int result)
{
    struct connection *connection = CONTAINER_OF(dial, struct connection, dial);
    if (result < 0)
        pump_abort(&connection->pump, result);
    else
        pump_attach(&connection->pump, result, true);
}

static int create(struct gateway *gateway, const char *kind, const char *name, uint16_t port,
                  struct connection **result)
{
    static const struct pump_owner owner = {filter, ended};
    if (gateway->open == EGRESS_MAX_LINKS) {
        tally_add(gateway->denied, "limit", "open connections", 1);
        record_hint(gateway->record, "at most %d connections can be open at once", EGRESS_MAX_LINKS);
        return -EACCES;
    }
    struct traffic *traffic = record_allowed(gateway->record, kind, name, port);
    struct connection *connection = calloc(1, sizeof *connection);
    int ends[2];
    if (!connection || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends)) {
        free(connection);
        traffic->failed++;
        return -ENOBUFS;
    }
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){LINK_BUFFER_BYTES}, sizeof(int));
    connection->gateway = gateway;
    snprintf(connection->name, sizeof connection->name, "%s", name);
    connection->port = port;
    connection->dial =
        (struct dial){.gateway = gateway, .name = connection->name, .port = port, .done = dialled};
    connection->pump.loop = gateway->loop;
    connection->pump.owner = &owner;
    connection->pump.traffic = traffic;
    connection->pump.pipes_in_use = &gateway->pipes;
    pump_start(&connection->pump, ends[0]);
    list_append(&gateway->connections, &connection->node);
    gateway->open++;
    *result = connection;
    return ends[1];
}

static int create_outward(struct gateway *gateway, const char *kind, const char *name, uint16_t port,
                          struct connection **result)
{
    TRY(check_caps(gateway));
    int link = TRY(create(gateway, kind, name, port, result));
    gateway->made++;
    return link;
}

int connection_dial(struct gateway *gateway, const char *name, uint16_t port)
{
    struct connection *connection = NULL;
    int link = TRY(create_outward(gateway, "connect", name, port, &connection));
    connection->sniffer = sniffer_create(judge, connection);
    if (connection->sniffer)
        dial_start(&connection->dial);
    else
        pump_abort(&connection->pump, -ENOBUFS);
    return link;
}

int connection_to_connector(struct gateway *gateway, const char *name, uint16_t port)
{
    struct connection *connection = NULL;
    int link = TRY(create_outward(gateway, "connector", name, port, &connection));
    dialled(&connection->dial, connectors_open(gateway->setup->connectors, name));
    return link;
}

int connection_accept(struct gateway *gateway, int client, uint16_t host_port)
{
    struct connection *connection = NULL;
    int link = create(gateway, "publish", "127.0.0.1", host_port, &connection);
    if (link < 0)
        close_with_reset(client);
    else
        pump_attach(&connection->pump, client, false);
    return link;
}

/* A name that it may no longer use, or NULL. One that has used too many to list gets no benefit of the doubt.
 */
static const char *forbidden_name(const struct connection *connection)
{
    const struct policy *policy = connection->gateway->setup->policy;
    if (connection->sniffed_more || !policy_allows(policy, connection->name, connection->port))
        return connection->name;
    for (size_t i = 0; i < connection->sniffed.count; i++)
        if (!policy_allows(policy, connection->sniffed.items[i], connection->port))
            return connection->sniffed.items[i];
    return NULL;
}

void connections_review(struct gateway *gateway)
{
    LIST_FOR_EACH(connection, &gateway->connections, struct connection, node) {
        const char *name = connection->sniffer ? forbidden_name(connection) : NULL;
        if (!name)
            continue;
        tally_add(gateway->denied, "connect", record_target(name, connection->port).text, 1);
        record_refusal(gateway->record, gateway->setup->policy, name, connection->port);
        pump_abort(&connection->pump, connection->pump.upstream.fd < 0 ? -EACCES : -ECONNRESET);
    }
}

void connections_reset(struct gateway *gateway)
{
    LIST_FOR_EACH(connection, &gateway->connections, struct connection, node)
        pump_abort(&connection->pump, -ECONNRESET);
}
