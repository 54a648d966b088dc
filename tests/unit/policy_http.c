/* The name check on HTTP, and on protocols that are neither HTTP nor TLS. */
#include "base/scope.h"
#include "host/policy/sniff/scan.h"
#include "tests/support/test.h"
#include "tests/unit/support/traffic.h"

#include <stdio.h>

#define HEAD(headers) "POST /path HTTP/1.1\r\nHost: good.test\r\n" headers "\r\n"
#define GOOD HEAD("")
#define EVIL "GET / HTTP/1.1\r\nHost: evil.test\r\n\r\n"
#define CHUNKED HEAD("Transfer-Encoding: Chunked\r\n")
#define UPGRADE HEAD("Connection: Upgrade\r\nUpgrade: websocket\r\n")
#define CONNECT "CONNECT good.test:443 HTTP/1.1\r\nHost: good.test:443\r\n\r\n"
#define FRAME "\x81\x85\x37\xfa\x21\x3d\x7f\x9f\n\x51\x58"
#define PREFACE "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"

TEST(requests_for_allowed_hosts_pass)
{
    static const char *const streams[] = {
        GOOD GOOD "\r\n" GOOD,
        "\r\n\n" GOOD,
        "GET / HTTP/1.0\r\n\r\n",
        "M-SEARCH * HTTP/1.1\r\nhOsT:\tA.Good.Test.:8080 \r\nX: \xff\r\nEmpty:\r\n\r\n",
        "GET HTTP://good.test:80?a@evil.test HTTP/1.1\r\nHost: good.test\r\n\r\n",
        HEAD("Content-Length: 0\r\n") HEAD("Content-Length: 35\r\n") EVIL GOOD,
        CHUNKED "23;a=b\r\n" EVIL "\r\nA\r\n0123456789\r\n000\r\nSum: 1\r\n\r\n" GOOD,
        UPGRADE FRAME FRAME,
        UPGRADE GOOD UPGRADE FRAME,
        CONNECT "SSH-2.0-x\r\n" FRAME,
    };
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        traffic_passes(streams[index], strlen(streams[index]));
}
END_TEST

