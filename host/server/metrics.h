/* The server's own figures, for Prometheus. */
#pragma once

#include "base/clock.h"
#include "host/server/exchange.h"

#include <stdatomic.h>

enum { STATUS_END = 600, DURATION_BUCKETS = 10 };

struct metrics {
    atomic_ulong requests[STATUS_END]; /* by status; 0 is for those that got no reply */
    atomic_ulong durations[DURATION_BUCKETS], microseconds;
    atomic_ulong created, expired, runs;
};

struct server;

void metrics_count_request(struct metrics *metrics, int status, nanoseconds duration);
int show_metrics(struct exchange *exchange, struct server *server);
