/* Parting a runner's output into what a cell printed and what the runner says. */
#include "tests/support/cell_frames.h"

#include "base/scope.h"
#include "host/cells/shapes.h"
#include "tests/support/test.h"

#define FRAME CELL_MARK CELL_ID
#define BEGIN "{\"execution_count\":1}"
#define READS_AS(stream, transcript) reads_as(stream, sizeof(stream) - 1, transcript, sizeof(transcript) - 1)

static void reads_as(const char *stream, size_t size, const char *expected, size_t expected_size)
{
    for (size_t first = 1; first <= size; first++)
        for (size_t later = 1; later <= size; later = 2 * later + 1) {
            size_t seen_size;
            AUTO_FREE char *seen = transcribe_frames(stream, size, first, later, &seen_size);
            if (seen_size != expected_size || memcmp(seen, expected, seen_size) != 0)
                ck_abort_msg("pieces of %zu and then %zu give '%s'", first, later, seen);
        }
}

TEST(output_and_messages_keep_their_order_however_they_are_split)
{
    READS_AS("a" FRAME "B0015" BEGIN "b\n" FRAME "E0010{\"interrupts\":0}c",
             "a<B" BEGIN ">b\n<E{\"interrupts\":0}>c");
}
END_TEST

TEST(the_start_of_a_mark_is_only_output)
{
    READS_AS("\0\0\377glo\0\377glove" FRAME "B0015" BEGIN "\0.", "\0\0\377glo\0\377glove<B" BEGIN ">\0.");
}
END_TEST

TEST(a_message_in_pieces_may_have_output_between_them)
{
    READS_AS(FRAME "+0005{\"exe"
                   "between" FRAME "B0010cution_count\":1}",
             "between<B" BEGIN ">");
}
END_TEST

TEST(an_empty_piece_takes_back_an_unfinished_message)
{
    READS_AS(FRAME "+0003{\"x" FRAME "+0000" FRAME "B0015" BEGIN, "<B" BEGIN ">");
}
END_TEST

TEST(another_cells_frames_are_dropped)
{
    READS_AS("a" CELL_MARK "ffffffffffffffffE0002{}b", "ab");
}
END_TEST

TEST(a_bad_size_kind_or_message_is_malformed)
{
    READS_AS("a" FRAME "B00g5b", "a<!>");
    READS_AS(FRAME "+0fa1b", "<!>");
    READS_AS(FRAME "Z0002{}b", "<!>");
    READS_AS(FRAME "\0010002{}b", "<!>");
    READS_AS(FRAME "B0000b", "<!>");
}
END_TEST

TEST(a_message_that_never_ends_is_cut_off_at_the_bound)
{
    static char piece[sizeof FRAME "+0fa0" - 1 + FRAME_PIECE] = FRAME "+0fa0";
    struct frames frames = {0};
    memcpy(frames.cell, CELL_ID, CELL_ID_DIGITS);
    const char *data;
    size_t size, taken = 0;
    for (; taken <= 2 * (size_t)FRAME_MESSAGE_MAX; taken += FRAME_PIECE) {
        frames_give(&frames, piece, sizeof piece);
        if (frames_next(&frames, &data, &size) == FRAME_MALFORMED)
            break;
    }
    frames_free(&frames);
    ck_assert_uint_eq(taken, (size_t)FRAME_MESSAGE_MAX / FRAME_PIECE * FRAME_PIECE);
}
END_TEST

static bool fits(char kind, const char *text)
{
    return message_has_shape(kind, text, strlen(text), &(size_t){0});
}

TEST(a_message_has_just_the_members_of_its_kind)
{
    ck_assert(fits('R', "{\"is_main_result\":true,\"text\":\"\\\\\",\"json\":[null],\"extra\":{}}"));
    ck_assert(fits('C', "{\"call\":1,\"name\":\"f\",\"args\":[],\"kwargs\":{}}"));
    static const char *const bad[] = {"{}",
                                      "[true]",
                                      "{\"text\":\"\"}",
                                      "{\"is_main_result\":1}",
                                      "{\"IS_MAIN_RESULT\":true}",
                                      "{\"is_main_result\":true,\"png\":1}",
                                      "{\"is_main_result\":true,\"other\":1}",
                                      "{\"is_main_result\":true,\"text\":\"\",\"text\":1}",
                                      "{\"is_main_result\":true,\"text\\u0000x\":\"\"}",
                                      "{\"is_main_result\":true,\"text\":\"\303\251\"}",
                                      "{\"is_main_result\":true,\n\"text\":\"\"}",
                                      "{\"is_main_result\":true}{}"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!fits('R', bad[i]), "%s", bad[i]);
}
END_TEST

static bool fits_as_json(const char *value)
{
    char text[256];
    snprintf(text, sizeof text, "{\"is_main_result\": true, \"json\": %s } ", value);
    return fits('R', text);
}

TEST(a_message_is_json_that_every_parser_takes)
{
    ck_assert(fits_as_json("{\"01\\\\u\\\"1.\" : [0, -0.5,10e-2,1E+9,true,false,null,[ ],{ },\"\"]}"));
    ck_assert(fits_as_json("\"\\u00e9\\ud83d\\uDE00\\u0000\\/\\b\\f\\n\\r\\t\""));
    char bad[] = "|01|1.|-.5|1.e2|-01|-|1e|+1|NaN|tru|-true|[1,]|[1, ]|[,1]|[1 "
                 "2]|[1}|[|{\"a\"}|{\"a\":1,}|{1:1}|\"|\"\\|"
                 "\"\\x\"|\"\\uZZZZ\"|\"\\u12\"|\"\\ud83d\"|\"\\ude00\"|\"\\ud83d\\u0041\"|"
                 "1234567890123456789012345678901234567890123456789012345678901234";
    for (char *rest = bad, *value; (value = strsep(&rest, "|"));)
        ck_assert_msg(!fits_as_json(value), "%s", value);
}
END_TEST

static bool fits_with_json(const char *opening, const char *closing, size_t count)
{
    AUTO_FREE char *text = malloc(64 + count * (strlen(opening) + strlen(closing)));
    char *end = stpcpy(text, "{\"is_main_result\":true,\"json\":[");
    for (size_t i = 0; i < 2 * count; i++)
        end = stpcpy(end, i < count ? opening : closing);
    stpcpy(end, closing[0] ? "]}" : "0]}");
    return fits('R', text);
}

TEST(the_number_of_values_and_their_depth_are_bounded)
{
    ck_assert(fits_with_json("0,", "", 1000));
    ck_assert(!fits_with_json("0,", "", 1 << 20));
    ck_assert(fits_with_json("[", "]", 100));
    ck_assert(!fits_with_json("[", "]", 200));
}
END_TEST
