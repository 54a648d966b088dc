/* What the server knows about a sandbox beyond what the library does. It is kept in the sandbox's metadata,
 * where it marks the sandbox as the server's and outlasts a restart. */
#pragma once

#include "base/clock.h"
#include "host/server/secrets.h"
#include "host/text/json.h"

#define RECORD_KEY "glovebox-serve"

/* Clients see only the middle three. */
enum sandbox_phase { PHASE_STARTING, PHASE_RUNNING, PHASE_PAUSED, PHASE_SNAPSHOT, PHASE_REMOVED, PHASE_END };

extern const char *const phase_names[PHASE_END];

enum { NAME_BYTES = 65, IDEMPOTENCY_KEY_BYTES = 256 };

struct record {
    char id[ID_BYTES], access_token[TOKEN_BYTES], traffic_token[TOKEN_BYTES];
    char template[NAME_BYTES];
    char source[ID_BYTES], name[NAME_BYTES]; /* of a snapshot */
    char idempotency_key[IDEMPOTENCY_KEY_BYTES];
    enum sandbox_phase phase;
    nanoseconds started, ends; /* on the real-time clock, in whole milliseconds */
    nanoseconds timeout;       /* the lifetime that it was last given */
    bool auto_pause, auto_resume;
    cJSON *metadata, *network; /* objects, which the record owns */
};

/* KEY=VALUE, for the library. The caller frees it. NULL when memory is short. */
char *record_print(const struct record *record);

/* False unless `text`, which may be NULL, is a whole record. */
bool record_parse(const char *text, struct record *record);
void record_free(struct record *record);

nanoseconds record_now(void);
