/* What the operator chose. It never changes once the server has started. */
#pragma once

#include "base/clock.h"
#include "host/cli/options.h"
#include "host/server/sandbox.h"
#include "host/server/secrets.h"
#include "host/text/strings.h"

struct server_settings {
    const char *listen;
    char *key;
    bool made_key;
    uint64_t max_sandboxes, max_stored;
    nanoseconds request_timeout, lifetime;

    const char *template; /* or NULL */
    char *policy;         /* JSON */
    struct strings words; /* the other options of a sandbox, each as --NAME=VALUE */
    uint64_t memory;
    struct command_limits limits;
};

/* `words` follow the command's name, and must outlast the settings. */
int server_settings_parse(struct server_settings *settings, char *const *words, struct problem *problem);
void server_settings_free(struct server_settings *settings);

/* New options that hold `words`. NULL when memory is short. */
glovebox_options *server_settings_options(const struct server_settings *settings);
