/* The TLS and HTTP sniffers. An input is a line of settings, then a stream, which is fed whole and in pieces.
 */
#include "base/scope.h"
#include "host/policy/policy.h"
#include "host/policy/sniff.h"
#include "host/policy/sniff/scan.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/fuzz/support/text.h"

#include <stdio.h>
#include <string.h>

struct reading {
    enum sniff_verdict verdict;
    size_t passed, names;
    bool refused; /* the judge said no */
    char offence[512];
};

static bool judge(void *state, const char *name)
{
    struct reading *reading = state;
    char normal[EGRESS_NAME_BYTES];
    MUST(name_normalise(name, strlen(name), normal) && !strcmp(name, normal));
    MUST(!reading->refused);
    reading->names++;
    reading->refused = name[0] == 'x';
    return !reading->refused;
}

/* What goes upstream is the stream itself, in order. */
static void pass(struct reading *reading, struct input stream, const char *out, size_t size)
{
    MUST(reading->verdict == SNIFF_PASS || !size);
    MUST(size <= stream.size - reading->passed && !memcmp(out, stream.data + reading->passed, size));
    reading->passed += size;
}

static struct reading sniff(struct input stream, size_t first_size, size_t later_size)
{
    struct reading reading = {0};
    struct sniffer *sniffer = sniffer_create(judge, &reading);
    const char *out;
    size_t size;
    for (struct input rest = stream; rest.size && reading.verdict == SNIFF_PASS;) {
        struct input piece = input_take(&rest, rest.size == stream.size ? first_size : later_size);
        AUTO_FREE char *alone = memcpy(malloc(piece.size), piece.data, piece.size);
        reading.verdict = sniffer_feed(sniffer, alone, piece.size, &out, &size);
        pass(&reading, stream, out, size);
        MUST(reading.verdict != SNIFF_PASS || stream.size - rest.size - reading.passed <= SCAN_HOLD_MAX);
    }
    reading.verdict = sniffer_finish(sniffer, &out, &size);
    pass(&reading, stream, out, size);
    MUST(reading.verdict != SNIFF_PASS || (reading.passed == stream.size && !reading.refused));
    if (reading.verdict != SNIFF_PASS)
        snprintf(reading.offence, sizeof reading.offence, "%s", sniffer_offence(sniffer));
    sniffer_free(sniffer);
    return reading;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = {data, size};
    struct input settings = input_until(&input, "\n");
    size_t first_size = input_number(&settings, 1) + 1, later_size = input_number(&settings, 1) + 1;

    /* One byte may be repeated, so that a short input can reach the bound on what is held. That is slow,
     * so it takes a length which few mutations keep. */
    size_t place = input_number(&settings, 1), shortfall = input_number(&settings, 1);
    bool stretched = input_number(&settings, 1) == '+' && place < input.size && input.size % 32 == 0;
    size_t extra = stretched ? SCAN_HOLD_MAX - shortfall : 0;
    AUTO_FREE uint8_t *bytes = malloc(input.size + extra + 1);
    memcpy(bytes, input.data, input.size);
    if (extra) {
        memset(bytes + place, input.data[place], extra);
        memcpy(bytes + place + extra, input.data + place, input.size - place);
        later_size += PAGE_BYTES;
    }

    struct input stream = {bytes, input.size + extra};
    struct reading whole = sniff(stream, SIZE_MAX, SIZE_MAX), split = sniff(stream, first_size, later_size);
    MUST(whole.verdict == split.verdict && whole.names == split.names && whole.refused == split.refused);
    MUST(whole.verdict == SNIFF_PASS || whole.offence[0]);
    MUST(extra || !strcmp(whole.offence, split.offence));
    must_escape_well(whole.offence);
    return 0;
}
