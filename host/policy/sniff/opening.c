#include "host/policy/sniff/opening.h"

#include "host/policy/sniff/tls.h"

#include <ctype.h>
#include <string.h>

enum { VERSION_NAMED = sizeof "http/" - 1, VERSION_NUMBERED, VERSION_NOT };

/* Whatever some server splits a request line on. */
static bool is_blank(uint8_t byte)
{
    return byte <= ' ' || byte == 0x85 || byte == 0xa0;
}

static unsigned next_version(unsigned version, uint8_t byte)
{
    if (version < VERSION_NAMED)
        return tolower(byte) == "http/"[version] ? version + 1 : VERSION_NOT;
    return version != VERSION_NOT && (isdigit(byte) || byte == '.') ? VERSION_NUMBERED : VERSION_NOT;
}

/* A usual method and the start of a target. Some servers read headers after that even with no version. */
static bool starts_request(const struct buffer *line)
{
    static const char *const methods[] = {"GET",    "HEAD",    "POST",  "PUT",
                                          "DELETE", "OPTIONS", "PATCH", "TRACE"};
    static const char *const targets[] = {"/", "http:/", "https:/"};
    for (size_t method = 0; method < COUNT_OF(methods); method++) {
        size_t at = strlen(methods[method]);
        if (line->size <= at || memcmp(line->bytes, methods[method], at) != 0 || !is_blank(line->bytes[at]))
            continue;
        while (at < line->size && is_blank(line->bytes[at]))
            at++;
        for (size_t target = 0; target < COUNT_OF(targets); target++)
            if (line->size - at == strlen(targets[target]) &&
                !strncasecmp(line->bytes + at, targets[target], line->size - at))
                return true;
    }
    return false;
}

/* 1 if this byte shows that the line is meant as a request. */
static int read_line_byte(struct opening *opening, struct scan *scan, uint8_t byte)
{
    struct first_line *line = &opening->line;
    bool blank = is_blank(byte);
    bool version_ended = blank && line->in_word && line->words > 1 && line->version == VERSION_NUMBERED;
    bool first_slash = false;
    if (!blank) {
        if (!line->in_word) {
            line->words = MIN(line->words + 1, 4);
            line->version = 0;
        }
        line->version = next_version(line->version, byte);
        line->unfit |= line->words > 3 || (line->words == 1 && !is_token_byte(byte));
        first_slash = byte == '/' && line->words == 2 && !line->slashed;
        line->slashed |= first_slash;
    }
    line->in_word = !blank;
    line->unfit |= opening->seen.size >= SCAN_HOLD_MAX;
    if (line->unfit || !line->words)
        return version_ended;
    TRY(scan_keep(scan, &opening->seen, (const char *)&byte, 1));
    return version_ended || (line->words == 3 && line->version == VERSION_NAMED) ||
           (first_slash && starts_request(&opening->seen));
}

static int read_byte(struct opening *opening, struct scan *scan, uint8_t byte)
{
    if (!opening->not_tls) {
        opening->lead[opening->lead_size++] = byte;
        enum tls_likeness likeness = tls_likeness(opening->lead, opening->lead_size);
        if (likeness == TLS_CERTAIN) {
            scan->protocol = SCAN_TLS;
            opening->seen.size = 0;
            return scan_keep(scan, &opening->seen, (const char *)opening->lead, opening->lead_size);
        }
        opening->not_tls = likeness == TLS_UNLIKE;
    }
    if (TRY(read_line_byte(opening, scan, byte))) {
        scan->protocol = SCAN_HTTP;
        return opening->line.unfit ? scan_refuse(scan, "a malformed HTTP request line") : 0;
    }
    bool line_ended = byte == '\n' && opening->line.words;
    bool binary = !byte && opening->line.words <= 1;
    if ((line_ended || binary) && opening->not_tls && !scan->switched)
        scan->protocol = SCAN_OTHER;
    if (line_ended) {
        opening->line = (struct first_line){0};
        opening->seen.size = 0;
    }
    return 0;
}

long opening_read(struct opening *opening, struct scan *scan, const char *data, size_t size)
{
    size_t used = 0;
    while (used < size && scan->protocol == SCAN_OPENING) {
        char byte = data[used++];
        TRY(read_byte(opening, scan, byte));
        if (byte == '\n' || !opening->line.words)
            break;
    }
    return (long)used;
}
