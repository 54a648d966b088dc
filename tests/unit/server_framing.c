#include "base/scope.h"
#include "host/server/guest/framing/envelope.h"
#include "host/server/guest/framing/guest_json.h"
#include "host/server/guest/framing/multipart.h"
#include "host/text/base64.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>

#define FORM "multipart/form-data; boundary=edge"
#define PART(parameters) "--edge\r\nContent-Disposition: form-data; " parameters "\r\n\r\n"

static bool note_begin(void *log, const char *name, const char *filename)
{
    fprintf(log, "<%s|%s>", name, filename ? filename : "none");
    return strcmp(name, "refused") != 0;
}

static bool note_data(void *log, const char *data, size_t size)
{
    return fwrite(data, 1, size, log) == size;
}

static bool note_end(void *log)
{
    return fputs("</>", log) >= 0;
}

/* In pieces of every size. */
static void must_read_as(const char *content_type, const char *body, const char *expected)
{
    static const struct multipart_sink sink = {note_begin, note_data, note_end};
    static struct multipart reader;
    size_t size = strlen(body), log_size;
    for (size_t step = 1; step <= size; step += 1 + step / 200 * 5000) {
        AUTO_FREE char *text = NULL;
        FILE *log = open_memstream(&text, &log_size);
        multipart_start(&reader, content_type, &sink, log);
        for (size_t at = 0; at < size; at += step)
            multipart_feed(&reader, body + at, MIN(step, size - at));
        if (!multipart_finish(&reader))
            fprintf(log, "!%s", reader.fault ? reader.fault : "stopped");
        fclose(log);
        ck_assert_str_eq(text, expected);
    }
}

TEST(parts_come_out_whole_however_the_body_is_split)
{
    must_read_as(FORM,
                 "ignored\r\n" PART("name=\"file\"; filename=\"a\"") "one\r\r\n--edg\r\n-\r\n" //
                 PART("name=file") "\r\n--edge--\r\nignored",
                 "<file|a>one\r\r\n--edg\r\n-</><file|none></>");
    must_read_as("multipart/form-data; charset=x; BOUNDARY=\"a b;c\"",
                 "--a b;c \r\ncontent-disposition:form-data;name=n\r\nX: y\r\n\r\n1\r\n--a b;c--",
                 "<n|none>1</>");
}

TEST(a_file_name_is_read_as_a_browser_writes_it)
{
    must_read_as(FORM, PART("filename=\"d/a\\; name=x %22%0A%41%\"; name=\"file\"") "\r\n--edge--",
                 "<file|d/a\\; name=x \"\n%41%></>");
}

TEST(a_malformed_body_is_refused_with_its_cause)
{
    must_read_as("multipart/form-data", "x", "!its Content-Type needs a boundary of 1 to 70 characters");
    must_read_as(FORM, PART("name=a") "cut", "<a|none>cut!it ends before its last boundary");
    must_read_as(FORM, "--edge\r\n\r\n", "!a part has no Content-Disposition");
    must_read_as(FORM, "--edgeX\r\n\r\n", "!a boundary has more after it on its line");
    must_read_as(FORM, PART("name=\"open"), "!a part has no name");
    must_read_as(FORM, PART("name=refused") "x\r\n--edge--", "<refused|none>!stopped");
    AUTO_FREE char *large = NULL;
    OK(asprintf(&large, "--edge\r\nX: %*s", MULTIPART_HEADERS_MAX, ""));
    must_read_as(FORM, large, "!a part's headers are over 16K");
}

TEST(a_request_is_exactly_one_plain_envelope)
{
    char body[] = ".....{}x";
    envelope_write_head(body, ENVELOPE_MESSAGE, 2);
    ck_assert_mem_eq(body, "\0\0\0\0\2{}", 7);
    for (size_t size = 0; size <= 8; size++)
        ck_assert_int_eq(envelope_check(body, size) == NULL, size == 7);
    ck_assert_str_eq(envelope_check("\1\0\0\0\0", 5), "compressed messages are not supported");
    ck_assert_ptr_nonnull(envelope_check("\2\0\0\0\0", 5));
    ck_assert_ptr_nonnull(envelope_check("\0\xff\xff\xff\xff{}", 7));
}

TEST(a_stream_of_envelopes_is_read_however_it_is_split)
{
    static const char stream[] = "\0\0\0\0\3one\0\0\0\0\0\0\0\0\0\4four\0\0\0\0\5large";
    for (size_t step = 1; step < sizeof stream; step++) {
        CLEANUP(envelope_reader_free) struct envelope_reader reader = {.most = 4};
        char read[32] = "", *end = read;
        for (size_t at = 0; at < sizeof stream - 1; at += step) {
            const char *data = stream + at;
            for (size_t size = MIN(step, sizeof stream - 1 - at); envelope_read(&reader, &data, &size);)
                end = stpcpy(stpcpy(end, reader.message), ",");
        }
        ck_assert_str_eq(read, "one,,four,");
        ck_assert_ptr_nonnull(strstr(reader.fault, "too large"));
    }
}

TEST(base64_has_the_standard_values)
{
    static const char *const encoded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    char text[16];
    for (size_t size = 0; size < COUNT_OF(encoded); size++) {
        base64_encode("foobar", size, text);
        ck_assert_str_eq(text, encoded[size]);
        ck_assert_int_eq(base64_decode(text, strlen(text), text), size);
        ck_assert(!memcmp(text, "foobar", size));
    }
    ck_assert_int_eq(base64_decode("-_8", 3, text), 2);
    ck_assert_mem_eq(text, "\xfb\xff", 2);
    static const char *const malformed[] = {"Z", "Zg=", "Z===", "====", "Zg==Zg==", "Zm 9", "Zm9\xff"};
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        ck_assert_int_eq(base64_decode(malformed[i], strlen(malformed[i]), text), -EINVAL);
}

TEST(output_is_quoted_as_ascii_however_it_is_split)
{
    static const char raw[] = "a\"\\\n\0\x7f\xc3\xa9\xf0\x9f\x98\x80\xff\xed\xa0\x80z\xe2\x82";
    size_t size = sizeof raw - 1;
    for (size_t step = 1; step <= size; step++) {
        struct text_stream stream = {0};
        char text[TEXT_STREAM_ROOM(sizeof raw)], *end = text;
        for (size_t at = 0; at < size; at += step)
            end += text_stream_quote(&stream, raw + at, MIN(step, size - at), end);
        text_stream_quote(&stream, NULL, 0, end);
        ck_assert_str_eq(text, "a\\\"\\\\\\n\\u0000\\u007f\\u00e9\\ud83d\\ude00"
                               "\\ufffd\\ufffd\\ufffd\\ufffdz\\ufffd\\ufffd");
    }
}
