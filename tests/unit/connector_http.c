#include "host/connector/worker/mask.h"
#include "host/connector/worker/reply.h"
#include "tests/support/test.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *parse(struct http_request *request, const char *text)
{
    static char head[HEAD_BYTES + 1];
    size_t size = http_head_size(text, strlen(text));
    ck_assert_uint_eq(size, strlen(text));
    return http_request_parse(request, memcpy(head, text, size + 1), size);
}

TEST(a_request_is_split_into_its_parts)
{
    struct http_request request;
    ck_assert_ptr_null(parse(&request, "POST /v1?a=b HTTP/1.1\r\nX-A: \t one two \r\ncontent-length:12\r\n"
                                       "Expect: 100-Continue\r\nConnection: x, Close\r\n\r\n"));
    ck_assert_str_eq(request.method, "POST");
    ck_assert_str_eq(request.target, "/v1?a=b");
    ck_assert_str_eq(request.headers[0].value, "one two");
    ck_assert(request.body.remaining == 12 && request.expects_continue && request.last);
    ck_assert_uint_eq(http_head_size("GET / HTTP/1.1\r\n\r", 17), 0);
}
END_TEST

TEST(a_head_that_could_be_read_two_ways_is_refused)
{
    const char *heads[] = {
        "GET / HTTP/1.1\n\n",
        "GET  / HTTP/1.1\r\n\r\n",
        "GET /\r\n\r\n",
        "GET / HTTP/2.0\r\n\r\n",
        "GET / HTTP/1.1\r\nA : b\r\n\r\n",
        "GET / HTTP/1.1\r\nA: b\r\n c: d\r\n\r\n",
        "GET / HTTP/1.1\r\nA: b\rHost: c\r\n\r\n",
        "HEAD / HTTP/1.1\r\nContent-Length: 1\r\n\r\n",
        "PUT / HTTP/1.1\r\nContent-Length: +1\r\n\r\n",
        "PUT / HTTP/1.1\r\nContent-Length: 99999999999999999999\r\n\r\n",
        "PUT / HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 1\r\n\r\n",
        "PUT / HTTP/1.1\r\nContent-Length: 0\r\nTransfer-Encoding: chunked\r\n\r\n",
        "PUT / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n",
        "PUT / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
    };
    struct http_request request;
    for (size_t i = 0; i < COUNT_OF(heads); i++)
        ck_assert_msg(parse(&request, heads[i]), "%s", heads[i]);
}
END_TEST

TEST(headers_that_would_undo_a_check_stay_behind)
{
    const struct binding binding = {.header = "X-Api-Key"};
    struct http_request request;
    ck_assert_ptr_null(parse(&request, "GET / HTTP/1.1\r\nConnection: a, X-Hop\r\n\r\n"));
    const char *dropped[] = {"x-api-key", "X_API_KEY", "host", "x-hop", "X_HTTP_Method_Override", "Upgrade"};
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        ck_assert_msg(!http_request_forwards(&request, &binding, dropped[i]), "%s", dropped[i]);
    ck_assert(http_request_forwards(&request, &binding, "X-Hope"));
}
END_TEST

