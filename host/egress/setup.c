#include "host/egress/setup.h"

#include "base/scope.h"

#include <string.h>

#define PROXY_VARIABLE "GLOVEBOX_PROXY"

enum { DNS_PORT = 53 };

/* The watch comes first, so that no change falls between the two. */
static int load_policy(struct egress_setup *setup, struct strings *warnings, struct problem *problem)
{
    const char *path = setup->options->policy;
    int error = path ? policy_watch_open(&setup->watch, path) : 0;
    if (error < 0 &&
        strings_add(warnings, "cannot watch --policy %s, so changes to it will have no effect: %s", path,
                    strerror(-error)) < 0)
        return OUT_OF_MEMORY(problem);
    return policy_load(&setup->options->rules, path, &setup->policy, problem);
}

int egress_setup_reload(struct egress_setup *setup, struct problem *problem)
{
    const char *path = setup->options->policy;
    if (!is_regular_file(path))
        return PROBLEM(problem, "%s is no longer a regular file", path);
    struct policy *policy = NULL;
    TRY(policy_load(&setup->options->rules, path, &policy, problem));
    policy_free(setup->policy);
    setup->policy = policy;
    return 0;
}

static int parse_pin(const char *text, struct pin *pin, struct problem *problem)
{
    AUTO_FREE char *copy = strdup(text);
    if (!copy)
        return OUT_OF_MEMORY(problem);
    char *rest = copy;
    const char *name = trim(strsep(&rest, "="));
    if (!rest)
        return PROBLEM(problem, "--resolve takes NAME=ADDR, such as db.example.com=10.0.0.5, not '%s'", text);
    if (!name_normalise(name, strlen(name), pin->name))
        return PROBLEM(problem, "--resolve %s: '%s' is not a host name, such as db.example.com", text, name);
    const char *address = trim(rest);
    if (!endpoint_parse_address(address, strlen(address), &pin->address))
        return PROBLEM(problem, "--resolve %s: '%s' is not an IPv4 or IPv6 address", text, address);
    return 0;
}

static int parse_pins(struct egress_setup *setup, struct problem *problem)
{
    const struct strings *pins = &setup->options->pins;
    if (pins->count && !(setup->pins = calloc(pins->count, sizeof *setup->pins)))
        return OUT_OF_MEMORY(problem);
    for (size_t i = 0; i < pins->count; i++)
        TRY(parse_pin(pins->items[i], &setup->pins[i], problem));
    return 0;
}

static int parse_dns(struct egress_setup *setup, struct problem *problem)
{
    const char *text = setup->options->dns;
    setup->dns.port = text ? DNS_PORT : 0;
    if (text && !endpoint_parse(text, &setup->dns))
        return PROBLEM(problem,
                       "--dns takes an address and maybe a port, such as 10.0.0.2 or [::1]:5353, not '%s'",
                       text);
    return 0;
}

static int parse_proxy(struct egress_setup *setup, struct problem *problem)
{
    const char *flag = setup->options->proxy;
    const char *url = flag ? flag : getenv(PROXY_VARIABLE);
    if (!url || !url[0])
        return 0;
    setup->route.proxy = url;
    setup->proxy = calloc(1, sizeof *setup->proxy);
    if (!setup->proxy)
        return OUT_OF_MEMORY(problem);
    const char *fault = proxy_parse(url, setup->proxy);
    if (fault)
        return PROBLEM(problem, "%s takes http://[USER:PASSWORD@]HOST:PORT, but %s",
                       flag ? "--proxy" : PROXY_VARIABLE, fault);
    return 0;
}

static int listen_on_loopback(uint16_t port)
{
    AUTO_FD fd = TRY((int)host_result(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
    union socket_address address = {
        .v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, &address.any, sizeof address.v4) || listen(fd, SOMAXCONN))
        return -errno;
    return take_fd(&fd);
}

static int publish(struct egress_setup *setup, const char *text, struct problem *problem)
{
    if (setup->published_count == MAX_PUBLISHED)
        return PROBLEM(problem, "--publish can be given at most %d times", MAX_PUBLISHED);
    struct published_port *port = &setup->published[setup->published_count];
    size_t length = strcspn(text, ":");
    const char *guest = text[length] ? text + length + 1 : text;
    if (!endpoint_parse_port(text, length, &port->host) ||
        !endpoint_parse_port(guest, strlen(guest), &port->guest))
        return PROBLEM(problem, "--publish takes [HOSTPORT:]GUESTPORT, each from 1 to 65535, not '%s'", text);
    port->listener = listen_on_loopback(port->host);
    if (port->listener < 0)
        return PROBLEM(problem, "--publish %s: cannot listen on 127.0.0.1:%u: %s", text, port->host,
                       strerror(-port->listener));
    setup->published_count++;
    return 0;
}

int egress_setup_create(const struct egress_options *options, struct egress_setup **result,
                        struct strings *warnings, struct problem *problem)
{
    struct egress_setup *setup = *result = malloc(sizeof *setup);
    if (!setup)
        return OUT_OF_MEMORY(problem);
    *setup = (struct egress_setup){
        .options = options, .watch.fd = -1, .route = {.pins = &options->pins, .dns = options->dns}};
    TRY(load_policy(setup, warnings, problem));
    TRY(parse_pins(setup, problem));
    TRY(parse_dns(setup, problem));
    TRY(parse_proxy(setup, problem));
    TRY(connectors_load(options->connectors, &setup->route, &setup->connectors, problem));
    for (size_t i = 0; i < options->published.count; i++)
        TRY(publish(setup, options->published.items[i], problem));
    return 0;
}

void egress_setup_free(struct egress_setup *setup)
{
    if (!setup)
        return;
    for (size_t i = 0; i < setup->published_count; i++)
        close(setup->published[i].listener);
    connectors_free(setup->connectors);
    free(setup->proxy);
    free(setup->pins);
    scope_close(&setup->watch.fd);
    policy_free(setup->policy);
    free(setup);
}
