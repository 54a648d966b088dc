#include "platform/vectors.h"

#include <signal.h>
#include <string.h>
#include <sys/ucontext.h>

/* The legacy area and the XSAVE header. */
struct __attribute__((packed, may_alias)) xsave {
    uint16_t control;
    unsigned char x87[22];
    uint32_t mxcsr, mxcsr_mask;
    unsigned char registers[432];
    struct _fpx_sw_bytes description;
    uint64_t present;
    unsigned char must_be_zero[56];
};

enum { LEGACY_BYTES = 512, LEGACY_FEATURES = 3, DEFAULT_MXCSR_MASK = 0xffbf };

static struct xsave sample;

static void take_sample(int number, siginfo_t *info, void *context)
{
    memcpy(&sample, ((ucontext_t *)context)->uc_mcontext.fpregs, LEGACY_BYTES);
}

int vector_format_find(struct vector_format *format)
{
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO | (int)SA_RESETHAND};
    if (sigaction(SIGURG, &action, NULL) || raise(SIGURG))
        return -errno;

    *format = (struct vector_format){
        .size = LEGACY_BYTES, .mxcsr_mask = sample.mxcsr_mask ? sample.mxcsr_mask : DEFAULT_MXCSR_MASK};
    if (sample.description.magic1 == FP_XSTATE_MAGIC1) {
        format->size = sample.description.extended_size;
        format->features = sample.description.xstate_bv;
        memcpy(format->description, &sample.description, sizeof format->description);
    }
    return format->size <= VECTORS_MAX_BYTES ? 0 : -EOVERFLOW;
}

void vectors_label(const struct vector_format *format, void *state)
{
    struct xsave *xsave = state;
    memcpy(&xsave->description, format->description, sizeof format->description);
    if (!format->features)
        return;
    xsave->present = (xsave->present & format->features) | LEGACY_FEATURES;
    memset(xsave->must_be_zero, 0, sizeof xsave->must_be_zero);
    uint32_t magic = FP_XSTATE_MAGIC2;
    memcpy((char *)state + format->size - sizeof magic, &magic, sizeof magic);
}

int vectors_import(const struct vector_format *format, void *to, const void *from)
{
    static const struct xsave initial = {.control = 0x37f, .mxcsr = 0x1f80};
    const struct xsave *xsave = from ? from : &initial;
    bool extended = format->features && xsave->description.magic1 == FP_XSTATE_MAGIC1;
    if (xsave->mxcsr & ~format->mxcsr_mask)
        return -EINVAL;
    if (extended &&
        ((xsave->present & ~format->features) || memcmp(xsave->must_be_zero, initial.must_be_zero, 16) != 0))
        return -EINVAL;

    size_t size = extended ? format->size : LEGACY_BYTES;
    memcpy(to, xsave, size);
    memset((char *)to + size, 0, format->size - size);
    vectors_label(format, to);
    return 0;
}