TEST(a_target_that_could_name_another_path_has_a_fault)
{
    const char *bad[] = {"",       "*",       "https://a.test/", "//a.test/", "/a/../b",   "/a/..",
                         "/a/./b", "/a/..?x", "/a/%2e%2E/b",     "/a/.%2e",   "/a/..;/b",  "/a/..%20/b",
                         "/a%2fb", "/a%5Cb",  "/a\\b",           "/a/%252e",  "/a/%c0%ae", "/a%00",
                         "/a%",    "/a%2",    "/a%/b",           "/a#b",      "/a//b",     "/\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(target_fault(bad[i]), "%s", bad[i]);
    const char *good[] = {"/", "/a/", "/a/.well-known", "/a..b", "/m:run", "/a%20%C3%A9", "/a?b=../%2f;//"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        ck_assert_msg(!target_fault(good[i]), "%s", good[i]);
}
END_TEST

TEST(methods_and_paths_match_whole_unless_they_end_in_a_star)
{
    const struct binding any = {0}, some = {.methods = "GET POST ", .paths = "/v1/* /health "};
    ck_assert(binding_allows_method(&any, "DELETE") && binding_allows_path(&any, "/x"));
    ck_assert(!binding_allows_method(&any, "TRACE") && !binding_allows_method(&any, "trace"));
    ck_assert(!binding_allows_method(&any, "CONNECT"));
    ck_assert(binding_allows_method(&some, "POST") && !binding_allows_method(&some, "POS"));
    ck_assert(binding_allows_path(&some, "/v1/") && binding_allows_path(&some, "/v1/a/b"));
    ck_assert(binding_allows_path(&some, "/health?a") && !binding_allows_path(&some, "/healthy"));
    ck_assert(!binding_allows_path(&some, "/v1") && !binding_allows_path(&some, "/v2?/v1/"));
}
END_TEST

/* Gives what follows the body, or NULL if it is malformed. */
static const char *decode(const char *text, size_t piece, char *out)
{
    struct body body = {.state = BODY_SIZE_START};
    while (*text && body.state != BODY_DONE) {
        long size = body_decode(&body, &text, text + strnlen(text, piece), out, 3);
        if (size < 0)
            return NULL;
        out += size;
    }
    *out = '\0';
    return text;
}

TEST(a_chunked_body_is_the_same_in_pieces_of_any_size)
{
    char out[64];
    for (size_t piece = 1; piece < 50; piece++) {
        ck_assert_str_eq(decode("2;a=b\r\nab\r\n0A\r\n0123456789\r\n0\r\nT: v\r\n\r\nGET", piece, out),
                         "GET");
        ck_assert_str_eq(out, "ab0123456789");
    }
    const char *bad[] = {"\r\n", "-1\r\n", "0x1\r\n", "1\na", "1\r\nab\r\n", "1;\n", "10000000000000000\r\n"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!decode(bad[i], 50, out), "%s", bad[i]);
}
END_TEST

TEST(a_secret_is_masked_wherever_the_stream_is_cut)
{
    const char text[] = "aaab-aab-aaabaaab\n\naaa";
    for (size_t piece = 1; piece < sizeof text; piece++) {
        struct mask mask = {.secret = "aaab"};
        char out[64];
        size_t used = 0;
        for (size_t at = 0; at < strlen(text); at += piece)
            used += mask_piece(&mask, text + at, strnlen(text + at, piece), out + used);
        out[used] = '\0';
        ck_assert_str_eq(out, "****-aab-********\n\n");
        ck_assert_uint_eq(mask.held, 3);
    }
}
END_TEST

TEST(a_reply_is_masked_and_framed_anew)
{
    int pair[2];
    OK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    static struct guest guest;
    static struct reply reply;
    guest.fd = pair[0];
    reply_begin(&reply, &guest, &(struct http_request){.method = "GET"}, "key");
    const char *lines[] = {"HTTP/1.1 103 Hints\r\n", "Link: a\r\n",           "\r\n", "HTTP/1.0 200 key\n",
                           "Echo: a key\r\n",        "Connection: close\r\n", "\r\n", "Trailing: key\r\n"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        ck_assert_int_eq(reply_add_line(&reply, lines[i], strlen(lines[i])), 0);
    ck_assert(!reply_add_body(&reply, "ke", 2) && !reply_add_body(&reply, "y k", 3) && !reply_end(&reply));
    char got[256] = "";
    OK(read(pair[1], got, sizeof got - 1));
    ck_assert_str_eq(got, "HTTP/1.1 200 ***\r\nEcho: a ***\r\nTransfer-Encoding: chunked\r\n\r\n"
                          "4\r\n*** \r\n1\r\nk\r\n0\r\n\r\n");
}
END_TEST
