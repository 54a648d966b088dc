/* Hands each byte to the reader of the stream's protocol, and keeps back what that reader has yet to judge.
 */
#include "host/policy/sniff.h"

#include "host/policy/sniff/http.h"
#include "host/policy/sniff/opening.h"
#include "host/policy/sniff/tls.h"

#include <stdlib.h>

struct sniffer {
    struct scan scan;
    struct opening opening;
    struct tls tls;
    struct http http;
    enum sniff_verdict verdict;
    size_t head_size; /* of what is being judged, of which the start may have gone upstream already */
    struct buffer held;
    struct buffer released; /* what the caller was last given, if it began with held bytes */
};

struct sniffer *sniffer_create(sniffer_judge *allowed, void *state)
{
    struct sniffer *sniffer = calloc(1, sizeof *sniffer);
    if (sniffer)
        sniffer->scan = (struct scan){.allowed = allowed, .state = state};
    return sniffer;
}

static void empty(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void sniffer_free(struct sniffer *sniffer)
{
    if (!sniffer)
        return;
    empty(&sniffer->opening.seen);
    empty(&sniffer->tls.messages);
    empty(&sniffer->http.line);
    empty(&sniffer->held);
    empty(&sniffer->released);
    free(sniffer);
}

static long read_known(struct sniffer *sniffer, const char *data, size_t size)
{
    if (sniffer->scan.protocol == SCAN_TLS)
        return tls_read(&sniffer->tls, &sniffer->scan, data, size);
    if (sniffer->scan.protocol == SCAN_HTTP)
        return http_read(&sniffer->http, &sniffer->scan, data, size);
    return (long)size;
}

static long read_opening(struct sniffer *sniffer, const char *data, size_t size)
{
    long used = TRY(opening_read(&sniffer->opening, &sniffer->scan, data, size));
    if (sniffer->scan.protocol == SCAN_OPENING)
        return used;
    struct buffer *seen = &sniffer->opening.seen;
    for (size_t at = 0; at < seen->size;)
        at += TRY(read_known(sniffer, seen->bytes + at, seen->size - at));
    sniffer->head_size = seen->size;
    empty(seen);
    sniffer->opening = (struct opening){0};
    return used;
}

/* How many of these bytes may go upstream. If any may, so may all that were held. */
static long read_all(struct sniffer *sniffer, const char *data, size_t size)
{
    struct scan *scan = &sniffer->scan;
    size_t cleared = 0;
    for (size_t at = 0; at < size;) {
        bool was_holding = scan->holding;
        /* A step ends at the bound, so that what is judged never depends on how the bytes were split. */
        size_t step = MIN(size - at, SCAN_HOLD_MAX + 1 - sniffer->head_size);
        bool opening = scan->protocol == SCAN_OPENING;
        step = (size_t)TRY(opening ? read_opening(sniffer, data + at, step)
                                   : read_known(sniffer, data + at, step));
        at += step;
        sniffer->head_size += opening ? 0 : step;
        if ((was_holding || scan->holding) && sniffer->head_size > SCAN_HOLD_MAX)
            return scan_refuse(scan, scan->protocol == SCAN_TLS ? "an oversized TLS handshake message"
                                                                : "an oversized HTTP request head");
        if (!scan->holding) {
            cleared = at;
            sniffer->head_size = 0;
        }
    }
    return (long)cleared;
}

static int pass_on(struct sniffer *sniffer, const char *data, size_t size, const char **out, size_t *out_size)
{
    size_t cleared = TRY(read_all(sniffer, data, size));
    if (cleared && sniffer->held.size) {
        TRY(scan_keep(&sniffer->scan, &sniffer->held, data, cleared));
        sniffer->released = sniffer->held;
        sniffer->held = (struct buffer){0};
    }
    if (cleared < size)
        TRY(scan_keep(&sniffer->scan, &sniffer->held, data + cleared, size - cleared));
    *out = sniffer->released.size ? sniffer->released.bytes : data;
    *out_size = sniffer->released.size ? sniffer->released.size : cleared;
    return 0;
}

static void deny(struct sniffer *sniffer)
{
    sniffer->verdict = sniffer->scan.protocol == SCAN_TLS ? SNIFF_DENIED_TLS : SNIFF_DENIED_HTTP;
}

enum sniff_verdict sniffer_feed(struct sniffer *sniffer, const char *data, size_t size, const char **out,
                                size_t *out_size)
{
    *out = "";
    *out_size = 0;
    empty(&sniffer->released);
    if (sniffer->verdict == SNIFF_PASS && pass_on(sniffer, data, size, out, out_size) < 0)
        deny(sniffer);
    return sniffer->verdict;
}

/* Only TLS and HTTP are ever held, and a server may take the end of the stream for the end of a head. */
enum sniff_verdict sniffer_finish(struct sniffer *sniffer, const char **out, size_t *out_size)
{
    *out = "";
    *out_size = 0;
    if (sniffer->verdict == SNIFF_PASS && sniffer->held.size) {
        scan_refuse(&sniffer->scan, sniffer->scan.protocol == SCAN_TLS ? "an unfinished TLS handshake message"
                                                                       : "an unfinished HTTP request");
        deny(sniffer);
    }
    return sniffer->verdict;
}

const char *sniffer_offence(const struct sniffer *sniffer)
{
    return sniffer->scan.offence;
}
