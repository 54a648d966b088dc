/* Vector and floating-point state, in the format of the host's signal frames. */
#pragma once

#include "base/macros.h"

enum { VECTORS_MAX_BYTES = 0x3000 };

struct vector_format {
    size_t size;
    uint64_t features; /* 0 without XSAVE */
    uint32_t mxcsr_mask;
    unsigned char description[48]; /* what Linux puts in the bytes that XSAVE leaves to software */
};

/* Learns the format from a signal to this process, so call it before the jail. */
int vector_format_find(struct vector_format *format);

/* Adds Linux's marks to what the processor or ptrace saved. */
void vectors_label(const struct vector_format *format, void *state);

/* Copies a guest's state, or with `from` NULL makes the initial one. -EINVAL, with `to` unchanged, if the
 * processor would refuse it. */
int vectors_import(const struct vector_format *format, void *to, const void *from);
