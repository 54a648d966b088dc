#include "host/server/log.h"

#include "base/scope.h"
#include "host/server/exchange_state.h"
#include "host/server/log_queue.h"

#include <stdio.h>

bool json_add_date(cJSON *object, const char *key, nanoseconds date)
{
    struct tm parts;
    char text[40];
    gmtime_r(&(time_t){date / SECOND}, &parts);
    size_t length = strftime(text, sizeof text, "%FT%T", &parts);
    snprintf(text + length, sizeof text - length, ".%03dZ", (int)(date % SECOND / MILLISECOND));
    return json_add_text(object, key, text);
}

static cJSON *begin_line(const char *level, const char *event)
{
    cJSON *line = cJSON_CreateObject();
    json_add_date(line, "time", clock_read(CLOCK_REALTIME));
    json_add_text(line, "level", level);
    json_add_text(line, "event", event);
    return line;
}

static void end_line(cJSON *line, const char *sandbox, const char *message)
{
    if (sandbox && sandbox[0])
        json_add_text(line, "sandbox", sandbox);
    if (message)
        json_add_text(line, "message", message);
    AUTO_FREE char *text = json_print_line(line);
    cJSON_Delete(line);
    if (text)
        log_queue_add(text);
}

void log_event(const char *level, const char *event, const char *sandbox, const char *message)
{
    end_line(begin_line(level, event), sandbox, message);
}

void log_progress(void *sandbox, const char *line)
{
    log_event("info", "progress", sandbox, line);
}

void log_exchange(struct exchange *exchange)
{
    nanoseconds duration = monotonic_now() - exchange->began;
    metrics_count_request(&exchange->server->metrics, exchange->status, duration);
    cJSON *line = begin_line(exchange->status == 500 ? "error" : "info", "request");
    json_add_text(line, "request", exchange->summary);
    json_add_count(line, "status", (uint64_t)exchange->status);
    json_add_count(line, "ms", (uint64_t)(duration / MILLISECOND));
    json_add_count(line, "received", exchange->received);
    json_add_count(line, "sent", exchange->sent);
    if (exchange->aborted || !exchange->status)
        cJSON_AddTrueToObject(line, "cut_short");
    end_line(line, exchange->sandbox, exchange->failure);
}
