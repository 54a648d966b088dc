#include "host/server/metrics.h"

#include "base/scope.h"
#include "host/server/log_queue.h"
#include "host/server/server.h"
#include "host/text/path.h"

#include <stdio.h>
#include <string.h>

static const unsigned bucket_milliseconds[DURATION_BUCKETS - 1] = {1,    5,    25,    100,   250,
                                                                   1000, 5000, 30000, 300000};

void metrics_count_request(struct metrics *metrics, int status, nanoseconds duration)
{
    size_t bucket = 0;
    while (bucket < COUNT_OF(bucket_milliseconds) && duration > bucket_milliseconds[bucket] * MILLISECOND)
        bucket++;
    metrics->durations[bucket]++;
    metrics->microseconds += (unsigned long)(duration / MICROSECOND);
    metrics->requests[status < STATUS_END ? status : 0]++;
}

static void introduce(FILE *page, const char *name, const char *type, const char *help)
{
    fprintf(page, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_figure(FILE *page, const char *name, unsigned long value, const char *help)
{
    introduce(page, name, ends_with(name, "_total") ? "counter" : "gauge", help);
    fprintf(page, "%s %lu\n", name, value);
}

static void print_requests(FILE *page, struct metrics *metrics)
{
    introduce(page, "glovebox_requests_total", "counter",
              "Requests that have ended, by status; 0 is no reply.");
    for (int status = 0; status < STATUS_END; status++)
        if (metrics->requests[status])
            fprintf(page, "glovebox_requests_total{status=\"%d\"} %lu\n", status, metrics->requests[status]);

    const char *name = "glovebox_request_duration_seconds";
    introduce(page, name, "histogram", "From a request's first line to the end of its reply.");
    unsigned long count = 0;
    for (size_t i = 0; i < COUNT_OF(bucket_milliseconds); i++) {
        count += metrics->durations[i];
        fprintf(page, "%s_bucket{le=\"%g\"} %lu\n", name, bucket_milliseconds[i] / 1e3, count);
    }
    count += metrics->durations[DURATION_BUCKETS - 1];
    fprintf(page, "%s_bucket{le=\"+Inf\"} %lu\n%s_sum %.6f\n%s_count %lu\n", name, count, name,
            (double)metrics->microseconds / 1e6, name, count);
}

static unsigned long resident_bytes(void)
{
    char text[128];
    const char *second = path_read_text("/proc/self/statm", text, sizeof text) ? strchr(text, ' ') : NULL;
    return second ? strtoul(second, NULL, 10) * PAGE_BYTES : 0;
}

int show_metrics(struct exchange *exchange, struct server *server)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *page = open_memstream(&text, &size);
    if (!page)
        return exchange_reply_json(exchange, 500, NULL);
    struct census census = registry_census(&server->registry);
    introduce(page, "glovebox_sandboxes", "gauge", "Sandboxes, by state.");
    for (enum sandbox_phase phase = PHASE_RUNNING; phase <= PHASE_SNAPSHOT; phase++)
        fprintf(page, "glovebox_sandboxes{state=\"%s\"} %zu\n", phase_names[phase], census.phases[phase]);
    print_figure(page, "glovebox_sandbox_capacity", server->settings.max_sandboxes,
                 "The value of --max-sandboxes.");
    print_figure(page, "glovebox_sandbox_places_taken", census.places,
                 "Running or starting sandboxes, and plain runs.");
    print_figure(page, "glovebox_sandboxes_created_total", server->metrics.created,
                 "Sandboxes made, forks included.");
    print_figure(page, "glovebox_sandboxes_expired_total", server->metrics.expired,
                 "Sandboxes removed or paused when their time was up.");
    print_figure(page, "glovebox_runs_total", server->metrics.runs, "Plain runs that were started.");
    print_figure(page, "glovebox_connections", server->connections.count, "Open connections.");
    print_figure(page, "glovebox_connections_cut_total", server->connections.cut,
                 "Connections closed for being idle or slow, or to make room.");
    print_figure(page, "glovebox_requests_in_progress", server->requests,
                 "Requests in progress, with this one.");
    print_figure(page, "glovebox_log_lines_dropped_total", log_queue_dropped(),
                 "Lines that standard error did not take in time.");
    print_requests(page, &server->metrics);
    print_figure(page, "process_resident_memory_bytes", resident_bytes(), "The server's own memory.");
    if (fclose(page))
        return exchange_reply_json(exchange, 500, NULL);
    return exchange_reply(exchange, 200, "text/plain; version=0.0.4", text, size);
}
