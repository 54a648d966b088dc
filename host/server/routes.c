#include "host/server/routes.h"

#include "host/server/control.h"
#include "host/server/exchange_state.h"
#include "host/text/units.h"

#include <stdio.h>
#include <string.h>

/* So that one token cannot take all of REQUESTS_MAX. */
enum { SANDBOX_REQUESTS_MAX = 256 };

static int health(struct exchange *exchange, struct server *server)
{
    return exchange_reply(exchange, 204, NULL, NULL, 0);
}

static int describe_api(struct exchange *exchange, struct server *server)
{
    extern const char api_description[];
    return exchange_reply(exchange, 200, "application/json", api_description, strlen(api_description));
}

/* Each has one of the two handlers. Those of E2B's are also served with /v2 before them. */
static const struct control_route {
    const char *method, *path;
    int (*for_server)(struct exchange *exchange, struct server *server);
    int (*for_sandbox)(struct exchange *exchange, struct sandbox *sandbox);
} control_routes[] = {
    {"GET", "/health", .for_server = health},
    {"GET", "/metrics", .for_server = show_metrics},
    {"GET", "/openapi.json", .for_server = describe_api},
    {"POST", "/v1/run", .for_server = run_once},
    {"POST", "/sandboxes", .for_server = create_sandbox},
    {"GET", "/v2/sandboxes", .for_server = list_sandboxes},
    {"GET", "/sandboxes", .for_server = list_running},
    {"GET", "/sandboxes/{sandboxID}", .for_sandbox = get_sandbox},
    {"DELETE", "/sandboxes/{sandboxID}", .for_sandbox = delete_sandbox},
    {"POST", "/sandboxes/{sandboxID}/timeout", .for_sandbox = set_timeout},
    {"POST", "/sandboxes/{sandboxID}/connect", .for_sandbox = connect_sandbox},
    {"POST", "/sandboxes/{sandboxID}/resume", .for_sandbox = resume_sandbox},
    {"POST", "/sandboxes/{sandboxID}/pause", .for_sandbox = pause_sandbox},
    {"POST", "/sandboxes/{sandboxID}/fork", .for_sandbox = fork_sandbox},
    {"POST", "/sandboxes/{sandboxID}/snapshots", .for_sandbox = create_snapshot},
    {"PUT", "/sandboxes/{sandboxID}/network", .for_sandbox = update_network},
    {"GET", "/sandboxes/{sandboxID}/metrics", .for_sandbox = measure_sandbox},
    {"GET", "/snapshots", .for_server = list_snapshots},
    {"DELETE", "/templates/{templateID}", .for_server = delete_snapshot},
    {"GET", "/templates/aliases/{alias}", .for_server = find_template},
};

/* Looks for a route, and gathers the methods that the path would have taken. */
struct lookup {
    struct exchange *exchange;
    char allowed[64];
};

static bool path_matches(struct exchange *exchange, const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed])
        return !strcmp(pattern, path);
    if (strncmp(pattern, path, fixed) != 0)
        return false;
    size_t length = strcspn(path + fixed, "/");
    if (!length || length >= sizeof exchange->argument ||
        strcmp(strchr(pattern, '}') + 1, path + fixed + length) != 0)
        return false;
    *(char *)mempcpy(exchange->argument, path + fixed, length) = 0;
    return true;
}

static bool matches(struct lookup *lookup, const char *method, const char *pattern, const char *path)
{
    if (!path_matches(lookup->exchange, pattern, path))
        return false;
    size_t used = strlen(lookup->allowed);
    if (!strstr(lookup->allowed, method))
        snprintf(lookup->allowed + used, sizeof lookup->allowed - used, "%s%s", used ? ", " : "", method);
    return !strcmp(method, lookup->exchange->method);
}

static int refuse_route(struct lookup *lookup)
{
    struct exchange *exchange = lookup->exchange;
    if (lookup->allowed[0])
        exchange_add_header(exchange, "Allow", lookup->allowed);
    return exchange_fail(exchange, lookup->allowed[0] ? 405 : 404,
                         "%.20s %.200s is not an operation that Glovebox supports", exchange->method,
                         exchange->path);
}

/* For a request that has shown its key or token. */
static int admit(struct server *server, struct exchange *exchange)
{
    exchange->connection->trusted = true;
    if (server->stopping)
        return exchange_fail(exchange, 503, "the server is stopping");
    exchange->connection->busy = true;
    if (++server->requests > REQUESTS_MAX)
        return exchange_fail(exchange, 429, "the server has its limit of %d requests in progress",
                             REQUESTS_MAX);
    return 0;
}

static bool has_key(const struct server *server, const struct exchange *exchange)
{
    const char *authorization = exchange_header(exchange, "Authorization"),
               *key = exchange_header(exchange, "X-API-Key");
    if (!key && authorization && !strncasecmp(authorization, "Bearer ", strlen("Bearer ")))
        key = authorization + strlen("Bearer ");
    return secret_matches(server->settings.key, key);
}

