/* The handlers of requests that have shown the key. */
#pragma once

#include "host/server/lifecycle.h"

int create_sandbox(struct exchange *exchange, struct server *server);
int list_running(struct exchange *exchange, struct server *server);
int list_sandboxes(struct exchange *exchange, struct server *server);
int list_snapshots(struct exchange *exchange, struct server *server);
int delete_snapshot(struct exchange *exchange, struct server *server);
int find_template(struct exchange *exchange, struct server *server);
int run_once(struct exchange *exchange, struct server *server);

/* These get the sandbox that the path names. */
int get_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int delete_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int set_timeout(struct exchange *exchange, struct sandbox *sandbox);
int connect_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int resume_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int pause_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int fork_sandbox(struct exchange *exchange, struct sandbox *sandbox);
int create_snapshot(struct exchange *exchange, struct sandbox *sandbox);
int update_network(struct exchange *exchange, struct sandbox *sandbox);
int measure_sandbox(struct exchange *exchange, struct sandbox *sandbox);

/* What they share. */

/* The body's "timeout", or the default. */
int read_lifetime(struct exchange *exchange, const struct server *server, const cJSON *body,
                  nanoseconds *timeout);

/* Sets the variables of a member that is absent, or has been checked to be an object of strings. */
int set_variables(struct exchange *exchange, glovebox_options *options, const cJSON *body, const char *key);

/* These need the sandbox's turn or the registry's lock. The tokens are left out of lists. */
cJSON *describe_sandbox(const struct sandbox *sandbox, bool with_tokens);
cJSON *describe_snapshot(const struct sandbox *snapshot, bool with_tokens);
