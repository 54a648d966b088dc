/* The requests that change a sandbox. */
#include "host/server/control.h"
#include "host/server/fields.h"
#include "host/server/network.h"
#include "host/text/units.h"

enum { DEFAULT_LIFETIME_SECONDS = 300, LONGEST_LIFETIME_SECONDS = INT32_MAX };

static int conclude(struct exchange *exchange, int result, const glovebox_error *error)
{
    return result < 0 ? exchange_fail_with(exchange, error) : exchange_reply(exchange, 204, NULL, NULL, 0);
}

int read_lifetime(struct exchange *exchange, const struct server *server, const cJSON *body,
                  nanoseconds *timeout)
{
    nanoseconds most = MIN(server->settings.lifetime, LONGEST_LIFETIME_SECONDS * SECOND);
    *timeout = MIN(DEFAULT_LIFETIME_SECONDS * SECOND, most);
    if (!member_of(body, "timeout"))
        return 0;
    double seconds = number_of(body, "timeout");
    if (seconds < 0 || seconds > (double)most / SECOND)
        return exchange_fail(exchange, 400,
                             "'timeout' takes seconds, from 0 to the operator's limit of %s (--lifetime)",
                             format_time(most).text);
    *timeout = (nanoseconds)(seconds * 1000) * MILLISECOND;
    return 0;
}

int delete_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    HOLD(&sandbox->turn);
    glovebox_error error;
    return conclude(exchange, lifecycle_remove(sandbox, &error), &error);
}

int delete_snapshot(struct exchange *exchange, struct server *server)
{
    AUTO_SANDBOX snapshot = registry_find_snapshot(&server->registry, exchange_argument(exchange));
    if (!snapshot)
        return exchange_fail(exchange, 404, "snapshot %s was not found", exchange_argument(exchange));
    return delete_sandbox(exchange, snapshot);
}

int set_timeout(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *body =
        read_fields(exchange, BODY_MAX, (const struct field[]){{"timeout", FIELD_NUMBER}, {0}});
    nanoseconds timeout;
    if (!member_of(body, "timeout"))
        return exchange_fail(exchange, 400, "'timeout' is needed");
    TRY(read_lifetime(exchange, sandbox->server, body, &timeout));
    HOLD(&sandbox->turn);
    if (sandbox->record.phase == PHASE_PAUSED)
        return exchange_fail(exchange, 409, "sandbox %s is paused; connect to it with a timeout",
                             sandbox->record.id);
    glovebox_error error;
    return conclude(exchange, lifecycle_run_for(sandbox, timeout, &error), &error);
}

static int take_up(struct exchange *exchange, struct sandbox *sandbox, bool only_paused)
{
    static const struct field fields[] = {
        {"timeout", FIELD_NUMBER}, {"memory", FIELD_ONLY_TRUE}, {"autoPause", FIELD_UNSUPPORTED}, {0}};
    const cJSON *body = read_fields(exchange, BODY_MAX, fields);
    nanoseconds timeout;
    TRY(body ? read_lifetime(exchange, sandbox->server, body, &timeout) : -1);
    HOLD(&sandbox->turn);
    bool running = sandbox->record.phase == PHASE_RUNNING;
    if (running && only_paused)
        return exchange_fail(exchange, 409, "sandbox %s is already running", sandbox->record.id);
    /* Connecting never shortens a life. */
    glovebox_error error;
    if ((!running || sandbox->record.ends < record_now() + timeout) &&
        lifecycle_run_for(sandbox, timeout, &error) < 0)
        return exchange_fail_with(exchange, &error);
    return exchange_reply_json(exchange, running ? 200 : 201, describe_sandbox(sandbox, true));
}

int connect_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    return take_up(exchange, sandbox, false);
}

int resume_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    return take_up(exchange, sandbox, true);
}

int pause_sandbox(struct exchange *exchange, struct sandbox *sandbox)
{
    if (!read_fields(exchange, BODY_MAX, (const struct field[]){{"memory", FIELD_ONLY_TRUE}, {0}}))
        return -1;
    HOLD(&sandbox->turn);
    glovebox_error error;
    return conclude(exchange, lifecycle_pause(sandbox, &error), &error);
}

int update_network(struct exchange *exchange, struct sandbox *sandbox)
{
    const cJSON *body = exchange_read_json(exchange, BODY_MAX);
    AUTO_JSON network = body ? network_from_request(exchange, body, NULL) : NULL;
    if (!network)
        return -1;
    HOLD(&sandbox->turn);
    glovebox_error error;
    return conclude(exchange, lifecycle_set_network(sandbox, network, &error), &error);
}
