#include "host/connector/worker/origin.h"

#include "base/channel.h"
#include "base/scope.h"
#include "host/egress/dial.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

/* The broker's dial, on a loop that lasts as long as it does. */
struct errand {
    struct loop loop;
    struct egress_record record;
    struct tally denied;
    struct gateway gateway;
    struct dial dial;
    struct watch guest;
    bool done;
    int result;
};

static void dialled(struct dial *dial, int result)
{
    struct errand *errand = CONTAINER_OF(dial, struct errand, dial);
    loop_unwatch(&errand->loop, &errand->guest);
    errand->done = true;
    errand->result = result;
}

static void guest_left(struct watch *watch, short events)
{
    struct dial *dial = &CONTAINER_OF(watch, struct errand, guest)->dial;
    dial_cancel(dial);
    dialled(dial, -ECANCELED);
}

/* The guest reads the problem, so a forbidden address is named only to the broker. */
static int explain(const struct errand *errand, struct problem *problem)
{
    if (errand->result == -EACCES && !errand->dial.proxy && *errand->record.hint) {
        char denial[DENIAL_BYTES];
        snprintf(denial, sizeof denial, "%.200s (forbidden address)", errand->dial.name);
        channel_send(CONNECTOR_CHANNEL, denial, strlen(denial), NULL, MSG_DONTWAIT);
        return PROBLEM(problem,
                       "its name leads to a forbidden address; if that is meant, pin it with --resolve");
    }
    if (*errand->record.hint)
        return PROBLEM(problem, "%s", errand->record.hint);
    return PROBLEM(problem, "cannot %s: %s", errand->dial.addresses.count ? "connect" : "look up its name",
                   strerror(-errand->result));
}

static int reach(struct egress_setup *setup, const struct binding *binding, int guest,
                 struct problem *problem)
{
    AUTO_FREE struct errand *errand = calloc(1, sizeof *errand);
    if (!errand)
        return OUT_OF_MEMORY(problem);
    errand->gateway = (struct gateway){.loop = &errand->loop,
                                       .setup = setup,
                                       .record = &errand->record,
                                       .denied = &errand->denied,
                                       .resolver = {.loop = &errand->loop, .server = &setup->dns}};
    errand->dial = (struct dial){
        .gateway = &errand->gateway, .name = binding->host, .port = binding->port, .done = dialled};
    errand->guest = (struct watch){guest, POLLHUP, guest_left};
    loop_watch(&errand->loop, &errand->guest);
    dial_start(&errand->dial);
    while (!errand->done)
        loop_wait(&errand->loop, NEVER);
    resolver_finish(&errand->gateway.resolver);
    return errand->result < 0 ? explain(errand, problem) : errand->result;
}

static int list_pins(const char *text, struct strings *pins, struct problem *problem)
{
    for (const char *end; (end = strchr(text, ',')) != NULL; text = end + 1)
        if (strings_add(pins, "%.*s", (int)(end - text), text) < 0)
            return OUT_OF_MEMORY(problem);
    return 0;
}

int origin_dial(const struct briefing *briefing, int guest, struct problem *problem)
{
    const struct route_flags *route = &briefing->route;
    CLEANUP(strings_free) struct strings pins = {0};
    CLEANUP(strings_free) struct strings warnings = {0};
    TRY(list_pins(route->pins, &pins, problem));
    const struct egress_options options = {
        .pins = pins, .dns = *route->dns ? route->dns : NULL, .proxy = *route->proxy ? route->proxy : NULL};
    struct egress_setup *setup = NULL;
    int result = egress_setup_create(&options, &setup, &warnings, problem);
    if (result == 0)
        result = reach(setup, &briefing->binding, guest, problem);
    egress_setup_free(setup);
    return result;
}
