#include "host/text/escape.h"
#include "host/text/path.h"
#include "host/text/units.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>

TEST(every_spelling_of_a_size_gives_the_same_bytes)
{
    const char *spellings[] = {"512M",  "512m",    "512MB",     "512MiB", "0.5G",
                               ".5gib", "524288k", "536870912", "512 MB"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        uint64_t bytes = 0;
        ck_assert_msg(parse_size(spellings[i], &bytes) && bytes == 512 * MIB, "%s", spellings[i]);
    }
}
END_TEST

TEST(malformed_sizes_are_refused)
{
    const char *malformed[] = {"",     "M",     ".",   "-1",  "+1",   "1e3",       "0x10",
                               "1,5G", "1.2.3", "1MM", "nan", "none", "99999999T", "99999999999999999999999"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(malformed); i++)
        ck_assert_msg(!parse_size(malformed[i], &bytes), "%s", malformed[i]);
}
END_TEST

TEST(times_are_parsed_exactly_and_formatted_back)
{
    const struct {
        const char *text, *formatted;
        nanoseconds time;
    } rows[] = {{"10", "10s", 10 * SECOND},   {"10s", "10s", 10 * SECOND},
                {"1.5m", "90s", 90 * SECOND}, {"500ms", "0.5s", 500 * MILLISECOND},
                {"none", "none", NEVER},      {"0.1", "0.1s", 100 * MILLISECOND}};
    nanoseconds time;
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert(parse_time(rows[i].text, &time));
        ck_assert_int_eq(time, rows[i].time);
        struct quantity_text formatted = format_time(time);
        ck_assert_str_eq(formatted.text, rows[i].formatted);
    }
    ck_assert(!parse_time("5 days", &time) && !parse_time("-1", &time) && !parse_time("9999999999h", &time));
}
END_TEST

TEST(sizes_are_formatted_in_the_largest_exact_unit)
{
    ck_assert(!strcmp(format_size(GIB / 2).text, "512M"));
    ck_assert(!strcmp(format_size(GIB).text, "1G"));
    ck_assert(!strcmp(format_size(1000).text, "1000B"));
    ck_assert(!strcmp(format_size(0).text, "0B"));
}
END_TEST

static void assert_escaped(const char *text, enum escape_mode mode, const char *expected)
{
    char *escaped = escape_text(text, mode);
    ck_assert_str_eq(escaped, expected);
    free(escaped);
}

TEST(escaping_keeps_text_and_spells_out_the_rest)
{
    assert_escaped("данные 数据 🙂", ESCAPE_FOR_TERMINAL, "данные 数据 🙂");
    assert_escaped("a\n\033[2J\xc2\x9b", ESCAPE_FOR_TERMINAL, "a\\x0a\\x1b[2J\\xc2\\x9b");
    assert_escaped("a\n\xff", ESCAPE_FOR_JSON, "a\n\\xff");
    assert_escaped("\xc0\xaf \xed\xa0\x80 \xe2\x82", ESCAPE_FOR_JSON,
                   "\\xc0\\xaf \\xed\\xa0\\x80 \\xe2\\x82");
}
END_TEST

TEST(paths_resolve_by_spelling)
{
    ck_assert(!strcmp(path_resolve("/a/b", "c//./d/").text, "/a/b/c/d"));
    ck_assert(!strcmp(path_resolve("/a/b", "../../../c").text, "/c"));
    ck_assert(!strcmp(path_resolve("/a/b", "/").text, "/"));
    ck_assert_str_eq(path_within("/a/b/c", "/a"), "b/c");
    ck_assert_str_eq(path_within("/a", "/"), "a");
    ck_assert_ptr_null(path_within("/ab", "/a"));
}
END_TEST
