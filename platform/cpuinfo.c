#include "platform/cpuinfo.h"

#include "base/clock.h"

#include <cpuid.h>
#include <stdio.h>
#include <string.h>

#define EXTENDED_LEAF 0x80000000U

enum cpuid_register { EAX, EBX, ECX, EDX };

/* The bits of XCR0 that the host kernel sets if programs may use these registers. */
enum { STATE_AVX = 0x6, STATE_AVX512 = 0xe6 };

struct leaf {
    unsigned words[4];
};

/* One register's features, by bit. Those that only a kernel can use are left out. */
struct feature_word {
    unsigned leaf, subleaf;
    enum cpuid_register word;
    const char *names[32];
};

// clang-format off
static const struct feature_word feature_words[] = {
    {1, 0, EDX, {[0] = "fpu", [4] = "tsc", [8] = "cx8", [15] = "cmov", [19] = "clflush", [23] = "mmx",
                 [24] = "fxsr", [25] = "sse", [26] = "sse2"}},
    {EXTENDED_LEAF + 1, 0, EDX, {[11] = "syscall", [20] = "nx", [22] = "mmxext", [27] = "rdtscp", [29] = "lm"}},
    {1, 0, ECX, {[0] = "pni", [1] = "pclmulqdq", [9] = "ssse3", [12] = "fma", [13] = "cx16", [19] = "sse4_1",
                 [20] = "sse4_2", [22] = "movbe", [23] = "popcnt", [25] = "aes", [26] = "xsave", [28] = "avx",
                 [29] = "f16c", [30] = "rdrand", [31] = "hypervisor"}},
    {EXTENDED_LEAF + 1, 0, ECX, {[0] = "lahf_lm", [5] = "abm", [6] = "sse4a", [8] = "3dnowprefetch"}},
    {7, 0, EBX, {[0] = "fsgsbase", [3] = "bmi1", [5] = "avx2", [8] = "bmi2", [9] = "erms", [16] = "avx512f",
                 [17] = "avx512dq", [18] = "rdseed", [19] = "adx", [21] = "avx512ifma", [23] = "clflushopt",
                 [24] = "clwb", [28] = "avx512cd", [29] = "sha_ni", [30] = "avx512bw", [31] = "avx512vl"}},
    {13, 1, EAX, {[0] = "xsaveopt", [1] = "xsavec", [2] = "xgetbv1"}},
    {7, 1, EAX, {[4] = "avx_vnni", [5] = "avx512_bf16"}},
    {7, 0, ECX, {[1] = "avx512vbmi", [6] = "avx512_vbmi2", [8] = "gfni", [9] = "vaes", [10] = "vpclmulqdq",
                 [11] = "avx512_vnni", [12] = "avx512_bitalg", [14] = "avx512_vpopcntdq", [22] = "rdpid"}},
    {7, 0, EDX, {[4] = "fsrm", [8] = "avx512_vp2intersect", [14] = "serialize", [23] = "avx512_fp16"}},
};
// clang-format on

/* All zeros for a leaf that the processor lacks. */
static struct leaf query(unsigned number, unsigned subleaf)
{
    struct leaf leaf = {0};
    __get_cpuid_count(number, subleaf, &leaf.words[EAX], &leaf.words[EBX], &leaf.words[ECX],
                      &leaf.words[EDX]);
    return leaf;
}

static unsigned enabled_state(void)
{
    unsigned low = 0, high = 0;
    if (query(1, 0).words[ECX] & bit_OSXSAVE)
        __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

static unsigned state_needed(const char *feature)
{
    if (!strncmp(feature, "avx512", strlen("avx512")))
        return STATE_AVX512;
    bool uses_avx = !strncmp(feature, "avx", strlen("avx")) || feature[0] == 'v' || !strcmp(feature, "fma");
    return uses_avx ? STATE_AVX : 0;
}

static void list_features(char *text, size_t capacity)
{
    unsigned state = enabled_state();
    for (const struct feature_word *row = feature_words; row < feature_words + COUNT_OF(feature_words);
         row++) {
        unsigned present = query(row->leaf, row->subleaf).words[row->word];
        for (size_t bit = 0; bit < COUNT_OF(row->names); bit++) {
            const char *name = row->names[bit];
            size_t length = strlen(text);
            if (name && present >> bit & 1 && !(state_needed(name) & ~state))
                snprintf(text + length, capacity - length, " %s", name);
        }
    }
}

static void read_name(char *name, size_t capacity)
{
    struct leaf parts[4] = {query(EXTENDED_LEAF + 2, 0), query(EXTENDED_LEAF + 3, 0),
                            query(EXTENDED_LEAF + 4, 0)};
    const char *text = (const char *)parts;
    text += strspn(text, " ");
    size_t length = strnlen(text, capacity - 1);
    while (length && text[length - 1] == ' ')
        length--;
    memcpy(name, text, length);
}

/* The rate of the time-stamp counter, which is the nominal frequency. Few processors state it. */
static unsigned measure_kilohertz(void)
{
    nanoseconds start = monotonic_now(), elapsed;
    uint64_t first = __builtin_ia32_rdtsc();
    do
        elapsed = monotonic_now() - start;
    while (elapsed < 200 * MICROSECOND);
    return (unsigned)((__builtin_ia32_rdtsc() - first) * MILLISECOND / (uint64_t)elapsed);
}

void processor_describe(struct processor *processor)
{
    struct leaf first = query(0, 0), version = query(1, 0);
    unsigned signature = version.words[EAX], widths = query(EXTENDED_LEAF + 8, 0).words[EAX];
    *processor = (struct processor){
        .family = (signature >> 8 & 0xf) + (signature >> 20 & 0xff),
        .model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0),
        .stepping = signature & 0xf,
        .highest_leaf = first.words[EAX],
        .kilohertz = measure_kilohertz(),
        .cache_kibibytes = query(EXTENDED_LEAF + 6, 0).words[ECX] >> 16,
        .line_bytes = (version.words[EBX] >> 8 & 0xff) * 8,
        .physical_bits = widths & 0xff,
        .virtual_bits = widths >> 8 & 0xff,
    };
    const unsigned vendor[] = {first.words[EBX], first.words[EDX], first.words[ECX]};
    memcpy(processor->vendor, vendor, sizeof vendor);
    read_name(processor->name, sizeof processor->name);
    list_features(processor->flags, sizeof processor->flags);
}
