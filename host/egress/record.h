/* What the guest did on the network, in fixed space. A zeroed record is empty. Its text is raw. */
#pragma once

#include "base/egress.h"
#include "base/tally.h"

struct policy;

struct traffic {
    uint64_t failed, sent, received;
};

struct egress_record {
    struct tally allowed;
    struct traffic traffic[TALLY_MAX + 1]; /* for each entry of `allowed` */
    uint64_t hints;                        /* how many there have been */
    char hint[1024];                       /* the way round the latest denial that has one, or empty */
};

struct target_text {
    char text[EGRESS_NAME_BYTES + sizeof ":65535"];
};

/* NAME:PORT, or with port 0 just NAME. */
struct target_text record_target(const char *name, uint16_t port);

/* Counts one attempt. The result lasts as long as the record. */
struct traffic *record_allowed(struct egress_record *record, const char *kind, const char *name,
                               uint16_t port);

void record_hint(struct egress_record *record, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Hints at the rule that denied the name, or else at one that would allow it. The port is 0 if it is not
 * known. */
void record_refusal(struct egress_record *record, const struct policy *policy, const char *name,
                    uint16_t port);
