#include "tests/unit/support/traffic.h"

#include "base/scope.h"
#include "host/text/strings.h"

#include <check.h>
#include <stdio.h>

static const size_t piece_sizes[] = {SIZE_MAX, 1, 2, 7, 61};

struct outcome {
    enum sniff_verdict verdict;
    size_t passed;
    char offence[EGRESS_NAME_BYTES];
};

static bool judge(void *state, const char *name)
{
    return !strcmp(name, "good.test") || ends_with(name, ".good.test");
}

struct sniffer *traffic_sniffer(void)
{
    return sniffer_create(judge, NULL);
}

static struct outcome feed(const char *data, size_t size, size_t piece_size)
{
    struct sniffer *sniffer = traffic_sniffer();
    struct outcome outcome = {0};
    const char *out;
    size_t out_size;
    for (size_t at = 0, length; at < size; at += length) {
        length = MIN(piece_size, size - at);
        AUTO_FREE char *piece = memcpy(malloc(length), data + at, length); /* so that ASan sees its edges */
        bool denied = sniffer_feed(sniffer, piece, length, &out, &out_size) != SNIFF_PASS;
        if ((denied && out_size) || outcome.passed + out_size > at + length ||
            memcmp(out, data + outcome.passed, out_size) != 0)
            ck_abort_msg("wrong bytes came out at %zu", at);
        outcome.passed += out_size;
    }
    outcome.verdict = sniffer_finish(sniffer, &out, &out_size);
    if (out_size || (outcome.verdict == SNIFF_PASS && outcome.passed != size))
        ck_abort_msg("bytes were held to the end");
    snprintf(outcome.offence, sizeof outcome.offence, "%s", sniffer_offence(sniffer));
    sniffer_free(sniffer);
    return outcome;
}

void traffic_passes(const char *data, size_t size)
{
    for (size_t index = 0; index < COUNT_OF(piece_sizes); index++) {
        struct outcome outcome = feed(data, size, piece_sizes[index]);
        ck_assert_msg(outcome.verdict == SNIFF_PASS, "%.*s: %s", (int)MIN(size, 200), data, outcome.offence);
    }
}

size_t traffic_denied(const char *data, size_t size, enum sniff_verdict verdict, const char *words)
{
    size_t most = 0;
    for (size_t index = 0; index < COUNT_OF(piece_sizes); index++) {
        struct outcome outcome = feed(data, size, piece_sizes[index]);
        ck_assert_msg(outcome.verdict == verdict && strstr(outcome.offence, words),
                      "%.*s: wanted '%s' in '%s'", (int)MIN(size, 200), data, words, outcome.offence);
        most = MAX(most, outcome.passed);
    }
    return most;
}

void traffic_mutate(const char *data, size_t size)
{
    static const char telling[] = "\r\n :;/019\1\3\24\26\27\377";
    AUTO_FREE char *changed = malloc(size);
    unsigned seed = 1, passes = 0, turns = 1500;
    for (unsigned turn = 0; turn < turns; turn++) {
        memcpy(changed, data, size);
        for (unsigned change = 0; change <= turn % 3; change++)
            changed[rand_r(&seed) % size] =
                turn % 2 ? rand_r(&seed) : telling[rand_r(&seed) % sizeof telling];
        struct outcome whole = feed(changed, size, size), pieces = feed(changed, size, 1 + turn % 5);
        ck_assert_int_eq(whole.verdict, pieces.verdict);
        ck_assert_str_eq(whole.offence, pieces.offence);
        passes += whole.verdict == SNIFF_PASS;
    }
    ck_assert(passes > 0 && passes < turns);
}
