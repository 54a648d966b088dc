#include "host/server/routes.h"

const char envd_version[] = "0.5.7";

static int health(struct exchange *exchange, struct sandbox *sandbox)
{
    return exchange_reply(exchange, 204, NULL, NULL, 0);
}

const struct guest_route guest_routes[] = {
    {ENVD_PORT, "GET", "/health", health},
    {0},
};