static int serve_control(struct server *server, struct exchange *exchange, const struct control_route *route)
{
    if (route->for_server)
        return route->for_server(exchange, server);
    AUTO_SANDBOX sandbox = registry_find(&server->registry, exchange->argument);
    if (!sandbox)
        return exchange_fail(exchange, 404, "sandbox %s was not found", exchange->argument);
    memcpy(exchange->sandbox, sandbox->record.id, ID_BYTES);
    return route->for_sandbox(exchange, sandbox);
}

static int route_control(struct server *server, struct exchange *exchange)
{
    if (!has_key(server, exchange)) {
        exchange_add_header(exchange, "WWW-Authenticate", "Bearer");
        return exchange_fail(exchange, 401, "the key is missing or wrong; send it as X-API-Key");
    }
    TRY(admit(server, exchange));
    const char *path = exchange->path;
    bool versioned = starts_with(path, "/v2/sandboxes") || starts_with(path, "/v2/snapshots") ||
                     starts_with(path, "/v2/templates");
    struct lookup lookup = {.exchange = exchange};
    for (const struct control_route *route = control_routes;
         route < control_routes + COUNT_OF(control_routes); route++)
        if (matches(&lookup, route->method, route->path, path) ||
            (versioned && matches(&lookup, route->method, route->path, path + strlen("/v2"))))
            return serve_control(server, exchange, route);
    return refuse_route(&lookup);
}

/* Clients know a sandbox that is not there by this status and these words. */
static int refuse_absent(struct exchange *exchange, const char *how)
{
    return exchange_fail(exchange, 502, "The sandbox was not found%s", how);
}

static int have_running(struct exchange *exchange, struct sandbox *sandbox)
{
    if (sandbox_is_running(sandbox))
        return 0;
    HOLD(&sandbox->turn);
    const struct record *record = &sandbox->record;
    glovebox_error error;
    if (record->phase == PHASE_RUNNING)
        return 0;
    if (record->phase != PHASE_PAUSED || !record->auto_resume)
        return refuse_absent(
            exchange, record->phase == PHASE_PAUSED ? " running: it is paused, so connect to it first" : "");
    nanoseconds timeout = MIN(MAX(record->timeout, 60 * SECOND), sandbox->server->settings.lifetime);
    return lifecycle_run_for(sandbox, timeout, &error) < 0 ? exchange_fail_with(exchange, &error) : 0;
}

/* A pause may have come just before the handler used the sandbox, and so woke it again. */
static void check_for_pause(struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    sandbox->unsettled |= sandbox->record.phase == PHASE_PAUSED;
}

static int admit_to(struct exchange *exchange, struct sandbox *sandbox)
{
    HOLD(&sandbox->server->registry.lock);
    if (sandbox->requests >= SANDBOX_REQUESTS_MAX)
        return exchange_fail(exchange, 429, "the sandbox has its limit of %d requests in progress",
                             SANDBOX_REQUESTS_MAX);
    sandbox->requests++;
    exchange->admitted_to = sandbox_hold(sandbox);
    return 0;
}

static int route_guest(struct server *server, struct exchange *exchange, const char *id)
{
    AUTO_SANDBOX sandbox = registry_find(&server->registry, id);
    if (!sandbox)
        return refuse_absent(exchange, "");
    const struct record *record = &sandbox->record;
    memcpy(exchange->sandbox, record->id, ID_BYTES);
    const char *port_text = exchange_header(exchange, "E2b-Sandbox-Port");
    uint64_t port = ENVD_PORT;
    if (port_text && !parse_count(port_text, &port))
        port = 0;
    if (!secret_matches(record->access_token, exchange_header(exchange, "X-Access-Token")) &&
        (port == ENVD_PORT ||
         !secret_matches(record->traffic_token, exchange_header(exchange, "E2B-Traffic-Access-Token"))))
        return exchange_fail(exchange, 401,
                             "the sandbox's token is missing or wrong; send it as X-Access-Token");
    TRY(admit_to(exchange, sandbox));
    TRY(admit(server, exchange));
    if (port != ENVD_PORT && port != INTERPRETER_PORT)
        return exchange_fail(exchange, 501, "only ports %d and %d are served, and not a guest's own",
                             ENVD_PORT, INTERPRETER_PORT);
    struct lookup lookup = {.exchange = exchange};
    for (const struct guest_route *route = guest_routes; route->method; route++) {
        if (route->port != (int)port || !matches(&lookup, route->method, route->path, exchange->path))
            continue;
        TRY(have_running(exchange, sandbox));
        route->handle(exchange, sandbox);
        check_for_pause(sandbox);
        return 0;
    }
    return refuse_route(&lookup);
}

void route_request(struct server *server, struct exchange *exchange)
{
    const char *id = exchange_header(exchange, "E2b-Sandbox-Id");
    if (id)
        route_guest(server, exchange, id);
    else
        route_control(server, exchange);
}
