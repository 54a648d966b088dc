/* What is kept of a sandbox beside its state. Dates are readings of CLOCK_REALTIME. */
#pragma once

#include "host/job/request.h"
#include "host/store/store.h"

#define SETTINGS_FILE "settings.json"

struct settings {
    struct strings options;          /* words of the command line; the network's rules are not among them */
    struct strings metadata;         /* KEY=VALUE */
    char template[STORE_NAME_BYTES]; /* or empty */
    nanoseconds created, expires;    /* the second may be NEVER */
    nanoseconds idle;                /* or NEVER */
};

/* `name` is the sandbox's, for messages. Call settings_free afterwards, even after a failure. */
int settings_read(int folder, const char *name, struct settings *settings, struct problem *problem);
int settings_write(int folder, const struct settings *settings, bool durable);
void settings_free(struct settings *settings);
