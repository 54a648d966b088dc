#include "host/policy/sniff/tls.h"

#include <string.h>

enum { RECORD_CHANGE_CIPHER = 20, RECORD_ALERT, RECORD_HANDSHAKE, RECORD_DATA, RECORD_HEARTBEAT };
enum { MAJOR_VERSION = 3, CLIENT_HELLO = 1, EXTENSION_SERVER_NAME = 0 };

/* The sizes of an encrypted Finished in TLS 1.2, over all cipher suites. */
enum { FINISHED_MIN = 32, FINISHED_MAX = 96 };

struct span {
    const uint8_t *bytes;
    size_t size;
};

static size_t big_endian(const uint8_t *bytes, size_t width)
{
    size_t value = 0;
    for (size_t index = 0; index < width; index++)
        value = value << 8 | bytes[index];
    return value;
}

static bool take(struct span *from, size_t size, struct span *part)
{
    if (size > from->size)
        return false;
    *part = (struct span){from->bytes, size};
    *from = (struct span){from->bytes + size, from->size - size};
    return true;
}

/* A length of `width` bytes, and then that many. */
static bool take_vector(struct span *from, size_t width, struct span *part)
{
    return take(from, width, part) && take(from, big_endian(part->bytes, width), part);
}

static int refuse_hello(struct scan *scan)
{
    return scan_refuse(scan, "a malformed TLS ClientHello");
}

static int judge_server_names(struct scan *scan, struct span extension)
{
    struct span list, type, name;
    if (!take_vector(&extension, 2, &list) || extension.size)
        return refuse_hello(scan);
    while (list.size) {
        if (!take(&list, 1, &type) || !take_vector(&list, 2, &name))
            return refuse_hello(scan);
        TRY(scan_judge(scan, (const char *)name.bytes, name.size));
    }
    return 0;
}

static int judge_hello(struct scan *scan, struct span hello)
{
    struct span version_and_random, session, ciphers, compression, extensions, type, extension;
    if (!take(&hello, 2 + 32, &version_and_random) || !take_vector(&hello, 1, &session) ||
        !take_vector(&hello, 2, &ciphers) || !take_vector(&hello, 1, &compression))
        return refuse_hello(scan);
    if (!hello.size)
        return 0;
    if (!take_vector(&hello, 2, &extensions) || hello.size)
        return refuse_hello(scan);
    while (extensions.size) {
        if (!take(&extensions, 2, &type) || !take_vector(&extensions, 2, &extension))
            return refuse_hello(scan);
        if (big_endian(type.bytes, 2) == EXTENSION_SERVER_NAME)
            TRY(judge_server_names(scan, extension));
    }
    return 0;
}

/* After ChangeCipherSpec comes either TLS 1.2's encrypted Finished or TLS 1.3's second ClientHello. A hello
 * cut and disguised to pass for a Finished gains nothing, since no handshake record may follow one. */
static bool is_finished(const struct tls *tls)
{
    const char *bytes = tls->messages.bytes;
    size_t size = tls->messages.size;
    return tls->cipher_changed && size == big_endian(tls->header + 3, 2) && size >= FINISHED_MIN &&
           size <= FINISHED_MAX && !(bytes[0] == CLIENT_HELLO && !bytes[1] && bytes[4] == MAJOR_VERSION);
}

static int end_handshake_record(struct tls *tls, struct scan *scan)
{
    if (is_finished(tls)) {
        tls->finished = true;
        tls->messages.size = 0;
        return 0;
    }
    struct span rest = {(const uint8_t *)tls->messages.bytes, tls->messages.size};
    struct span next = rest, type, body;
    while (take(&next, 1, &type) && take_vector(&next, 3, &body)) {
        if (type.bytes[0] == CLIENT_HELLO)
            TRY(judge_hello(scan, body));
        else if (!tls->greeted)
            return scan_refuse(scan, "TLS that does not start with a ClientHello");
        tls->greeted = true;
        rest = next;
    }
    if (rest.size < tls->messages.size)
        memmove(tls->messages.bytes, rest.bytes, rest.size);
    tls->messages.size = rest.size;
    return 0;
}

static int check_record_type(struct tls *tls, struct scan *scan, uint8_t type)
{
    if (type < RECORD_CHANGE_CIPHER || type > RECORD_HEARTBEAT)
        return scan_refuse(scan, "a malformed TLS record");
    if (type == RECORD_HANDSHAKE)
        return tls->finished ? scan_refuse(scan, "a TLS renegotiation") : 0;
    if (tls->messages.size)
        return scan_refuse(scan, "an interrupted TLS handshake message");
    if (!tls->greeted)
        return scan_refuse(scan, "TLS that does not start with a ClientHello");
    tls->cipher_changed |= type == RECORD_CHANGE_CIPHER;
    return 0;
}

static long read_header(struct tls *tls, struct scan *scan, const char *data, size_t size)
{
    if (!tls->header_size)
        TRY(check_record_type(tls, scan, data[0]));
    size_t used = MIN(size, TLS_HEADER_BYTES - tls->header_size);
    memcpy(tls->header + tls->header_size, data, used);
    tls->header_size += used;
    if (tls->header_size == TLS_HEADER_BYTES) {
        tls->header_size = 0;
        tls->remaining = big_endian(tls->header + 3, 2);
        if (!tls->remaining && tls->header[0] == RECORD_HANDSHAKE)
            return scan_refuse(scan, "an empty TLS handshake record");
    }
    return (long)used;
}

static long read_payload(struct tls *tls, struct scan *scan, const char *data, size_t size)
{
    size_t used = MIN(size, tls->remaining);
    tls->remaining -= used;
    if (tls->header[0] == RECORD_HANDSHAKE) {
        TRY(scan_keep(scan, &tls->messages, data, used));
        if (!tls->remaining)
            TRY(end_handshake_record(tls, scan));
    }
    return (long)used;
}

long tls_read(struct tls *tls, struct scan *scan, const char *data, size_t size)
{
    long used = tls->remaining ? read_payload(tls, scan, data, size) : read_header(tls, scan, data, size);
    bool inside_record = tls->header_size || tls->remaining;
    scan->holding = tls->messages.size || (inside_record && tls->header[0] == RECORD_HANDSHAKE);
    return used;
}

enum tls_likeness tls_likeness(const uint8_t *lead, size_t size)
{
    if (lead[0] < RECORD_CHANGE_CIPHER || lead[0] > RECORD_DATA)
        return TLS_UNLIKE;
    if (size >= 2 && lead[1] == MAJOR_VERSION)
        return TLS_CERTAIN;
    if (size <= TLS_HEADER_BYTES)
        return TLS_POSSIBLE;
    /* Some servers ignore the version of the first record, and skip a warning before the hello. */
    size_t length = big_endian(lead + 3, 2);
    bool hello = lead[0] == RECORD_HANDSHAKE && length && lead[TLS_HEADER_BYTES] == CLIENT_HELLO;
    return hello || (lead[0] == RECORD_ALERT && length == 2) ? TLS_CERTAIN : TLS_UNLIKE;
}