TEST(a_bad_request_is_denied_wherever_it_comes_and_its_head_stays_behind)
{
    static const char *const before[] = {"",
                                         "\r\n",
                                         GOOD,
                                         HEAD("Content-Length: 2\r\n") "ab",
                                         CHUNKED "1\r\na\r\n0\r\n\r\n",
                                         UPGRADE,
                                         UPGRADE FRAME "\r\n",
                                         CONNECT};
    static const char *const cases[][2] = {
        {EVIL, "evil.test"},
        {"odd! / HTTP/1.1\r\nHost: evil.test\r\n\r\n", "evil.test"},
        {"GET / HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n", "127.0.0.1"},
        {"GET / HTTP/1.1\r\nHost: good.test:1,evil.test\r\n\r\n", "evil.test"},
        {"GET / HTTP/1.1\r\nHost:\r\n\r\n", "malformed host"},
        {"GET http://evil.test/ HTTP/1.1\r\nHost: good.test\r\n\r\n", "evil.test"},
        {"GET http://good.test:1@evil.test/ HTTP/1.0\r\n\r\n", "malformed host"},
        {"GET evil.test HTTP/1.0\r\n\r\n", "target"},
        {"CONNECT evil.test:443 HTTP/1.1\r\nHost: good.test\r\n\r\n", "evil.test"},
        {"CONNECT good.test:1 HTTP/1.0\r\nContent-Length: 1\r\n\r\n", "with a body"},
        {"GET / HTTP/1.1\r\n\r\n", "no Host"},
        {"GET /\r\nHost: evil.test\r\n\r\n", "request line"},
        {"GET\t/\tHTTP/1.1\r\n\r\n", "request line"},
        {"get  /a b http/1.1\r\n\r\n", "request line"},
        {"G\xffT / HTTP/1.1\r\n\r\n", "request line"},
        {"GET / HTTP/1.2\r\n\r\n", "request line"},
        {"GET / HTTP/1.1\nHost: good.test\n\n", "bare LF"},
        {"GET / HTTP/1.1\rHost: evil.test\r\r", "bare CR"},
        {"GET / HTTP/1.1\r\nHost: good.test\r\n", "unfinished"},
        {"GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "Transfer-Encoding"},
        {PREFACE, "HTTP/2"},
        {HEAD("Host: good.test\r\n"), "two Host"},
        {HEAD(" evil.test\r\n"), "folded"},
        {HEAD("Host : evil.test\r\n"), "malformed HTTP header"},
        {HEAD("X: \v\r\n"), "control character"},
        {HEAD("Content-Length: +1\r\n"), "Content-Length"},
        {HEAD("Content-Length: 1, 1\r\n"), "Content-Length"},
        {HEAD("Content-Length: 18446744073709551617\r\n"), "Content-Length"},
        {HEAD("Content-Length: 1\r\nContent-Length: 2\r\n"), "conflicting"},
        {HEAD("Content-Length: 0\r\nTransfer-Encoding: chunked\r\n"), "conflicting"},
        {HEAD("Transfer-Encoding: chunked\r\nContent-Length: 1\r\n"), "conflicting"},
        {HEAD("Transfer-Encoding: chunked, identity\r\n"), "Transfer-Encoding"},
    };
    for (size_t context = 0; context < COUNT_OF(before); context++)
        for (size_t index = 0; index < COUNT_OF(cases); index++) {
            char text[512];
            int size = snprintf(text, sizeof text, "%s%s", before[context], cases[index][0]);
            size_t passed = traffic_denied(text, size, SNIFF_DENIED_HTTP, cases[index][1]);
            ck_assert_uint_le(passed, strlen(before[context]) + strcspn(cases[index][0], "\r\n"));
        }
}
END_TEST

TEST(chunks_are_followed_strictly)
{
    static const char *const cases[][2] = {
        {CHUNKED "0x1\r\n", "chunk"},    {CHUNKED "\r\n", "chunk"},
        {CHUNKED "1 \r\n", "chunk"},     {CHUNKED "10000000000000000\r\n", "chunk"},
        {CHUNKED "1\r\nab", "chunk"},    {CHUNKED "1;a\n", "bare LF"},
        {CHUNKED "0\r\rGET", "bare CR"}, {CHUNKED "0\r\nHost: evil.test\r\n\r\n", "trailer"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        traffic_denied(cases[index][0], strlen(cases[index][0]), SNIFF_DENIED_HTTP, cases[index][1]);
}
END_TEST

TEST(a_request_cannot_hide_behind_its_size)
{
    static const char *const cases[][3] = {
        {"GET /", " HTTP/1.1\r\n", "oversized"},
        {"ODD /", " HTTP/1.1\r\n", "request line"},
        {"GET / HTTP/1.0\r\nX: ", "\r\n\r\n", "oversized"},
        {UPGRADE FRAME, EVIL, "request line"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        AUTO_FREE char *text = NULL;
        int size = OK(asprintf(&text, "%s%0*d%s", cases[index][0], 128 * 1024, 0, cases[index][1]));
        traffic_denied(text, size, SNIFF_DENIED_HTTP, cases[index][2]);
    }
}
END_TEST

TEST(a_line_that_ends_past_the_bound_is_not_judged)
{
    AUTO_FREE char *text = NULL;
    int size = OK(
        asprintf(&text, "GET / HTTP/1.1\r\nX: %0*d\r\nHost: evil.test\r\n\r\n", (int)SCAN_HOLD_MAX - 25, 0));
    traffic_denied(text, size, SNIFF_DENIED_HTTP, "oversized");
}
END_TEST

TEST(a_request_line_counts_towards_the_bound_even_if_it_has_gone_upstream)
{
    AUTO_FREE char *text = NULL;
    int size =
        OK(asprintf(&text, "ODD /%0*d HTTP/1.1\r\nHost: good.test\r\n\r\n", (int)SCAN_HOLD_MAX - 25, 0));
    traffic_denied(text, size, SNIFF_DENIED_HTTP, "oversized");
}
END_TEST

TEST(other_protocols_are_never_held)
{
#define BYTES(text)            \
    {                          \
        text, sizeof(text) - 1 \
    }
    static const struct {
        const char *data;
        size_t size;
    } streams[] = {
        BYTES("SSH-2.0-OpenSSH_9.2 Debian\r\n"),
        BYTES("EHLO evil.test\r\nDATA\r\n" EVIL),
        BYTES("ping"),
        BYTES("GET key\r\n"),
        BYTES("*1\r\n$4\r\nPING\r\n"),
        BYTES("\0\0\0\x08\x04\xd2\x16\x2f" EVIL),
        BYTES("\x16\x01\0\0\x07\0\0\0"),
        BYTES("CONNECT {}\r\n"),
        BYTES("{\"log\": \"GET / HTTP/1.1\"}\n"),
    };
    for (size_t index = 0; index < COUNT_OF(streams); index++)
        for (size_t size = 1; size <= streams[index].size; size++)
            traffic_passes(streams[index].data, size);
}
END_TEST

TEST(bodies_and_frames_pass_with_no_copy)
{
    static const char *const heads[] = {HEAD("Content-Length: 999999\r\n"), CHUNKED "fffff\r\n",
                                        UPGRADE "\x82"};
    static char body[256 * KIB];
    unsigned seed = 1;
    for (size_t at = 0; at < sizeof body; at++)
        body[at] = rand_r(&seed);
    for (size_t index = 0; index < COUNT_OF(heads); index++) {
        struct sniffer *sniffer = traffic_sniffer();
        const char *out;
        size_t size;
        sniffer_feed(sniffer, heads[index], strlen(heads[index]), &out, &size);
        ck_assert_int_eq(sniffer_feed(sniffer, body, sizeof body, &out, &size), SNIFF_PASS);
        ck_assert(out == body && size == sizeof body);
        sniffer_free(sniffer);
    }
}
END_TEST

TEST(mutated_requests_are_judged_alike_in_any_pieces)
{
    const char *text =
        HEAD("Content-Length: 2\r\n") "ab" CHUNKED "2;x\r\nab\r\n0\r\nA: b\r\n\r\n" CONNECT UPGRADE FRAME;
    traffic_mutate(text, strlen(text));
}
END_TEST
